"""Finished fits, in one SQLite file, under the key of all that they depend on."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from ogive.errors import InputError
from ogive.files import WriteError
from ogive.studies.design import Usual
from ogive.studies.recovery import VALUES
from ogive.studies.trial import Trial

STORE_FILE = "fits.sqlite"
# The folder's lock admits one process. An exclusive log needs no shared memory, so it also works
# on a network disk; a commit survives a killed process without waiting for the disk.
_SETUP = """
PRAGMA locking_mode = EXCLUSIVE;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS fits (
    key TEXT, replication INTEGER, status TEXT, facts TEXT, numbers BLOB,
    PRIMARY KEY (key, replication)
);
CREATE TABLE IF NOT EXISTS usual_priors (preset TEXT, name TEXT, note TEXT);
"""
_ADD = """
INSERT INTO fits VALUES (?, ?, ?, ?, ?) ON CONFLICT (key, replication) DO UPDATE
SET status = excluded.status, facts = excluded.facts, numbers = excluded.numbers
WHERE excluded.status != 'skipped' OR fits.status = 'skipped'
"""
# A store of format 1 does not record its usual priors, which were these.
_BEFORE_LEARNED_PRIORS = Usual(
    "weak",
    "default",
    "In this study, `default` means the fixed priors with which it began, now called `weak`.",
)


class Store:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def add(self, trial: Trial) -> None:
        """It replaces a stored fit, unless it was skipped and the stored one was attempted."""
        facts, numbers = json.dumps(trial.facts), trial.values.astype("<f8").tobytes()
        row = trial.key, trial.replication, trial.facts["status"], facts, numbers
        self._connection.execute(_ADD, row)

    def statuses(self, key: str, replications: int) -> Iterator[tuple[int, str, str | None]]:
        """Each stored replication, its status, and the fingerprint of the code that made it."""
        # Not by json_extract: before version 3.42, SQLite refuses the NaN of an unknown R-hat.
        query = "SELECT replication, status, facts FROM fits WHERE key = ? AND replication <= ?"
        for replication, status, facts in self._connection.execute(query, (key, replications)):
            yield replication, status, json.loads(facts).get("code")

    def trials(self, key: str, replications: int, n_items: int) -> Iterator[Trial]:
        query = (
            "SELECT replication, facts, numbers FROM fits WHERE key = ? AND replication <= ? "
            "ORDER BY replication"
        )
        for replication, facts, numbers in self._connection.execute(query, (key, replications)):
            values = np.frombuffer(numbers, "<f8").reshape(n_items, -1, len(VALUES))
            yield Trial(key, replication, json.loads(facts), values)

    def usual_priors(self, if_new: Usual) -> Usual:
        """Those that the stored fits were given. A study without fits takes `if_new`."""
        if not len(self):
            self._connection.execute("DELETE FROM usual_priors")
            self._connection.execute("INSERT INTO usual_priors VALUES (?, ?, ?)", if_new)
        row = self._connection.execute("SELECT * FROM usual_priors").fetchone()
        return Usual(*row) if row else _BEFORE_LEARNED_PRIORS

    def __len__(self) -> int:
        return self._connection.execute("SELECT count(*) FROM fits").fetchone()[0]


@contextmanager
def opened(folder: Path) -> Iterator[Store]:
    path = folder / STORE_FILE
    try:
        with closing(sqlite3.connect(path, autocommit=True)) as connection:
            connection.executescript(_SETUP)
            yield Store(connection)
    except sqlite3.OperationalError as error:
        raise WriteError(
            f"Cannot use {path}: {error}. The fits stored so far are safe: "
            "remove the cause, and run the same command again."
        ) from None
    except sqlite3.DatabaseError:
        raise InputError(
            f"{path} is damaged. Restore it from a copy, or delete it to fit everything again."
        ) from None
