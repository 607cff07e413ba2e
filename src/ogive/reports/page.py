"""Self-contained HTML pages. Templates extend `page.html`, and all text in them is escaped."""

import re
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
from markupsafe import Markup, escape

from ogive.files import write_text
from ogive.text import joined, number, problem_line, significant


class Table(NamedTuple):
    headings: list[str]
    rows: list[list[str]]
    n_text: int = 1  # the columns after these hold numbers


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("ogive.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    for helper in (number, significant, joined, problem_line):
        environment.filters[helper.__name__] = helper
    environment.filters["with_options"] = _with_options
    return environment


def _with_options(text: str) -> Markup:
    """Set commands and --options as code, so that a line never breaks between the dashes."""
    text = re.sub(r"`(ogive [a-z]+)`", r"<code>\1</code>", escape(text))
    return Markup(re.sub(r"(?<!\S)--[a-z][a-z-]*( [\w.+-]+=\d+)?", r"<code>\g<0></code>", text))


def render(template: str, **context: Any) -> str:
    return _environment().get_template(template).render(context)


def write_page(template: str, folder: Path, **context: Any) -> None:
    write_text(render(template, **context), folder / "report.html")
