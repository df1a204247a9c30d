"""Reading a kit's version stamps, manifests and locks of skills. They may be old, damaged or anyone's."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping
from hashlib import sha1, sha256

from msgspec import Struct

from spk_snap.core.store.records import is_safe_path
from spk_snap.core.store.trees import parents
from spk_snap.core.text.lines import spellings
from spk_snap.kits.files import Files, TreeFiles, first_text, table
from spk_snap.kits.kit import Kit, ManifestFormat, SkillLock, VersionStamp

#: The order of JavaScript's `localeCompare`. A name that it sorts otherwise only fails to match.
_ORDER = " _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$0123456789abcdefghijklmnopqrstuvwxyz"


class Listed(Struct, frozen=True):
    """What a manifest says of one shipped file."""

    #: The SHA-256 of its bytes, or the start of that.
    digest: str
    release: str


class Addon(Struct, frozen=True):
    """What the registry says of an extension or a preset."""

    kind: str
    key: str
    version: str
    folder: str
    #: The SHA-256 of its own manifest.
    digest: str
    #: Whether it comes inside specify-cli. Adding any other would fetch it from a catalog.
    is_bundled: bool
    enabled: bool
    priority: int | None
    #: For each agent for which its commands were rendered: their names.
    agents: dict[str, object]
    #: The SHA-256 of each of the commands that "generic" got.
    hashes: dict[str, object]

    @property
    def manifest(self) -> str:
        return f"{self.folder}/{self.kind}.yml"


def version_key(text: str) -> tuple[int, ...]:
    return tuple(int(number) for number in re.findall(r"[0-9]{1,6}", text)[:3])


def is_plain_version(text: str) -> bool:
    return re.fullmatch(r"[0-9]{1,4}(\.[0-9]{1,4}){1,3}", text) is not None


def with_digest(data: bytes, digest: str) -> bytes | None:
    """`data` with the line endings that give it a manifest's hash, if any do."""
    return next((each for each in spellings(data) if sha256(each).hexdigest().startswith(digest)), None)


def top_folder(path: str) -> str:
    return path.partition("/")[0]


def versions(files: Files, stamp: VersionStamp) -> dict[str, str]:
    """By top folder, since a kit may upgrade one agent's files and not another's."""
    line = re.compile(rf"(?:^ *|\")(?:{stamp.key})\"?: *['\"]?([0-9][\w.+-]{{0,40}})", re.MULTILINE)
    found: dict[str, str] = {}
    for path in files.glob(stamp.files):
        if top_folder(path) not in found and (match := line.search(files.text(path))):
            found[top_folder(path)] = match[1]
    return found


def listed_files(files: TreeFiles, kit: Kit) -> dict[str, Listed]:
    found: list[tuple[str, Listed]] = []
    for manifest in kit.manifests:
        for file in files.glob(manifest.file):
            digests = dict(entries(files, file, manifest))
            if manifest.skills:
                digests = _with_skills_placed(files, digests)
            release = first_text(files.json(file).get(manifest.release)) if manifest.release else ""
            found += [(path, Listed(digest, release)) for path, digest in digests.items()]
    # Where two manifests share a file, the later release wrote it last.
    found.sort(key=lambda item: version_key(item[1].release))
    return dict(found)


def _rows(files: Files, file: str, manifest: ManifestFormat) -> Iterable[tuple[object, object]]:
    if not manifest.hash:
        whole = files.json(file)
        # The hash is of the user's content for a recovered file, and for one that the kit only adds to.
        recovered, modes = whole.get("recovered_files"), table(whole.get("ownership_modes"))
        theirs = recovered if isinstance(recovered, list) else []
        listed = table(whole.get(manifest.path)).items()
        return [
            (path, digest) for path, digest in listed if path not in theirs and modes.get(path) != "partial"
        ]
    try:
        if file.endswith(".yaml"):
            rows = _yaml_rows(files.text(file))
        else:
            is_csv = file.endswith(".csv")
            rows = list(
                csv.DictReader(files.text(file).splitlines()) if is_csv else files.json(file)["entries"]
            )
    except (LookupError, TypeError, csv.Error):
        return []
    return [(table(row).get(manifest.path), table(row).get(manifest.hash)) for row in rows]


def _yaml_rows(text: str) -> list[object]:
    import yaml  # It is slow to load.

    try:
        return list(
            yaml.load(text, yaml.BaseLoader)["files"]
        )  # Any other loader takes some hashes for numbers.
    except (yaml.YAMLError, RecursionError):
        return []


def entries(files: Files, file: str, manifest: ManifestFormat) -> Iterator[tuple[str, str]]:
    """Each path that one manifest lists, with its hash."""
    under = file[: file.rfind("/") + 1] if manifest.under == "./" else manifest.under
    for path, digest in _rows(files, file, manifest):
        if not (isinstance(path, str) and isinstance(digest, str)):
            continue
        path, digest = path.replace("\\", "/"), digest.removeprefix("sha256:")
        if re.match(r"/|[A-Za-z]:/", path):
            # The project may have moved since. What counts starts at the agent's folder.
            path = path[path.rfind("/.") + 1 :]
        if re.fullmatch(r"[0-9a-f]{16,64}", digest) and is_safe_path(under + path):
            yield under + path, digest


def _with_skills_placed(files: TreeFiles, listed: dict[str, str]) -> dict[str, str]:
    """The manifest names a skill where it was unpacked, and the installer then moves it to each agent."""
    skills = {path.rpartition("/")[0] for path in listed if path.endswith("/SKILL.md")}
    names = {skill.rpartition("/")[2] for skill in skills}
    homes = [home for home in files.glob(".*/skills") if any(files.get(f"{home}/{name}") for name in names)]
    placed = {}
    for path, digest in listed.items():
        skill = next((folder for folder in parents(path) if folder in skills), None)
        if skill is None or files.get(skill):
            placed[path] = digest
        if skill:
            placed |= {f"{home}/{path[skill.rfind('/') + 1 :]}": digest for home in homes}
    return placed


class LockedSkill(Struct, frozen=True):
    """An entry of a lock file with one hash for each skill's whole folder, as `npx skills` keeps."""

    folder: str
    digest: str
    #: The file that has the hash.
    lock: str


def skill_digests(files: Files, lock: SkillLock) -> dict[str, str]:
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


def has_skills_digest(files: Mapping[str, bytes], skill: LockedSkill) -> bool:
    """Whether these files, by their paths from the root, have the lock's hash. It may be of CRLF files."""

    def place(name: str) -> tuple[list[int], str]:
        return [_ORDER.index(c) if c in _ORDER else ord(c) for c in name.lower()], name.swapcase()

    if len(skill.digest) == 40:
        return (
            _git_tree_id({path.removeprefix(skill.folder + "/"): data for path, data in files.items()}).hex()
            == skill.digest
        )
    for ending in (None, b"\n", b"\r\n"):
        whole = sha256()
        for path in sorted(files, key=place):
            data = files[path]
            whole.update(path.removeprefix(skill.folder + "/").encode(errors="surrogateescape"))
            whole.update(re.sub(rb"\r?\n", ending, data) if ending and b"\0" not in data else data)
        if whole.hexdigest() == skill.digest:
            return True
    return False


def _git_tree_id(files: Mapping[str, bytes]) -> bytes:
    """The lock in the home folder has this for a skill from GitHub. A script is taken to be executable."""

    def object_id(kind: bytes, data: bytes) -> bytes:
        return sha1(b"%s %d\0%s" % (kind, len(data), data), usedforsecurity=False).digest()

    rows = []
    for top in sorted({"".join(path.partition("/")[:2]) for path in files}):
        if top in files:
            mode, found = (
                b"100755" if files[top].startswith(b"#!") else b"100644",
                object_id(b"blob", files[top]),
            )
        else:
            inside = {path.removeprefix(top): data for path, data in files.items() if path.startswith(top)}
            mode, found = b"40000", _git_tree_id(inside)
        rows.append(b"%s %s\0%s" % (mode, top.rstrip("/").encode(errors="surrogateescape"), found))
    return object_id(b"tree", b"".join(rows))
