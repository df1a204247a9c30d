"""A lock file with one hash for each skill's whole folder, as `npx skills` keeps. It may be anyone's."""

import re
from collections.abc import Mapping
from hashlib import sha256

from msgspec import Struct

from spk_snap.kits.files import Files, first_text, table
from spk_snap.kits.kit import SkillLock

#: The order of JavaScript's `localeCompare`. A name that it sorts otherwise only fails to match.
_ORDER = " _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$0123456789abcdefghijklmnopqrstuvwxyz"


class LockedSkill(Struct, frozen=True):
    folder: str
    digest: str
    #: The file that has the hash.
    lock: str


def digests(files: Files, lock: SkillLock) -> dict[str, str]:
    """By the name of the skill's folder."""
    entries = table(files.json(lock.file).get(lock.member))
    return {
        re.sub(r"[^a-z0-9._]+", "-", name.lower()).strip(".-"): digest
        for name, entry in entries.items()
        if (digest := first_text(table(entry).get(lock.hash)))
    }


def skill_of(path: str, known: Mapping[str, str], lock: str) -> LockedSkill | None:
    found = re.match(r"((?:[^/]+/){0,3}?skills/([^/]+))/", path) if known else None
    return LockedSkill(found[1], known[found[2]], lock) if found and found[2] in known else None


def has_digest(files: Mapping[str, bytes], skill: LockedSkill) -> bool:
    """Whether these files, by their paths from the root, have the lock's hash. It may be of CRLF files."""

    def place(name: str) -> tuple[list[int], str]:
        return [_ORDER.index(c) if c in _ORDER else ord(c) for c in name.lower()], name.swapcase()

    for ending in (None, b"\n", b"\r\n"):
        whole = sha256()
        for path in sorted(files, key=place):
            data = files[path]
            whole.update(path.removeprefix(skill.folder + "/").encode(errors="surrogateescape"))
            whole.update(re.sub(rb"\r?\n", ending, data) if ending and b"\0" not in data else data)
        if whole.hexdigest() == skill.digest:
            return True
    return False
