"""Short forms for the tests of reading data."""

import argparse
import re
import shlex
from dataclasses import fields

import numpy as np
import pytest

from ogive import DataOptions, InputError, load_dataset


def load(data, screen=True, **options):
    return load_dataset(data, DataOptions(**options), screen)


def refusal(data, **options):
    with pytest.raises(InputError) as caught:
        load(data, **options)
    return str(caught.value)


def followed(data, choice=0, read=load, **options):
    """Read with the options that a refusal prints, parsed as a shell and the command line would."""
    with pytest.raises(InputError) as caught:
        read(data, **options)
    advice = re.findall(r"^(?:Use|If .*, use): (.*)", str(caught.value), re.MULTILINE)
    assert advice, caught.value
    parser = argparse.ArgumentParser(argument_default=argparse.SUPPRESS)
    for field in fields(DataOptions):
        action = "store_true" if field.default is False else "store"
        parser.add_argument(f"--{field.name.replace('_', '-')}", action=action)
    return read(data, **options | vars(parser.parse_args(shlex.split(advice[choice]))))


def assert_holds(dataset, frame):
    """The same persons, items and scores as in the frame, whose ids are optional."""
    responses, items = dataset.all_responses, frame.drop(columns="id", errors="ignore")
    assert responses.item_names == tuple(items.columns)
    np.testing.assert_array_equal(responses.to_matrix(), items.to_numpy(float))
    ids = frame["id"] if "id" in frame else range(1, len(frame) + 1)
    assert list(responses.person_ids) == list(ids)


def flagged(dataset, kind):
    return [item for finding in dataset.findings if finding.kind == kind for item in finding.items]


def as_long(frame):
    return frame.melt("id", var_name="item", value_name="resp").sample(frac=1, random_state=0)


def as_choices(frame, key="CACADCBB"):
    rng, frame = np.random.default_rng(0), frame.copy()
    for name, right in zip(frame.columns[1:], key, strict=True):
        wrong = rng.choice([choice for choice in "ABCD" if choice != right], len(frame))
        frame[name] = np.where(frame[name], right, wrong)
    return frame
