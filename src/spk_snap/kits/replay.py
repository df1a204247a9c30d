"""Replays: installing a release of a kit in a scratch folder, to learn what it shipped."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar

import msgspec
from xxhash import xxh3_64_digest, xxh3_128_hexdigest

from spk_snap.core.reporter import Reporter
from spk_snap.core.system import fs
from spk_snap.core.system.places import state_folder
from spk_snap.core.system.programs import ask
from spk_snap.core.system.reading import read_file
from spk_snap.kits.kit import Kit
from spk_snap.kits.launchers import is_offline, launcher, scratch, version_of
from spk_snap.kits.manifests import is_plain_version

ROOT = b"\0root\0"
_MAX_SIZE = 64 << 20
_keeping = ContextVar("keeping", default=True)


class Recipe(msgspec.Struct, frozen=True):
    kit: str
    version: str
    #: The arguments of each call. Only the first must succeed.
    steps: tuple[tuple[str, ...], ...]
    #: The files that the scratch folder starts with, with `ROOT` in place of its path.
    seed: dict[str, bytes] = {}
    #: Whether it has the project's own options, and so gives just the project's files.
    is_exact: bool = True
    #: What to try if it fails.
    otherwise: "Recipe | None" = None


class Replay(msgspec.Struct, frozen=True):
    #: What the installer wrote, with `ROOT` in place of the scratch folder's path.
    files: dict[str, bytes]
    #: Whether every step succeeded.
    complete: bool
    is_exact: bool = True


@contextmanager
def unkept() -> Iterator[None]:
    """Replays made meanwhile are not saved in the state folder, as a dry run requires."""
    token = _keeping.set(False)
    try:
        yield
    finally:
        _keeping.reset(token)


class Replayer:
    """Keeps what each recipe gave in the user's state folder."""

    def __init__(self, reporter: Reporter) -> None:
        self._reporter = reporter
        #: By kit and release, why there is no replay. Each is told once.
        self._failures: dict[tuple[str, str], str] = {}

    def get(self, kit: Kit, recipe: Recipe) -> Replay | None:
        # The version comes from the project, and a launcher would also take an address or a folder there.
        if not is_plain_version(recipe.version):
            return None
        path = os.path.join(state_folder(), "replays", xxh3_128_hexdigest(msgspec.json.encode(recipe)))
        return _load(path) or _save(path, self._replay(kit, recipe))

    def tell_failure(self, kit: Kit, version: str) -> None:
        if why := self._failures.pop((kit.name, version), None):
            self._reporter.notice(
                f"no replay of {kit.title} {version}, because {why}: "
                "some edits may not be recognised or merged"
            )

    def _replay(self, kit: Kit, recipe: Recipe) -> Replay | None:
        assert kit.replay
        version, program = recipe.version, kit.replay.program
        at_hand = program and version_of([program]) == version
        start = [program] if at_hand else launcher(kit.replay, version)
        if is_offline() and not at_hand:
            why = "SPK_SNAP_OFFLINE is set"
        elif not start:
            why = f"{'uv' if kit.replay.launcher == 'uvx' else 'npx'} is not installed"
        else:
            self._reporter.notice(
                f"replaying {kit.title} {version} in a scratch folder, to tell your edits from its files"
            )
            attempt: Recipe | None = recipe
            while attempt:
                if replay := _run(kit.replay.launcher, start, attempt):
                    return replay
                attempt = attempt.otherwise
            why = "it could not be fetched or run"
        self._failures[kit.name, version] = why
        return None


def as_in_files(folder: str) -> bytes:
    """A folder's path as an installer writes it."""
    return os.fsencode(folder.replace(os.sep, "/"))


def _run(kind: str, start: list[str], recipe: Recipe) -> Replay | None:
    with scratch(kind) as (folder, env):
        fs.mkdir(project := os.path.join(folder, "project"))
        for name, data in recipe.seed.items():
            fs.make_folders(os.path.dirname(place := os.path.join(project, name)), 0o700)
            fs.write_file(place, data.replace(ROOT, as_in_files(project)), durable=False)

        def call(step: tuple[str, ...]) -> bool:
            return ask([*start, *step], cwd=project, env=env) is not None

        if not call(recipe.steps[0]):
            return None
        done = [call(step) for step in recipe.steps[1:]]
        # What it was given to read may hold the user's edits, and so may what it made of that.
        files = {
            name: data.replace(as_in_files(project), ROOT)
            for name, data in _files_in(project).items()
            if name not in recipe.seed or (data and not recipe.seed[name])
        }
        return Replay(files, all(done), recipe.is_exact) if files else None


def _files_in(project: str) -> dict[str, bytes]:
    files = {}
    for folder, subfolders, names in os.walk(project):
        subfolders[:] = [name for name in subfolders if name not in (".git", ".backup")]
        for name in names:
            place = os.path.join(folder, name)
            with suppress(OSError):
                path = os.path.relpath(place, project).replace(os.sep, "/")
                files[path] = read_file(os.path.realpath(place), _MAX_SIZE)  # `--dev` installs links.
    return files


def _load(path: str) -> Replay | None:
    with suppress(OSError, msgspec.DecodeError):
        data = read_file(path, _MAX_SIZE)
        if data[:8] == xxh3_64_digest(data[8:]):
            return msgspec.msgpack.decode(data[8:], type=Replay)
    return None


def _save(path: str, replay: Replay | None) -> Replay | None:
    if replay and replay.complete and _keeping.get():
        with suppress(OSError):
            fs.make_folders(os.path.dirname(path), 0o700)
            body = msgspec.msgpack.encode(replay)
            fs.write_file(path, xxh3_64_digest(body) + body, durable=False)
    return replay
