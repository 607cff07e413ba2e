import pytest

from ogive.api.simulate import simulate


@pytest.fixture(scope="session")
def _clean():
    frame = simulate("example", 300, seed=3).data.astype(int)
    frame.insert(0, "id", [f"{number:04}" for number in range(1, 301)])
    return frame


@pytest.fixture
def clean(_clean):
    """300 persons × 8 items, with ids that a number would spoil."""
    return _clean.copy()


@pytest.fixture
def save(tmp_path):
    """Write a DataFrame, text or bytes to a file, and give its path."""

    def write(content, name="data.csv"):
        if hasattr(content, "to_csv"):
            content = content.to_csv(index=False)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write
