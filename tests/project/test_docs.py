"""The README's and the manual's examples run, page by page, in an empty folder.

`python` blocks run in one namespace. In `console` blocks each line that starts with `$ ` runs in a
shell and must succeed. A block whose first line is `# file: NAME` is saved and not run.
"""

import os
import re
import subprocess
import sys
import types
from pathlib import Path
from urllib.parse import unquote

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def blocks(page):
    return FENCE.findall(page.read_text("utf-8"))


def run_commands(block):
    for command in re.findall(r"^\$ (.*)", block.replace("\\\n", " "), re.MULTILINE):
        done = subprocess.run(command, shell=True, capture_output=True, text=True, timeout=900)
        assert done.returncode == 0, f"$ {command}\n{done.stdout}{done.stderr}"


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if {"python", "console"} & {kind for kind, _ in blocks(page)}],
    ids=lambda page: page.name,
)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    # As in a script or a notebook, what the examples define lives in __main__.
    monkeypatch.setitem(sys.modules, "__main__", script := types.ModuleType("__main__"))
    for kind, block in blocks(page):
        if saved := re.match(r"# file: (\S+)\n", block):
            Path(saved[1]).parent.mkdir(parents=True, exist_ok=True)
            Path(saved[1]).write_text(block[saved.end() :], "utf-8")
        elif kind == "console":
            run_commands(block)
        elif kind == "python":
            exec(compile(block, page.name, "exec"), vars(script))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)", FENCE.sub("", page.read_text("utf-8")))
    for name, anchor in links:
        target = page.parent / unquote(name) if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
