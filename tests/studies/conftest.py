from concurrent.futures import Future
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from ogive.studies import executors, trial


@pytest.fixture
def fitted(monkeypatch):
    """Fit in this process and draw no report, for speed. The list of the tasks that were run."""
    tasks = []

    def submit(task):
        tasks.append(task)
        future = Future()
        future.set_result(trial.attempt(task, SimpleNamespace(call=lambda call, task: call(task))))
        return future

    @contextmanager
    def here(n_threads):
        yield executors.Site(submit, 1)

    monkeypatch.setattr(executors, "on_this_machine", here)
    monkeypatch.setattr("ogive.reports.study.write_report", lambda study, folder: None)
    return tasks
