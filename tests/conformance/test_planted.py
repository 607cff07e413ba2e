"""Each planted bug is caught and named, and the sampler that they are planted in passes."""

import pytest
from planted_samplers import JOINT_BUGS, Walk

import ogive
from ogive.conformance.behaviour import check_contract, check_seeds
from ogive.conformance.cases import CASES, Case
from ogive.conformance.efficiency import check_ess
from ogive.conformance.harness import Harness
from ogive.conformance.posterior import QUICK, PosteriorCheck
from ogive.conformance.sbc import Calibration
from ogive.sampling.runner import Settings
from ogive.sampling.workers import Worker

TWO, THREE, FOUR, EVERYTHING = CASES
NAMED_BUGS = {
    "no jacobian": (TWO, "the Jacobian of log slope is dropped"),
    "sd as variance": (EVERYTHING, "each prior's SD is taken as its variance"),
    "swapped": (FOUR, "guess and slip are swapped"),
    "missing as wrong": (TWO, "missing answers are read as wrong"),
    "no correction": (TWO, "Is the Metropolis correction missing"),
    "shrunk": (THREE, "shrunk toward their mean"),
    "one seed": (None, "they share one seed"),
}


@pytest.fixture(scope="module")
def harness():
    with Worker() as worker:
        yield lambda sampler, limit=300: Harness(
            sampler, Settings(cores=1, time_limit=limit), worker
        )


def test_without_a_bug_it_passes_and_states_what_could_be_seen(harness):
    finding = PosteriorCheck(harness(Walk()), EVERYTHING, QUICK).run()
    assert finding.status == "passed", finding
    assert 0.03 < finding.resolution < 0.15
    assert check_seeds(harness(Walk()), EVERYTHING).status == "passed"


@pytest.mark.parametrize("bug", NAMED_BUGS)
def test_a_bug_is_named(harness, bug):
    case, words = NAMED_BUGS[bug]
    planted = harness(Walk(bug))
    finding = PosteriorCheck(planted, case, QUICK).run() if case else check_seeds(planted, TWO)
    assert finding.status == "failed"
    assert words in finding.message


@pytest.mark.slow
@pytest.mark.parametrize("bug", NAMED_BUGS)
def test_a_bug_fails_the_whole_check(bug):
    with pytest.raises(AssertionError, match=NAMED_BUGS[bug][1]):
        ogive.assert_conforms(Walk(bug), cores=1)


@pytest.mark.parametrize(
    ("bug", "words"),
    [("no seed", "same seed gave different"), ("seed from index", "Another seed gave the same")],
)
def test_other_misuses_of_seeds(harness, bug, words):
    finding = check_seeds(harness(Walk(bug)), TWO)
    assert finding.status == "failed"
    assert words in finding.message


def test_wrong_summaries_of_right_abilities(harness):
    finding = PosteriorCheck(harness(Walk("variance as ability sd")), TWO, QUICK).run()
    assert finding.status == "failed"
    assert "Abilities.sd" in finding.message


def test_a_slow_mixer_neither_fails_nor_passes(harness):
    harness(Walk()).run(TWO.problem(), draws=20)  # compiles it, which would pass the limit
    slow = harness(Walk(step=0.01, sweeps=1), limit=2)
    finding = PosteriorCheck(slow, TWO, QUICK).run()
    assert finding.status == "inconclusive"
    assert "mix too slowly" in finding.message


@pytest.mark.parametrize(
    ("bug", "status", "words"),
    [
        ("", "passed", "Ranks are uniform"),
        ("missing as wrong", "failed", "threshold are too high"),
        ("ignores the answers", "failed", "log-likelihood are too low"),
    ],
)
def test_calibration(harness, bug, status, words):
    case = Case("2pl", "log-normal", missing=True)
    finding = Calibration(harness(Walk(bug, sweeps=3)), case).run(20, lambda: None)
    assert (finding.status, words in finding.message) == (status, True), finding


@pytest.mark.slow
def test_calibration_sees_shrunken_draws(harness):
    finding = Calibration(harness(Walk("shrunk")), Case("2pl", "log-normal")).run(100, lambda: None)
    assert finding.status == "failed"
    assert "too narrowly spread" in finding.message


@pytest.mark.parametrize(
    ("bug", "words"),
    [("changes its start", "changed its input chain.start_ability"), ("ignores fixed", "is fixed")],
)
def test_breaches_of_the_contract(harness, bug, words):
    with pytest.raises(ogive.OgiveError, match=words):
        check_contract(harness(Walk(bug)), EVERYTHING)


@pytest.mark.parametrize(
    ("bug", "case", "words"),
    [
        ("items sorted apart", TWO, "the dependence between different items"),
        ("stale abilities", TWO, "do not go with the items of the same draw"),
        ("one ability a pattern", TWO, "abilities depend on each other"),
        ("guesses over 0.03", THREE, "far lower tail of q3's guess"),
        ("skips the last person", TWO, "No chain ever moves person 50's ability"),
    ],
)
def test_a_fault_of_the_joint_posterior_is_named(harness, bug, case, words):
    finding = PosteriorCheck(harness(Walk(bug)), case, QUICK).run()
    assert (finding.status, words in finding.message) == ("failed", True), finding


@pytest.mark.parametrize(("bug", "status"), [("", "passed"), ("shuffled", "failed")])
def test_an_overstated_ess_fails(harness, bug, status):
    assert check_ess(harness(Walk(bug)), EVERYTHING, QUICK).status == status


@pytest.mark.slow
@pytest.mark.parametrize("bug", JOINT_BUGS)
def test_each_bug_of_dependence_tails_or_ess_fails_the_quick_check(bug):
    assert ogive.check(Walk(bug), cores=1, progress=False).status == "failed"
