from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import pytest
from toy_samplers import Toy

from ogive import InputError, Sampler
from ogive.sampling.failures import SamplerError
from ogive.sampling.registry import installed, resolve_sampler
from ogive.sampling.settings import Settings
from ogive.sampling.specs import sampler_specs, with_reference

PLUGIN = """
import ogive, toy_samplers
class Thief(toy_samplers.Toy):
    name = "stan"
@ogive.hookimpl
def ogive_samplers():
    return [toy_samplers.Toy(), Thief()]
"""


@pytest.fixture
def plugins(tmp_path, monkeypatch):
    sources = {"aa_raises": "import absent_module", "aa_exits": "raise SystemExit(4)"}
    sources |= {"aa_dies": "import os; os._exit(5)", "aa_hookless": "", "aa_sound": PLUGIN}
    (about := tmp_path / "some_plugins-1.dist-info").mkdir()
    (about / "METADATA").write_text("Name: some-plugins\nVersion: 1\n")
    (about / "entry_points.txt").write_text("[ogive]\n" + "".join(f"{n} = {n}\n" for n in sources))
    for name, source in sources.items():
        (tmp_path / f"{name}.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)


def test_each_plugin_loads_or_fails_on_its_own(plugins):
    found = installed()
    assert found.samplers["toy"] == resolve_sampler("toy") == Toy()
    assert "absent_module" in found.broken["aa_raises"]
    assert "SystemExit" in found.broken["aa_exits"]
    assert "exit status 5" in found.broken["aa_dies"]
    assert "hookimpl" in found.broken["aa_hookless"]
    assert "taken" in found.broken["aa_sound"]
    assert found.packages["stan"] == "ogive"
    with pytest.raises(SamplerError, match="absent_module"):
        resolve_sampler("what-it-would-have-held")


def test_an_import_that_hangs_is_given_up(tmp_path, monkeypatch):
    (tmp_path / "never_loads.py").write_text("import time; time.sleep(100)")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("ogive.sampling.importing.IMPORT_LIMIT", 0.3)
    with pytest.raises(SamplerError, match="Importing never_loads failed: Stopped after"):
        resolve_sampler("never_loads:Anything")


def test_a_class_in_the_working_folder(tmp_path, monkeypatch):
    (tmp_path / "mine_here.py").write_text("from toy_samplers import Toy as Mine")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend("")  # only so that sys.path is restored
    assert resolve_sampler("mine_here:Mine", {"bias": "2"}) == Toy(bias=2.0)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("nowhere:Thing", "no module 'nowhere'"),
        ("toy_samplers:Nothing", "has no 'Nothing'"),
        ("toy_samplers:np", "not a sampler"),
        ("a/b.py:C", "no file a/b.py"),
        (Sampler, "needs a name"),
    ],
)
def test_bad_names(spec, message):
    with pytest.raises(InputError, match=message):
        resolve_sampler(spec)


@dataclass(frozen=True)
class Tunable(Sampler):
    name = "tunable"
    adapt: bool = True
    max_depth: int = 10
    metric: Literal["identity", "dense"] = "dense"
    step: float | None = 0.5


def test_options_take_their_fields_types():
    options = {"adapt": "false", "max-depth": "7", "metric": "identity", "step": "none"}
    assert resolve_sampler(Tunable, options) == Tunable(False, 7, "identity", None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"depth": 3}, "Its options are adapt, max_depth, metric, step"),
        ({"max_depth": "2.5"}, "integer"),
        ({"metric": "flat"}, "'identity' or 'dense'"),
        ({"adapt": "perhaps"}, "boolean"),
        ({"step": "nan"}, "finite"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(InputError, match=message):
        resolve_sampler(Tunable, options)


@pytest.mark.parametrize(
    "options",
    [["wide.scale=2", "toy-2.draws=7"], {"wide": {"scale": 2}, "toy-2.draws": 7}],
)
def test_one_sampler_enters_several_times(options):
    field = sampler_specs(
        "toy_samplers:Toy, toy_samplers:Toy,wide=toy_samplers:Toy", options, Settings()
    )
    assert [(each.label, each.sampler, each.settings.draws) for each in field] == [
        ("toy", Toy(), None),
        ("toy-2", Toy(), 7),
        ("wide", Toy(scale=2), None),
    ]


@pytest.mark.parametrize(
    ("samplers", "options", "message"),
    [
        ({"../up": Toy}, None, "A label is"),
        ({"a": Toy, "A": Toy}, None, "taken"),
        ([Toy, Tunable], ["bias=1"], "must begin with one of toy, tunable"),
        ([Toy], ["bias"], "sampler.key=value"),
        ([Toy], ["draws=many"], "whole number"),
        ("", None, "at least one"),
    ],
)
def test_bad_fields(samplers, options, message):
    with pytest.raises(InputError, match=message):
        sampler_specs(samplers, options, Settings())


def test_a_reference_joins_the_field_once():
    assert with_reference([Toy], Tunable) == ({"toy": Toy(), "tunable": Tunable()}, "tunable")
    assert with_reference({"mine": Toy}, "mine") == ({"mine": Toy()}, "mine")
    assert with_reference({"mine": Toy}, "toy_samplers:Toy") == ({"mine": Toy()}, "mine")
