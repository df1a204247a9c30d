import os
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

import pytest
from core.transaction.faults.trials import Lab

# The model of a power cut needs Linux.
_ALL, _FOR_WINDOWS = {each.name for each in Path(__file__).parent.glob("test_*.py")}, {"test_on_windows.py"}
collect_ignore = list({"linux": _FOR_WINDOWS, "win32": _ALL - _FOR_WINDOWS}.get(sys.platform, _ALL))


@pytest.fixture
def base(tmp_path):
    """In memory where that can be had: the model stands in for the disk, which would only be slow."""
    memory = "/dev/shm" if sys.platform == "linux" and os.access("/dev/shm", os.W_OK) else tmp_path
    folder = tempfile.mkdtemp(prefix="spk-snap-faults-", dir=memory)
    yield Path(folder).resolve()
    shutil.rmtree(folder)


@pytest.fixture
def open_lab(base, monkeypatch, record_property):
    labs = []

    def open_at(place, *, counted=True):
        labs.append((Lab(base, monkeypatch, place), counted))
        return labs[-1][0]

    yield open_at
    for lab, counted in labs:
        lab.disk.close()
        if counted:
            record_property("faults", dict(lab.counts))


def pytest_terminal_summary(terminalreporter):
    """The counts that benchmarks/README.md gives."""
    total = Counter()
    for report in terminalreporter.getreports(""):
        if report.when == "teardown":
            total.update(dict(report.user_properties).get("faults", {}))
    if total:
        counts = ", ".join(f"{kind} {number:,}" for kind, number in sorted(total.items()))
        terminalreporter.write_line(f"ended whole: {counts}")
