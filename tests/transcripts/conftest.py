import os

import pytest


@pytest.fixture(autouse=True)
def usual_umask(isolated):
    """Transcripts show file modes."""
    previous = os.umask(0o022)
    yield
    os.umask(previous)
