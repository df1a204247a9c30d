"""One run of `specify`, judged by Spec Kit's records before and after it."""

from collections.abc import Callable, Collection, Sequence

from spk_snap.core.results import Note
from spk_snap.kits.installation import Origin
from spk_snap.kits.installer import Installer
from spk_snap.kits.kit import listed_kind
from spk_snap.kits.manifests import version_key
from spk_snap.kits.matching import Matcher
from spk_snap.kits.speckit import advice, layouts, successors
from spk_snap.kits.speckit.bookkeeping import SHARED, is_manifest
from spk_snap.kits.speckit.command import recognise
from spk_snap.kits.speckit.installation import SpecKit
from spk_snap.kits.speckit.losses import losses

_MANIFESTS = ".specify/integrations"


class SpecKitInstaller(Installer):
    replaces_links = True

    def __init__(
        self, before: SpecKit, after: SpecKit, written: Collection[str], command: Sequence[str]
    ) -> None:
        super().__init__(before, after, written)
        self._before, self._after, self._command = before, after, command
        self._then, self._now = before.bookkeeping, after.bookkeeping
        self._invocation = recognise(command)

    def has_shipped(self, origin: Origin, is_changed: bool) -> bool:
        """A script that runs `specify` may write more. Spec Kit puts the user's add-on settings back."""
        return self._invocation is not None and not origin.name.endswith(("-config.yml", "-config.local.yml"))

    def has_run(self) -> bool:
        """A script that runs Spec Kit, or a `begin` before it, shows only in the manifests."""
        rewritten = any(map(is_manifest, self.written))
        manifests = self._now.manifests
        return bool(self._invocation or (manifests and (rewritten or manifests != self._then.manifests)))

    @property
    def _has_upgraded(self) -> bool:
        before, after = self._before.files, self._after.files
        paths = (f"{_MANIFESTS}/{name}" for name in {*before.names(_MANIFESTS), *after.names(_MANIFESTS)})
        return any(is_manifest(path) and before.get(path) != after.get(path) for path in paths)

    def _new_release(self, old: Matcher) -> str:
        shared = self._now.manifests.get(SHARED)
        return shared.version if shared and self._has_upgraded and old.is_recognised else ""

    def successors(self) -> dict[str, list[str]]:
        if not self._has_upgraded:
            return {}
        before, after = self._before.files, self._after.files
        moved = successors.of_layouts(before, after, self._then, self._now)
        return moved | successors.of_folders(before, after, self.kit)

    def unlisted(self) -> list[str]:
        """Each skill has a folder of its own, so a command goes by its layout."""
        in_use = {layouts.pattern_of(name) for name in self._after.listed}
        commands = [
            name
            for name in self._before.listed.keys() - self._after.listed.keys() - self.written
            if layouts.command_name(name) and layouts.pattern_of(name) in in_use
        ]
        is_later = version_key(self._now.version) > version_key(self._then.version)
        return sorted({*super().unlisted(), *commands}) if is_later else []

    def retired(self, old: Matcher) -> list[str]:
        if not (version := self._new_release(old)):
            return []
        table, files = old.table, self._after.files

        def is_core(name: str) -> bool:
            is_addon = any(name.startswith(folder) for folder in self.kit.addons.values())
            return not (is_addon or layouts.command_name(name) or listed_kind(name))

        def is_gone(name: str) -> bool:
            first_without = max(each.releases[-1] for each in table.of_path(name)) + 1
            later = table.releases[first_without:]
            return bool(later) and version_key(later[0]) <= version_key(version)

        present = (name for name in table.paths if files.get(name) or self._before.files.get(name))
        return sorted({*(name for name in present if is_core(name) and is_gone(name)), *self.unlisted()})

    def losses(self) -> list[Note]:
        # `integration uninstall` and its like lose things on purpose.
        on_purpose = self._invocation and self._invocation.arguments[:1] not in ([], ["init"])
        if on_purpose or not self._now.registered:
            return []
        return losses(self._then, self._now, list(self._command))

    def advice(self, old: Matcher, new: Matcher, is_edited: Callable[[str], bool]) -> list[str]:
        if not (version := self._new_release(old)):
            return []
        offer = advice.edits_to_offer(self._then, self._now, is_edited) if self._command[1:] else []
        return (
            self._replacements()
            + advice.behind(new, version)
            + advice.hidden_changes(self._before, new)
            + offer
        )

    def _replacements(self) -> list[str]:
        then, now = ({each.role(name) for name in each.listed} for each in (self._before, self._after))
        return [
            f"Spec Kit no longer has the command {role}. The {key} extension took its place: "
            f"specify extension add {key}"
            for role, key in self.kit.moved_commands.items()
            if role in then - now and key not in self._now.extensions
        ]

    def is_repeat(self) -> bool:
        then, now = (
            (each.version, set(each.registered), each.extensions) for each in (self._then, self._now)
        )
        return then == now
