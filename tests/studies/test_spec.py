import numpy as np
import pytest
from study_helpers import TINY, Sketch

import ogive
from ogive.studies.design import Request, lay_out
from ogive.studies.spec import read_spec, ready_made

UNIFORM = {"family": "uniform", "lower": 0.5, "upper": 3}
NORMAL = {"family": "normal", "mean": 0, "sd": 1}
MINE = {"slope": UNIFORM, "difficulty": NORMAL, "guess": 0.2}


def cells(spec, **changes):
    if isinstance(spec, dict):
        spec = spec | {"samplers": [Sketch]} | changes
    return lay_out(*read_spec(spec), Request())


def drawn(**changes):
    return {"scenario": "mine", "distributions": {"mine": MINE | changes}}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"replicatons": 3}, "no key replicatons. Did you mean replications"),
        ({"replications": 0}, "replications cannot be '0'"),
        ({"replications": True}, "replications cannot be 'True'"),
        ({"persons": [100, "many"]}, "persons cannot be 'many'"),
        ({"persons": []}, "persons needs at least one"),
        ({"persons": [60, 60]}, "repeated"),
        ({"items": 9}, "asks for 9 items, but example has 8"),
        ({"model": "5pl"}, "no model '5pl'"),
        ({"priors": "flat"}, "no priors 'flat'"),
        ({"priors": 3}, "priors cannot be 3"),
        ({"hold": "pupils"}, "hold cannot be 'pupils'"),
        ({"include": "some"}, "include cannot be 'some'"),
        ({"scenario": "nowhere.csv"}, "no scenario 'nowhere.csv'"),
        ({"scenario": None}, "needs a scenario"),
        ({"samplers": []}, "needs samplers"),
        ({"samplers": ["no-such"]}, "no sampler 'no-such'"),
        ({"samplers": [Sketch, Sketch]}, "listed twice"),
        ({"samplers": {"a/b": Sketch}}, "a name is up to 60"),
        ({"samplers": {"a": {"sampler": Sketch, "spread": 1}}}, "go in options"),
        ({"samplers": {"a": {"sampler": Sketch, "options": {"x": 1}}}}, "no option 'x'"),
        ({"samplers": {"a": {"sampler": Sketch, "options": {"draws": 9}}}}, "beside options"),
        ({"experiments": {"a": {"seed": 2}}}, "no key experiments.a.seed"),
        ({"experiments": {"a": 3}}, "experiments.a cannot be '3': it should be a table."),
        (drawn() | {"items": None}, "needs items"),
        (drawn() | {"model": "4pl"}, "needs a slip"),
        (drawn(threshold=0), "either a threshold or a difficulty"),
        (drawn(guess=1), "hardly any"),
        (drawn(slope=0), "hardly any"),
        (drawn(slope=NORMAL), "mine.slope: write"),
        (drawn(slope=UNIFORM | {"lower": 4}), "lower is above upper"),
        (drawn(guess=-0.1), "below 0"),
        (drawn(gues=0), "no parameter 'gues'"),
        # Absurd sizes
        ({"persons": 10**12}, "persons cannot be"),
        ({"replications": 10**12}, "replications cannot be"),
        (drawn() | {"persons": 10**7, "items": 10**5}, "limit is .* responses"),
        ({"draws": 10**8, "chains": 1000}, "GB"),
        ({"persons": range(2, 20_000)}, "limit is 10,000 conditions"),
        ({"persons": range(50, 70), "replications": 10**6}, "limit is 10,000,000 fits"),
    ],
)
def test_a_mistake_is_named_before_any_work(change, message, tmp_path):
    with pytest.raises(ogive.InputError, match=message):
        ogive.study(TINY | {"samplers": [Sketch]} | change, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"only": "pupils=3"}, "FACTOR=LEVEL"),
        ({"only": "persons=61"}, "no condition has persons '61'. The spec has 60"),
        ({"replications": -1}, "replications cannot be"),
        ({"cores": 0}, "--cores"),
        ({"options": ["other.spread=1"]}, "must begin with one of sketch"),
    ],
)
def test_a_mistake_in_the_command_is_named_too(settings, message, tmp_path):
    with pytest.raises(ogive.InputError, match=message):
        ogive.study(TINY | {"samplers": [Sketch]}, out=tmp_path / "out", **settings)
    assert not (tmp_path / "out").exists()


def test_a_file_that_is_no_spec(tmp_path):
    (tmp_path / "bad.toml").write_text("persons = [")
    with pytest.raises(ogive.InputError, match="not a UTF-8 TOML"):
        read_spec(tmp_path / "bad.toml")
    with pytest.raises(ogive.InputError, match=r"no study 'quik'.*quick"):
        read_spec("quik")


def test_ready_made_specs_have_the_papers_designs():
    from ogive.cli.study import _SPEC

    assert all(cells(name) and name in _SPEC for name in ready_made())
    for scenario, n_items in (("educational", 20), ("psychological", 23)):
        found = cells(f"2026-{scenario}")
        sizes = {(c.factors.persons, c.factors.items, c.replications, c.plan.chains) for c in found}
        assert sizes == {(2500, n_items, 100, 4), (5000, n_items, 100, 4)}
        gibbs = next(cell for cell in found if cell.label == "gibbs")
        assert (gibbs.priors.name, gibbs.plan.draws) == (f"{scenario}-conjugate", 50_000)
    found = [cell for cell in cells("2008") if cell.label == "metropolis"]
    assert len({cell.factors.experiment for cell in found}) == 8
    assert sum(cell.replications for cell in found) == 7 + 6 + 2 * (10 + 10 + 5)


def test_factors_are_crossed_and_experiments_inherit():
    experiments = {"a": {"persons": [50, 70], "priors": ["default", "tu2008"]}, "b": {"items": 4}}
    assert [cell.factors.name for cell in cells(TINY, experiments=experiments)] == [
        "a/example-50x3-3pno-default",
        "a/example-50x3-3pno-tu2008",
        "a/example-70x3-3pno-default",
        "a/example-70x3-3pno-tu2008",
        "b/example-60x4-3pno-default",
    ]


@pytest.mark.parametrize("hold", [[], ["items"], ["persons"], ["items", "persons"]])
def test_what_is_held_is_the_same_in_every_condition_and_replication(hold):
    found = cells(TINY | drawn(), persons=[50, 70], items=[5, 300], hold=hold)
    recipes = [(cell.recipe, replication) for cell in found for replication in (1, 2)]
    items = {recipe.items(at)[:5].tobytes() for recipe, at in recipes}
    persons = {recipe.data(at)[1][:50].tobytes() for recipe, at in recipes}
    assert len(items) == (1 if "items" in hold else 8)
    assert len(persons) == (1 if "persons" in hold else 8)
    assert len({recipe.data(at)[0].digest for recipe, at in recipes}) == 8


def test_true_values_follow_their_distributions():
    [cell] = cells(TINY | drawn(), items=5000)
    slope, threshold, guess, slip = cell.recipe.items(1).T
    assert 0.5 < slope.min() < 0.51 and 2.99 < slope.max() < 3
    assert np.std(threshold / slope) == pytest.approx(1, abs=0.05)
    assert (guess == 0.2).all() and (slip == 0).all()


def test_files_are_found_beside_the_spec_and_known_by_their_content(tmp_path):
    (tmp_path / "spec.toml").write_text(
        'scenario = "true.csv"\npersons = 50\npriors = "wide.toml"\n'
        'samplers = ["study_helpers:Sketch"]'
    )
    keys = set()
    for slope, sd in ((1, 2), (1.5, 2), (1, 3), (1, 2)):
        (tmp_path / "true.csv").write_text(f"item,slope,threshold\nx,{slope},0\ny,1,1\n")
        (tmp_path / "wide.toml").write_text(f'threshold = {{family="normal", mean=0, sd={sd}}}')
        [cell] = cells(tmp_path / "spec.toml")
        keys.add(cell.key)
    assert cell.factors.name == "true-50x2-4pno-wide"
    assert len(keys) == 3
