"""Self-contained HTML pages. Templates extend `page.html`, and all text in them is escaped."""

from __future__ import annotations

from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from ogive.results import wording
from ogive.results.files import write_text


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("ogive.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    for helper in (wording.number, wording.significant, wording.joined, wording.problem_line):
        environment.filters[helper.__name__] = helper
    return environment


def render(template: str, **context: Any) -> str:
    return _environment().get_template(template).render(context)


def write_page(template: str, folder: Path, **context: Any) -> None:
    write_text(render(template, **context), folder / "report.html")
