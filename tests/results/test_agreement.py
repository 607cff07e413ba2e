import numpy as np
import pytest
from scipy.signal import lfilter

from ogive.diagnostics import summarise
from ogive.results.agreement import assess
from ogive.results.measures import of_parameters


def summaries(seed, **biases):
    """Autocorrelated, skewed draws of 12 parameters; a bias is (shift, scale) of the first."""
    rng, result = np.random.default_rng(seed), {}
    for label, (shift, scale) in biases.items():
        draws = lfilter([0.8], [1, -0.6], rng.normal(size=(4, 600, 12)), axis=1)
        draws[..., 0] = shift + scale * draws[..., 0]
        draws[..., 6:] = np.exp(draws[..., 6:] / 2)
        result[label] = of_parameters(summarise(draws), [(f"q{at}", "slope") for at in range(12)])
    return result


RIGHT = (0, 1)


def test_correct_samplers_are_rarely_said_to_disagree():
    results = [assess(summaries(seed, a=RIGHT, b=RIGHT, c=RIGHT), "abc") for seed in range(60)]
    assert sum(bool(result.disputes) for result in results) <= 1
    assert 0.85 < np.mean([pair.rms for result in results for pair in result.pairs]) < 1.15


@pytest.mark.parametrize(("bias", "measure"), [((0.5, 1), "mean"), ((0, 0.7), "sd")])
def test_the_odd_one_out_is_named(bias, measure):
    result = assess(summaries(1, a=RIGHT, b=bias, c=RIGHT), "abc")
    assert (result.odd, result.agrees) == (["b"], {"a": True, "b": False, "c": True})
    assert {pair.fact[:3] for pair in result.disputes} == {("q0", "slope", measure)}


def test_an_even_split_blames_nobody_unless_there_is_a_reference():
    found = summaries(2, a=RIGHT, b=RIGHT, c=(1, 1), d=(1, 1))
    result = assess(found, "abcd")
    assert not result.odd
    assert not any(result.agrees.values())
    assert assess(found, "abcd", reference="d").odd == ["a", "b"]
    assert assess(found, "abc", reference="c").agrees == {"a": False, "b": False, "c": True}


def test_two_wrong_in_different_ways_are_both_named():
    assert assess(summaries(3, a=RIGHT, b=RIGHT, c=(1, 1), d=(-1, 1)), "abcd").odd == ["c", "d"]


def test_an_unconverged_sampler_is_not_judged():
    result = assess(summaries(4, a=RIGHT, b=RIGHT, c=(1, 1)), "ab")
    assert (result.agrees, result.disputes) == ({"a": True, "b": True}, [])
