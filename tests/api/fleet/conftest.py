import pytest
from support.sandbox import CONSTITUTION, M, Sandbox


@pytest.fixture
def real(empty, speckits, monkeypatch):
    """Makes real Spec Kit 0.9.4 projects below `empty`, with 1.2.3 on the PATH to upgrade them."""
    for name, value in {**speckits.env("1.2.3"), "SPK_SNAP_OFFLINE": "1"}.items():
        monkeypatch.setenv(name, value)

    def make(name):
        box = speckits.install(Sandbox(empty / name), "0.9.4", "claude")
        box.write(M, CONSTITUTION)
        return box

    return make
