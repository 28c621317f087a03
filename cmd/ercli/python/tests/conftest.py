import tempfile
from pathlib import Path

import pytest


@pytest.fixture
def checkout():
    return Path(__file__).parents[4]


@pytest.fixture
def people():
    return {
        "id": [7, 8, 9, 10],
        "name": ["Ida Moss", "Tom Reed", "Ida Moss", "Eve Park"],
        "email": ["ida.moss@example.org", "treed@example.com", "ida.moss@example.org", None],
        "phone": ["312 555 0142", "773 555 0199", "312 555 0142", ""],
    }


@pytest.fixture(autouse=True)
def temporary_directory(tmp_path, monkeypatch):
    """Fails a test that leaves a temporary file."""
    directory = tmp_path / "tmp"
    directory.mkdir()
    monkeypatch.setenv("TMPDIR", str(directory))
    monkeypatch.setattr(tempfile, "tempdir", str(directory))
    yield directory
    assert list(directory.iterdir()) == []
