import numpy as np
import pytest

from ogive import InputError, Model, Problem, Responses
from ogive.model.priors import PRESETS, resolve_priors
from ogive.model.starts import dispersed_start

MODEL, RESPONSES = Model.named("4PNO"), Responses.from_matrix(np.eye(3))


def test_a_toml_file_changes_only_what_it_names(tmp_path):
    path = tmp_path / "priors.toml"
    path.write_text('guess = {family = "beta", alpha = 5, beta = 17}', "utf-8-sig")
    priors = resolve_priors(path, MODEL)
    assert (priors.guess, priors.slip) == (("beta", 5, 17), PRESETS["default"].slip)


@pytest.mark.parametrize("name", PRESETS)
def test_a_preset_survives_being_stored_as_a_table(name):
    table = PRESETS[name].to_table()
    assert resolve_priors(table, MODEL).to_table() == table


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"model": "5pl"}, "Choose from 2pno"),
        ({"priors": "flat"}, "TOML file or one of default"),
        ({"priors": {"slope": {"family": "beta"}}}, "log-normal"),
        ({"priors": {"threshold": {"family": "normal", "mean": 0, "sd": 0}}}, "above 0"),
        ({"model": "2pl", "fix": {"guess": 0.25}}, "Use the model 3pl"),
        ({"fix": {"guess": 0.6, "slip": 0.5}}, "sum below 1"),
    ],
)
def test_a_mistake_is_named_with_its_cure(arguments, message):
    with pytest.raises(InputError, match=message):
        Problem.build(RESPONSES, **arguments)


def test_starts_stay_in_the_support_beside_a_large_fixed_guess():
    problem = Problem.build(RESPONSES, fix={"guess": [0.95, 0, np.nan]})
    rng = np.random.default_rng(1)
    starts = np.array([dispersed_start(problem, rng)[0] for _ in range(200)])
    assert (starts[:, :2, 2] == [0.95, 0]).all()
    assert (starts[..., 2:].sum(axis=-1) < 1).all()
    assert (starts[:, problem.free].std(axis=0) > 0).all()
