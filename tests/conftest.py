import gc
import os
from pathlib import Path

import pytest

gc.set_threshold(50_000)  # as the command line does, or collecting takes a twelfth of the time


@pytest.fixture(scope="session")
def shared_data():
    """The folder of data sets that may not be redistributed."""
    folder = os.environ.get("OGIVE_TEST_DATA")
    if not folder:
        pytest.skip("OGIVE_TEST_DATA does not name the folder of outside data sets")
    return Path(folder)
