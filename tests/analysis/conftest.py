import warnings

import pytest

from ogive.console import OgiveWarning


@pytest.fixture(autouse=True)
def quiet_findings():
    """Tests that care about a finding ask for it with `pytest.warns`."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", OgiveWarning)
        yield
