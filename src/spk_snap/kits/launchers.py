"""Running a chosen release of a kit, away from the user's own files."""

import glob
import os
import re
import shutil
import site
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from spk_snap.core.system import fs
from spk_snap.core.system.programs import ask, have_program, own_environment
from spk_snap.core.system.reading import read_file
from spk_snap.core.text.lines import decode
from spk_snap.kits.kit import ReplayCommand

# Only what npm needs: other variables, such as CODEX_HOME, would lead an installer to the user's files.
_FOR_NPM = r"(?i)path|pathext|systemroot|comspec|te?mp(dir)?|lang|\w+_proxy|(npm|node|ssl)_\w+"


def is_offline() -> bool:
    return os.environ.get("SPK_SNAP_OFFLINE", "") not in ("", "0")


def launcher(command: ReplayCommand, version: str) -> list[str] | None:
    """The words that fetch and run this release. None if the launcher is not installed."""
    if command.launcher == "npx":
        return ["npx", "--yes", f"{command.package}@{version}"] if have_program("npx") else None
    run = ["uvx"] if have_program("uvx") else ["uv", "tool", "run"] if have_program("uv") else None
    offline = ["--offline"] if is_offline() else []
    return run and [*run, "--quiet", *offline, "--from", f"{command.package}=={version}", command.program]


def _installed_version(program: str) -> str | None:
    """What pip or uv recorded beside the program. Starting it takes half as long as an upgrade."""
    found = shutil.which(program)
    prefix = os.path.dirname(os.path.dirname(os.path.realpath(found))) if found else ""
    records = (
        glob.glob("lib/python*/site-packages/specify_cli-*.dist-info", root_dir=prefix) if prefix else []
    )
    return records[0].rpartition("specify_cli-")[2].removesuffix(".dist-info") if len(records) == 1 else None


def version_of(launcher: list[str]) -> str | None:
    if len(launcher) == 1 and (version := _installed_version(launcher[0])):
        return version
    for flag in ("--version", "version"):
        output = ask([*launcher, flag], cwd=tempfile.gettempdir()) or b""
        if found := re.search(
            rb"[0-9]+\.[0-9]+\.[0-9]+(\.dev[0-9]+|(a|b|rc)[0-9]+)?(\+[\w.]+)?",
            re.sub(rb"\x1b\[[0-9;]*m", b"", output),
        ):
            return found[0].decode()
    return None


@contextmanager
def scratch(kind: str = "uvx") -> Iterator[tuple[str, dict[str, str]]]:
    """A folder, and an environment with a home inside it: some installers write to the home folder."""
    with tempfile.TemporaryDirectory(prefix="spk-snap-", ignore_cleanup_errors=True) as temp:
        folder = os.path.realpath(temp)
        fs.mkdir(home := os.path.join(folder, "home"))
        env = _for_npm(folder, home) if kind == "npx" else _for_uv()
        yield folder, env | {"HOME": home, "USERPROFILE": home}


def _for_uv() -> dict[str, str]:
    home = os.path.expanduser("~")
    # The first commit that an old `specify init` makes must not be signed, or run hooks.
    env = {name: value for name, value in own_environment().items() if not name.startswith("GIT_")}
    # uv and a `pip install --user` must still find their own files.
    for name, usual in (("CACHE", ".cache"), ("CONFIG", ".config"), ("DATA", ".local/share")):
        env.setdefault(f"XDG_{name}_HOME", os.path.join(home, usual))
    env.setdefault("NETRC", os.path.join(home, ".netrc"))
    env.setdefault("PYTHONUSERBASE", site.getuserbase())
    return env


def _for_npm(folder: str, home: str) -> dict[str, str]:
    # Without this, npm would take packages and settings from the folders above.
    fs.write_file(os.path.join(folder, "package.json"), b"{}", durable=False)
    ours = own_environment()
    given = {name.lower(): value for name, value in ours.items()}
    settings = given.get("npm_config_userconfig") or os.path.expanduser("~/.npmrc")
    named = _variables_in(settings)
    env = {name: value for name, value in ours.items() if name in named or re.fullmatch(_FOR_NPM, name)}
    usual = {
        "npm_config_userconfig": settings,
        "npm_config_cache": os.path.expanduser("~/.npm"),
        "npm_config_prefer_offline": "true",
        "npm_config_fetch_retries": "0",
        "npm_config_ignore_scripts": "true",
        "npm_config_audit": "false",
        "npm_config_update_notifier": "false",
    }
    env |= {name: value for name, value in usual.items() if name not in given}
    quiet = {"CI": "1", "DO_NOT_TRACK": "1", "DISABLE_TELEMETRY": "1"}
    quiet |= {"OPENSPEC_TELEMETRY": "0", "OPENSPEC_NO_UPDATE_CHECK": "1"}
    # Only the kit's own package may run. BMAD would clone the modules that a project names.
    confined = {
        "GIT_ALLOW_PROTOCOL": "none",
        "npm_config_prefix": home,
        "APPDATA": home,
        "LOCALAPPDATA": home,
    }
    return env | quiet | confined


def _variables_in(npmrc: str) -> list[str]:
    """npm puts a variable's value, often a token, in place of `${NAME}` and `${NAME?}`."""
    try:
        return re.findall(r"\$\{([^${}?]+)\??\}", decode(read_file(os.path.realpath(npmrc), 1 << 20)))
    except OSError:
        return []
