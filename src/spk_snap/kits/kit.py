"""Kits: which paths each one owns, and what kind of file each is."""

import os
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from functools import cache, lru_cache
from typing import Literal

import msgspec

from spk_snap.core.store.records import Scope
from spk_snap.core.worktree.config import POLICIES, Config, configured
from spk_snap.kits.instruction_names import INSTRUCTION_NAMES
from spk_snap.kits.launch import launch_of

DATA = os.path.join(os.path.dirname(__file__), "data")
_PATHS_REMEMBERED = 1 << 14
#: The files that are the user's, and in which a kit has only entries.
ListedKind = Literal["ignore", "settings", "instructions"] | None


class LockMarker(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Locks a project when one of the `keys` is true in this JSON file; with no keys, when it exists."""

    file: str
    keys: list[str] = []


class VersionStamp(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The first `key: VERSION` in these files. `key` is a regular expression; `*` stays within one name."""

    files: str
    key: str


class ManifestFormat(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A CSV file, JSON with a list of "entries", or YAML with one of "files". `path` and `hash` name a row's
    fields.

    With no `hash`, it is JSON whose member `path` maps paths to hashes.
    """

    file: str
    path: str
    hash: str
    #: The member that names the release which wrote the files.
    release: str = ""
    #: What the paths are relative to. "./" is the manifest's own folder.
    under: str = ""
    #: Whether each listed folder with a SKILL.md is copied into the agents' `skills` folders.
    skills: bool = False


class SkillLock(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """JSON whose `member` has an entry for each skill, with the `hash` of its whole folder."""

    file: str
    member: str
    hash: str


class AddonKind(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    #: It has a `.registry`, and a folder for each add-on.
    folder: str
    #: The keys of those that come with the kit, and what their manifests say of where they come from.
    bundled: list[str]
    sign: str


class ReplayCommand(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """How to make an old release write its files again, in a scratch folder."""

    launcher: Literal["npx", "uvx"]
    package: str
    program: str = ""
    #: The files that it gets a copy of, and those that it gets empty, so that it finds the project's options
    #: and none of the user's edits. `*` stays within one name.
    reads: list[str] = []
    looks_for: list[str] = []
    #: The usual upgrade, for when the user's own command is not known or fails.
    upgrade: list[str] = []
    #: A first install, for when that fails too.
    install: list[str] = []
    #: Its releases that leave no version stamp. A file that equals one of theirs is unedited.
    unstamped: list[str] = []


class Target(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """How its installer is told which project to work on."""

    #: The subcommands that write to the current folder, unless `option` or a `positional` names another.
    verbs: list[str] = []
    option: str = ""
    positional: bool = False
    #: Its options that take a value, which is thus no positional argument.
    valued: list[str] = []
    #: Names the folder for every other subcommand.
    variable: str = ""


class HomeFolder(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Written when the command has one of the `words`, or `present` exists. With no words, always."""

    path: str
    words: list[str] = []
    present: str = ""


class Kit(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One file in `data`. In its patterns, `*` also matches `/`."""

    name: str
    title: str
    #: It applies to every project...
    always: bool = False
    #: ...or when one of these paths exists...
    present: list[str] = []
    #: ...and to a command that runs one of these programs.
    programs: list[str] = []
    target: Target = msgspec.field(default_factory=Target)
    home: list[HomeFolder] = []
    keep: list[str] = []
    merge: list[str] = []
    track: list[str] = []
    upstream: list[str] = []
    skip: list[str] = []
    #: Patterns for the installer's own records, which are tracked rather than merged. None may match a file
    #: that people write by hand.
    bookkeeping: list[str] = []
    #: Patterns for files that are the user's, even where one of its commands wrote them on request.
    own: list[str] = []
    settings: list[str] = []
    instructions: list[str] = []
    #: Patterns for the files that its installer writes.
    ships: list[str] = []
    locks: list[LockMarker] = []
    version: VersionStamp | None = None
    manifests: list[ManifestFormat] = []
    skill_locks: list[SkillLock] = []
    addons: dict[str, AddonKind] = {}
    replay: ReplayCommand | None = None
    #: The file in `data/fingerprints` that has its releases.
    fingerprints: str = ""
    #: Regular expressions for what it renders differently in each project, with what the fingerprints have.
    variables: dict[str, str] = {}
    #: Folders whose files a later release keeps in another.
    moved_folders: dict[str, str] = {}
    #: Commands that a later release leaves to an add-on, with the add-on's key.
    moved_commands: dict[str, str] = {}
    #: For each command, the hashes of the descriptions that it has put in place of a preset's own.
    descriptions: dict[str, list[str]] = {}
    #: Whether its installer makes git commits.
    commits: bool = False
    #: The keys that mark the entries which it adds to a settings file.
    entry_marks: list[str] = []
    #: The names in the comments that mark its blocks in an instruction file.
    blocks: list[str] = []
    #: For such a block: patterns for all the lines that the kit writes in it. Any other line is the user's.
    block_lines: dict[str, list[str]] = {}
    #: The key paths of lists in settings whose elements stand alone. Any other list is one value.
    set_lists: list[tuple[str, ...]] = []

    def is_run_by(self, command: Sequence[str]) -> bool:
        return bool(command) and not set(self.programs).isdisjoint(launch_of(command).names)


@cache
def all_kits() -> list[Kit]:
    kits = []
    for name in sorted(os.listdir(DATA)):
        if name.endswith(".json") and not name.startswith("."):
            with open(os.path.join(DATA, name), "rb") as file:
                kits.append(msgspec.json.decode(file.read(), type=Kit))
    return kits


def spec_kit() -> Kit:
    return next(kit for kit in all_kits() if kit.always)


def active_kits(root: str, command: Sequence[str] = ()) -> list[Kit]:
    return [
        kit
        for kit in all_kits()
        if kit.always
        or any(os.path.lexists(os.path.join(root, path)) for path in kit.present)
        or kit.is_run_by(command)
    ]


def kits_for_restore(root: str, then: Scope) -> list[Kit]:
    """Also a kit whose upgrader `then` knew: a broken upgrade may have removed the kit's marker since."""
    active = active_kits(root)
    return [
        kit
        for kit in all_kits()
        if kit in active or any(then.rules.get(path) == "upstream" for path in kit.upstream)
    ]


def scope_of(kits: list[Kit], config: Config) -> Scope:
    rules = {path: policy for kit in kits for policy in POLICIES for path in getattr(kit, policy)}
    return configured(Scope(rules, [path for kit in kits for path in kit.skip]), config)


def matches(path: str, patterns: Iterable[str]) -> bool:
    # The cheap test first: compiling every pattern would cost more than the merge.
    for part, pattern in _with_fixed_parts(tuple(patterns)):
        if part in path and fnmatchcase(path, pattern):
            return True
    return False


@cache
def _of_all_kits(field: str) -> tuple[str, ...]:
    return tuple(pattern for kit in all_kits() for pattern in getattr(kit, field))


@cache
def _with_fixed_parts(patterns: tuple[str, ...]) -> list[tuple[str, str]]:
    """Each pattern, after the longest text that every path which it matches must hold."""
    plain = (each.partition("[")[0].replace("?", "*") for each in patterns)
    return [(max(start.split("*"), key=len), each) for start, each in zip(plain, patterns, strict=True)]


@lru_cache(maxsize=_PATHS_REMEMBERED)
def listed_kind(path: str) -> ListedKind:
    name = path.rpartition("/")[2]
    if name.startswith(".") and name.endswith("ignore"):
        return "ignore"
    if matches(path, _of_all_kits("settings")):
        return "settings"
    return "instructions" if is_instructions(path) else None


def is_instructions(path: str) -> bool:
    """A skill or an add-on may ship an AGENTS.md, which is then a file like its others."""
    *folders, name = path.split("/")
    if name in INSTRUCTION_NAMES and not any(each[0] == "." or each == "skills" for each in folders):
        return True
    return matches(path, _of_all_kits("instructions"))


@lru_cache(maxsize=_PATHS_REMEMBERED)
def is_bookkeeping(path: str) -> bool:
    return matches(path, _of_all_kits("bookkeeping"))
