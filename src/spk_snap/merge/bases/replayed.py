"""What replays say was shipped into one state of a project."""

import re
from collections import Counter
from hashlib import sha256

from msgspec.structs import replace

from spk_snap.core.reporter import Reporter
from spk_snap.core.text.lines import same_text
from spk_snap.kits.installation import Installation, Origin
from spk_snap.kits.installer import Installer
from spk_snap.kits.layout import Layout
from spk_snap.kits.manifests import version_key, with_digest
from spk_snap.kits.replay import ROOT, Replay, Replayer, as_in_files
from spk_snap.kits.text.likeness import compared, is_version_of


class Replays:
    def __init__(self, layout: Layout, reporter: Reporter) -> None:
        self._layout = layout
        self._replayer = Replayer(reporter)
        #: The one that the user has just run. Its command is tried first, with the old release.
        self.installer: Installer | None = None
        self._made: dict[tuple[str, str], Replay | None] = {}
        #: What the replays say of files that no manifest lists.
        self.unlisted: dict[str, bytes] = {}

    def find(self, origin: Origin, *, has_fallback: bool = False) -> bytes | None:
        """With `has_fallback`, there is another base, so the user need not hear of a replay that failed."""
        for release in _releases(origin):
            if replay := self._replay(origin.installation, release):
                found = (
                    _listed_in(replay, origin)
                    if origin.digest
                    else self.unlisted.get(self._layout.path_of(origin.name))
                )
                if found is not None:
                    return found
            elif not has_fallback:
                self._replayer.tell_failure(origin.installation.kit, release)
        return None

    def rule_out(self, origin: Origin) -> bool:
        """After `find` failed: whether that proves the path was not shipped."""
        replay = self._made.get((origin.installation.kit.name, origin.release))
        return replay is not None and replay.complete and origin.name not in replay.files

    def _replay(self, installation: Installation, release: str) -> Replay | None:
        if (key := (installation.kit.name, release)) not in self._made:
            recipe = installation.recipe(release, self.installer.arguments if self.installer else ())
            if replay := self._replayer.get(installation.kit, recipe) if recipe else None:
                root = _root_at_install(installation, replay) or as_in_files(installation.files.cover.root)
                files = {name: data.replace(ROOT, root) for name, data in replay.files.items()}
                replay = replace(replay, files=files)
                self.unlisted |= {
                    self._layout.path_of(name): files[name]
                    for name in files
                    if _is_base(installation, release, replay, name)
                }
            self._made[key] = replay
        return self._made[key]


def _releases(origin: Origin) -> list[str]:
    """Those that may have written the file, the likeliest first."""
    installation = origin.installation
    if not origin.release:
        return installation.kit.replay.unstamped if installation.kit.replay and origin.ships else []
    # An upgrade can leave a file at an earlier release that another manifest names.
    others = {each.release for each in installation.listed.values()} - {origin.release, ""}
    return [origin.release, *sorted(others if origin.digest else (), key=version_key, reverse=True)]


def _listed_in(replay: Replay, origin: Origin) -> bytes | None:
    """The file that has the manifest's hash. For another agent, it may be at another path."""
    files, digest = replay.files, origin.digest or "?"
    if origin.name in files:
        return with_digest(files[origin.name], digest)
    return next((data for data in files.values() if sha256(data).hexdigest().startswith(digest)), None)


def _root_at_install(installation: Installation, replay: Replay) -> bytes | None:
    """The project's path when the kit wrote it into its files, as GSD does. A clone is at another."""
    found = Counter[bytes]()
    for name, data in replay.files.items():
        if ROOT in data and (
            line := next((each for each in data.splitlines() if each.count(ROOT) == 1), None)
        ):
            pattern = rb"(?m)^%b(.+)%b\r?$" % tuple(map(re.escape, line.split(ROOT)))
            found.update(re.findall(pattern, installation.files.read(name) or b"")[:1])
    return found.most_common(1)[0][0] if found else None


def _is_base(installation: Installation, release: str, replay: Replay, name: str) -> bool:
    """Whether a replayed file that no manifest lists is what the project's file started as."""
    if name in installation.listed or not installation.ships(name):
        return False
    live = installation.files.read(name)
    if live is None or installation.release(name) not in (release, ""):
        return False
    if same_text(live, replay.files[name]):
        return True
    if addon := installation.addon(name):  # The project may have another version than the release bundles.
        return sha256(replay.files.get(addon.manifest, b"")).hexdigest() == addon.digest
    _, missing, size = compared(replay.files[name], live)
    return bool(installation.release(name)) and (replay.is_exact or is_version_of(missing, size))
