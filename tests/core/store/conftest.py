import pytest


@pytest.fixture
def victim(box):
    """A project with things to harm, in it and beside it."""
    box.write(".git/config", "[core]\n")
    box.write("../out/precious", "not the project's\n")
    return box
