"""What replays say was shipped into one state of a project."""

from collections.abc import Iterator
from hashlib import sha256

from spk_snap.kits.installation import Installation, Origin
from spk_snap.kits.installed import Installed
from spk_snap.kits.manifests import top_folder, version_key
from spk_snap.kits.replay import Replay, Replayer
from spk_snap.reporter import Reporter
from spk_snap.text.lines import same_text, spellings
from spk_snap.worktree.coverage import ShownPath


class Replays:
    def __init__(self, installed: Installed, reporter: Reporter) -> None:
        self._installed = installed
        self._replayer = Replayer(reporter)
        self._made: dict[tuple[str, str], Replay | None] = {}
        #: What the replays say of files that no manifest lists.
        self._unlisted: dict[str, bytes] = {}

    def _replay(self, installation: Installation, release: str) -> Replay | None:
        kit = installation.kit
        if kit.replay and (kit.name, release) not in self._made:
            recipe = installation.recipe(release)
            replay = self._made[kit.name, release] = self._replayer.get(kit, recipe) if recipe else None
            if replay:
                self._unlisted |= _believed(installation, release, replay)
        return self._made.get((kit.name, release))

    def known_files(self) -> Iterator[tuple[str, bytes]]:
        return ((self._installed.tree_path(name), data) for name, data in self._unlisted.items())

    def find(self, origin: Origin) -> bytes | None:
        installation = origin.installation
        if not origin.digest:
            self._replay(installation, origin.release)
            return self._unlisted.get(origin.name)
        # An upgrade can leave a file at an earlier release that another manifest names.
        others = {each.release for each in installation.listed.values()} - {origin.release, ""}
        for release in (origin.release, *sorted(others, key=version_key, reverse=True)):
            files = replay.files if (replay := self._replay(installation, release)) else {}
            for form in spellings(files[origin.name]) if origin.name in files else files.values():
                if sha256(form).hexdigest() == origin.digest:
                    return form
        return None

    def rule_out(self, origin: Origin) -> bool:
        """After `find` failed: whether that proves the path was not shipped."""
        replay = self._made.get((origin.installation.kit.name, origin.release))
        return replay is not None and replay.complete and origin.name not in replay.files


def _believed(installation: Installation, release: str, replay: Replay) -> dict[str, bytes]:
    """The replayed files that no manifest lists, and that can be trusted as bases.

    The user may have installed with other options. So the files of an agent or an add-on count only if at
    least half of them are the same in the project.
    """
    live = {
        name: data
        for name in map(ShownPath, replay.files)
        if installation.ships(name)
        and installation.release(name) == release
        and (data := installation.files.read(name)) is not None
    }
    parts = {name: addon.folder if (addon := installation.addon(name)) else top_folder(name) for name in live}
    score = dict.fromkeys(parts.values(), 0)
    for name, data in live.items():
        score[parts[name]] += 1 if same_text(data, replay.files[name]) else -1
    trusted = [
        name
        for name in live
        if score[parts[name]] >= 0 or (installation.replays_exactly and not installation.addon(name))
    ]
    return {name: replay.files[name] for name in trusted if name not in installation.listed}
