"""The import rules: the core knows no sampler, and the two kinds of sampler not each other."""

import ast
import subprocess
import sys
import tomllib
from importlib.util import resolve_name
from pathlib import Path

import pytest

from ogive.sampling.registry import installed

ROOT = Path(__file__).parents[2]
CORE = ROOT / "src" / "ogive"
RIVALS = ("pymc", "pytensor", "cmdstanpy", "nutpie")


def imports(folder, package):
    """Each import under a folder: the file, the full name, and whether it is written relative."""
    for path in folder.rglob("*.py"):
        home = ".".join([package, *path.relative_to(folder).parts[:-1]])
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((path, alias.name, False) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                module = resolve_name("." * node.level + (node.module or ""), home)
                yield from (
                    (path, f"{module}.{alias.name}", node.level > 0) for alias in node.names
                )


@pytest.mark.parametrize(
    ("folder", "package", "forbidden"),
    [
        (CORE, "ogive", ("ogive.samplers", "ogive.backends", *RIVALS)),
        (ROOT / "samplers", "ogive.samplers", ("ogive.backends",)),
        (ROOT / "backends", "ogive.backends", ("ogive.samplers",)),
    ],
)
def test_who_may_import_whom(folder, package, forbidden):
    found = list(imports(folder, package))
    assert found
    assert [(path, name) for path, name, _ in found if name.startswith(forbidden)] == []
    if folder != CORE:
        assert [
            path for path, name, relative in found if name.startswith(package) and not relative
        ] == []


def test_the_core_never_asks_which_sampler_it_has():
    names = set(installed().samplers)
    asking = [
        (path, node.lineno)
        for path in CORE.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.Compare)
        and any(isinstance(part, ast.Constant) and part.value in names for part in ast.walk(node))
    ]
    assert asking == []


def test_every_package_is_in_the_wheel():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    folders = {path.parent.relative_to(CORE.parent) for path in CORE.rglob("__init__.py")}
    assert {".".join(folder.parts) for folder in folders} <= set(listed)


def test_the_runner_is_light():
    script = (
        "import sys, numpy, ogive, toy_samplers\n"
        "from ogive.sampling.runner import Settings, run_sampler\n"
        "assert 'pandas' not in sys.modules\n"
        "responses = ogive.Responses.from_matrix(numpy.tri(9, 4, -2))\n"
        "run_sampler(toy_samplers.Toy(), ogive.Problem.build(responses), Settings())\n"
        "print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT / "tests", text=True)
    assert not {"xarray", "arviz_base", "matplotlib"}.intersection(loaded.split())
