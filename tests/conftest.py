import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from support import twelve
from support.commands import WINDOWS
from support.sandbox import Sandbox, T
from support.speckit import SpecKits
from support.standin import StandIn

from spk_snap.api.agent_folders import agent_folders

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# A background job or `nohup` ignores these, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
for _name in ("SIGHUP", "SIGQUIT"):
    if hasattr(signal, _name):
        signal.signal(getattr(signal, _name), signal.SIG_DFL)

_GIT_IDENTITY = "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n"
_INHERITED = (
    "CLAUDE_PROJECT_DIR",
    *(variable for agent in agent_folders() for variable in agent.variables),
    "SPK_SNAP_",
    "XDG_",
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "SPECKIT_",
    "SPECIFY_",
)
_DISPLAY = (
    "NO_COLOR",
    "FORCE_COLOR",
    "GITHUB_ACTIONS",
    "PAGER",
    "EDITOR",
    "VISUAL",
    "PYTHONDONTWRITEBYTECODE",
)


@pytest.fixture(scope="session")
def shared_folder(tmp_path_factory):
    """One folder for all of a run's workers."""
    base = tmp_path_factory.getbasetemp()
    return base.parent if os.environ.get("PYTEST_XDIST_WORKER") else base


@pytest.fixture(scope="session")
def speckits(shared_folder):
    return SpecKits(shared_folder / "spec-kit")


@pytest.fixture(autouse=True)
def isolated(tmp_path_factory, shared_folder, monkeypatch):
    """Every test has its own home, state and temp folders."""
    base = tmp_path_factory.mktemp("user").resolve()
    for name in list(os.environ):
        if name.startswith(_INHERITED) or name in _DISPLAY:
            monkeypatch.delenv(name)
    for name, folder in {
        "HOME": "home",
        "USERPROFILE": "home",
        "SPK_SNAP_STATE_DIR": "state",
        **dict.fromkeys(("TMPDIR", "TMP", "TEMP"), "tmp"),
    }.items():
        (base / folder).mkdir(exist_ok=True)
        monkeypatch.setenv(name, str(base / folder))
    (base / "home" / ".gitconfig").write_text(_GIT_IDENTITY)
    monkeypatch.setenv("UV_CACHE_DIR", str(shared_folder / "uv-cache"))
    monkeypatch.setenv("UV_PYTHON_DOWNLOADS", "never")
    for kind in ("", "INTEGRATION_", "PRESET_", "WORKFLOW_", "STEP_"):  # Spec Kit must not look online.
        monkeypatch.setenv(f"SPECKIT_{kind}CATALOG_URL", "http://127.0.0.1:9/catalog.json")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("SPK_SNAP_STRICT_AUDIT", "1")  # A merge that the audit refuses fails the test.
    monkeypatch.setattr("tempfile.tempdir", None)
    return base


@pytest.fixture(autouse=WINDOWS)
def skip_without_links(monkeypatch):
    """Wine makes none, and Windows none without Developer Mode."""
    symlink_to = Path.symlink_to

    def link_or_skip(link, *arguments):
        with suppress(OSError):
            symlink_to(link, *arguments)
        if not link.is_symlink() and not link.name.endswith("current"):  # That one is pytest's own.
            pytest.skip("needs symbolic links")

    monkeypatch.setattr(Path, "symlink_to", link_or_skip)


@pytest.fixture
def empty(tmp_path):
    """An empty project folder, with an empty `../out` beside it."""
    return Sandbox.create(tmp_path.resolve())


@pytest.fixture
def box(empty):
    """A small project that looks like Spec Kit's, with no snapshot yet."""
    return empty.furnish()


@pytest.fixture
def on_path(speckits, monkeypatch):
    """Makes a real release the `specify` at hand."""

    def use(version, *, uv=True):
        for name, value in speckits.env(version, uv=uv).items():
            monkeypatch.setenv(name, value)

    return use


@pytest.fixture
def fresh(empty, speckits, on_path):
    """A 0.9.4 project with no git history and no snapshot, and 1.2.3 at hand."""
    on_path("1.2.3")
    return speckits.install(empty, "0.9.4", "claude", "gemini")


@pytest.fixture
def edited(fresh):
    return twelve.edit(fresh)


@pytest.fixture
def kit(empty, monkeypatch):
    standin = StandIn(empty)
    monkeypatch.setenv("PATH", f"{standin.home / 'bin'}{os.pathsep}{os.environ['PATH']}")
    return standin


@pytest.fixture
def offline(monkeypatch):
    monkeypatch.setenv("SPK_SNAP_OFFLINE", "1")


# Root passes every permission check until it gives up CAP_DAC_OVERRIDE (1), by PR_CAPBSET_DROP (24).
_AS_MORTAL = """
import ctypes, os, sys
if os.geteuid() == 0 and ctypes.CDLL(None).prctl(24, 1, 0, 0, 0):
    sys.exit("cannot give up root's powers")
os.execvp(sys.argv[1], sys.argv[1:])
"""


@pytest.fixture
def unwritable(box):
    """Takes write permission from all of `box`, and gives the prefix of a command that must respect that."""
    prefix = [sys.executable, "-c", _AS_MORTAL]
    if os.name != "posix" or subprocess.run([*prefix, "true"], capture_output=True).returncode:
        pytest.skip("needs file modes that bind this user")
    subprocess.run(["chmod", "-R", "a-w", box.root], check=True)
    yield prefix
    subprocess.run(["chmod", "-R", "u+w", box.root], check=True)


@pytest.fixture
def conflicted(box):
    """The user and an installer changed the same line of the template; each also changed one alone."""

    def ship(text):
        with box.api.transaction(policies=True):
            box.write(T, text)

    (box / T).unlink()
    ship("top\n\n\nrule\n\n\nend\n")
    box.write(T, "my top\n\n\nmy rule\n\n\nend\n")
    ship("top\n\n\nnew rule\n\n\nnew end\n")
    assert box.api.status().conflicts == [T]
    return box
