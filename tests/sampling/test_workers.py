import multiprocessing
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
import pytest
from processes import assert_all_end

from ogive import InputError
from ogive.sampling.failures import SamplerError, TimeLimitError
from ogive.sampling.workers import Worker, notify


def test_a_worker_is_reused_and_survives_what_it_runs():
    before, messages = psutil.Process().children(), []
    with Worker() as worker:
        first = worker.call(os.getpid)
        worker.call(notify, "halfway", on_message=messages.append)
        with pytest.raises(InputError, match="kept as it is"):
            worker.call(exec, "import ogive; raise ogive.InputError('kept as it is')")
        assert worker.call(os.getpid) == first != os.getpid()
        with pytest.raises(SamplerError, match="ZeroDivisionError"):
            worker.call(divmod, 1, 0)
        with pytest.raises(SamplerError, match="exit status 7"):
            worker.call(os._exit, 7)
        with pytest.raises(SamplerError, match="Terminated"):
            worker.call(signal.raise_signal, signal.SIGTERM)
        with pytest.raises(TimeLimitError):
            worker.call(time.sleep, 60, timeout=0.1)
        scratch = Path(worker.call(tempfile.mkdtemp))
    assert messages == ["halfway"]
    assert psutil.Process().children() == before
    assert not scratch.exists()


def test_a_crash_is_seen_though_a_child_holds_the_connection():
    orphans = []
    code = (
        "import os, time; from ogive.sampling.workers import notify\n"
        "if not (child := os.fork()): time.sleep(100)\n"
        "notify(child); os._exit(3)"
    )
    with Worker() as worker, pytest.raises(SamplerError, match="exit status 3"):
        worker.call(exec, code, on_message=orphans.append)
    assert_all_end(orphans)


def test_classes_from_a_script_can_be_sent(tmp_path):
    script = (
        "from ogive.sampling.workers import Worker\n"
        "class Mine:\n    def answer(self): return 6 * 7\n"
        "with Worker() as worker: print(worker.call(Mine().answer))\n"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path) == b"42\n"


def test_a_daemon_can_have_a_worker():
    code = "from ogive.sampling.workers import Worker\nassert Worker().call(abs, -2) == 2"
    daemon = multiprocessing.get_context("spawn").Process(target=exec, args=(code, {}), daemon=True)
    daemon.start()
    daemon.join(60)
    assert daemon.exitcode == 0
