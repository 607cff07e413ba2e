"""A user's own Stan program or PyMC model, with no adapter."""

import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import ogive
from ogive.backends.translation import Translation
from ogive.model.curves import probabilities
from ogive.model.starts import dispersed_start
from ogive.sampling.registry import resolve_sampler

EXAMPLES = Path(__file__).parents[2] / "examples"
STAN, PYMC = str(EXAMPLES / "textbook_2pl.stan"), f"{EXAMPLES}/textbook_pymc.py:build"
STATED = {"model": "2pl", "priors": EXAMPLES / "textbook_priors.toml", "progress": False}
PROBIT = """
import pymc as pm

def build(J, N, n_responses, person, item, correct, unused=3):
    with pm.Model() as model:
        a = pm.Deterministic("a", pm.math.exp(pm.Normal("log_a", 0, 0.75, shape=J)))
        threshold = pm.Normal("threshold", 0, 2.5, shape=J)
        theta = pm.Normal("theta", shape=N)
        p = pm.math.invprobit(a[item] * theta[person] - threshold[item])
        pm.Potential("y", pm.math.log(pm.math.where(correct, p, 1 - p)).sum())
    return model
"""


@pytest.fixture(scope="module")
def data():
    matrix = ogive.simulate("example", 120, model="2pl", seed=3).data.to_numpy(float, copy=True)
    matrix[np.random.default_rng(1).random(matrix.shape) < 0.15] = np.nan
    return matrix


@pytest.mark.filterwarnings("ignore::ogive.console.OgiveWarning")
def test_the_examples_converge_and_agree(rival, data):
    rival("stan")
    result = ogive.compare(data, samplers=f"collapsed,{STAN},{PYMC}", warmup=300, **STATED)
    table = result.table
    assert list(table["sampler"]) == ["collapsed", "textbook_2pl", "textbook_pymc"]
    assert table["converged"].all(), result
    assert table["agrees"].all(), result


@pytest.mark.filterwarnings("ignore::ogive.console.OgiveWarning")
def test_other_names_and_a_likelihood_that_can_underflow(data, tmp_path):
    (tmp_path / "mine.py").write_text(PROBIT)
    names = "mine.names=slope=a,ability=theta,n_items=J,n_persons=N"
    samplers = f"collapsed,{tmp_path}/mine.py:build"
    result = ogive.compare(data, "2pno", samplers, priors="weak", options=names, warmup=300)
    assert result.table["agrees"].all(), result


def test_no_start_makes_an_answer_nearly_impossible(make_problem):
    problem, least = make_problem("2pno", n_persons=300), []
    responses = problem.responses
    for seed in range(20):
        chain = ogive.Chain(0, 1, *dispersed_start(problem, np.random.default_rng(seed)), 1, 1)
        start = Translation("mine", ()).start(problem, chain)
        items = np.column_stack([start[name] for name in problem.model.columns])
        for each in (chain.start_items, items):
            right = probabilities(each, start["ability"], False)[responses.item, responses.person]
            least.append(np.where(responses.correct, right, 1 - right).min())
    assert min(least[::2]) == 0
    assert min(least[1::2]) > 1e-5


@pytest.mark.slow
def test_a_check_passes_under_its_priors(rival):
    rival("stan")
    assert ogive.check(STAN, warmup=200, **STATED).passed


def test_a_check_fails_under_other_priors(rival):
    rival("stan")
    wrong = ogive.check(STAN, warmup=200, **STATED | {"priors": "educational"})
    assert "missed the exact posterior" in wrong.faults[0].message


def test_a_study_finds_the_program_beside_its_spec_and_notices_an_edit(rival, tmp_path):
    rival("stan")
    for name in ("textbook_2pl.stan", "textbook_priors.toml"):
        shutil.copy(EXAMPLES / name, tmp_path)
    spec = 'scenario = "example"\npersons = 60\nmodel = "2pl"\nsamplers = ["textbook_2pl.stan"]\n'
    (path := tmp_path / "spec.toml").write_text(spec)
    with pytest.raises(ogive.InputError, match="State the model and priors"):
        ogive.study(path, out=tmp_path / "out")
    path.write_text(f'{spec}priors = "textbook_priors.toml"')
    short = {"replications": 1, "warmup": 50, "draws": 50, "progress": False}
    study = ogive.study(path, out=tmp_path / "out", **short)
    assert study.fits[["sampler", "status"]].to_numpy().tolist() == [["textbook_2pl", "done"]]
    (program := tmp_path / "textbook_2pl.stan").write_text(program.read_text().replace("0.6", "1"))
    assert resolve_sampler(program).version != study.cells["version"][0]


@pytest.mark.parametrize("program", [STAN, PYMC], ids=["stan", "pymc"])
def test_its_priors_must_be_stated_in_full(data, program):
    with pytest.raises(ogive.InputError, match="with --model and --priors"):
        ogive.compare(data, "2pl", program)
    with pytest.raises(ogive.InputError, match="with --model and --priors"):
        ogive.check(program)
    slope = {"slope": {"family": "log-normal", "mean": 0, "sd": 1}}
    with pytest.raises(ogive.InputError, match="do not state that of the threshold"):
        ogive.fit(data, "2pl", program, priors=slope, progress=False)


@pytest.mark.parametrize(
    ("old", "new", "model", "words"),
    [
        ("slope", "a", "2pl", "has no variable slope.*mine.names=slope="),
        ("correct", "y", "2pl", "asks for the data y"),
        ("std_normal();", "std_normal()", "2pl", "(?s)mine.stan does not compile.*line"),
        ("", "", "3pl", "has no variable guess.*state its model"),
        ("parameters {", "parameters { vector[n_items] guess;", "2pl", "--model 3pl"),
    ],
)
def test_a_faulty_stan_program_is_told_so_without_a_compile(
    rival, data, tmp_path, old, new, model, words
):
    rival("stan")
    (path := tmp_path / "mine.stan").write_text(Path(STAN).read_text().replace(old, new))
    with pytest.raises(ogive.OgiveError, match=words):
        ogive.fit(data, model, path, priors="weak", progress=False)


def test_a_faulty_pymc_model_is_told_so(data):
    import pymc as pm

    def one_slope(n_items):
        with pm.Model() as model:
            pm.LogNormal("slope")
            pm.Normal("threshold", shape=n_items)
        return model

    faults = {one_slope: "one value for each item", lambda: None: "must return its pm.Model"}
    faults[lambda answers: None] = "asks for the data answers.*n_persons.*problem"
    for build, words in faults.items():
        with pytest.raises(ogive.OgiveError, match=words):
            ogive.fit(data, "2pl", build, priors="weak", progress=False)


def test_two_files_of_one_name_are_two_models(tmp_path):
    for name in "ab":
        (tmp_path / name).mkdir()
        (tmp_path / name / "code.py").write_text(f"def build(): return {name!r}")
    found = [resolve_sampler(f"{tmp_path}/{name}/code.py:build") for name in "ab"]
    assert [type(each).build() for each in found] == ["a", "b"]
    with pytest.raises(ogive.InputError, match=r"as in .*code\.py:build"):
        resolve_sampler(f"{tmp_path}/a/code.py")
    with pytest.raises(ogive.InputError, match="There is no file"):
        resolve_sampler("absent.stan")


def with_sd(n_items, sd):
    """Stands for a function that builds a model."""


@pytest.mark.parametrize(
    "make", [lambda sd: partial(with_sd, sd=sd), lambda sd: lambda n_items: with_sd(n_items, sd)]
)
def test_functions_of_one_source_that_hold_other_values_are_other_versions(make):
    first, again, other = (resolve_sampler(make(sd)).version for sd in (1, 1, 2))
    assert first == again != other


def test_an_included_file_is_part_of_the_program(rival, tmp_path):
    rival("stan")
    (tmp_path / "mine.stan").write_text("parameters { real x; }\nmodel {\n#include prior.stan\n}")
    versions = []
    for sd in (1, 2):
        (tmp_path / "prior.stan").write_text(f"x ~ normal(0, {sd});\n")
        versions.append(resolve_sampler(tmp_path / "mine.stan").version)
    assert len(set(versions)) == 2
