"""One run of `specify`, judged by Spec Kit's records before and after it."""

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence

from spk_snap.core.hints import Hint
from spk_snap.core.reporter import some
from spk_snap.core.results import Note
from spk_snap.core.text.lines import same_text
from spk_snap.kits import thresholds
from spk_snap.kits.fingerprints import fingerprints
from spk_snap.kits.installation import Origin
from spk_snap.kits.installer import Installer
from spk_snap.kits.kit import listed_kind
from spk_snap.kits.manifests import version_key
from spk_snap.kits.speckit import layouts
from spk_snap.kits.speckit.bookkeeping import MANIFESTS, OPTIONS, SHARED, is_manifest
from spk_snap.kits.speckit.command import recognise
from spk_snap.kits.speckit.installation import SpecKit
from spk_snap.kits.speckit.inventory import commands_in

_TEMPLATES = ".specify/templates"
_WORKFLOW = ".specify/workflows/speckit"
#: The options that are the user's choice, each under its earlier names too.
_CHOICES = {
    "feature_numbering": ("feature_numbering", "branch_numbering"),
    "allow_symlinks": ("allow_symlinks",),
    "script": ("script",),
}
_DEFAULT_CHOICES = (False, "sequential")


class SpecKitInstaller(Installer):
    replaces_links = True
    before: SpecKit
    after: SpecKit

    def __init__(
        self, before: SpecKit, after: SpecKit, written: Collection[str], command: Sequence[str]
    ) -> None:
        super().__init__(before, after, written)
        self._command = command
        self._then, self._now = before.bookkeeping, after.bookkeeping
        self._invocation = recognise(command)

    def has_shipped(self, origin: Origin, is_changed: bool) -> bool:
        """A script that runs `specify` may write more. Spec Kit puts the user's add-on settings back."""
        return self._invocation is not None and not origin.name.endswith(("-config.yml", "-config.local.yml"))

    def has_run(self) -> bool:
        """A script that runs Spec Kit, or a `begin` before it, shows only in the records."""
        if self._invocation and self._invocation.arguments[1:2] == ["catalog"]:
            return False  # It installs nothing, and edits the user's list as they asked.
        manifests = self._now.manifests
        rewrote_manifests = any(map(is_manifest, self.written)) or manifests != self._then.manifests
        has_new_addons = any(addon not in self.before.addons for addon in self.after.addons)
        return bool(self._invocation or (manifests and rewrote_manifests) or has_new_addons)

    def _has_changed(self, path: str) -> bool:
        return self.before.files.get(path) != self.after.files.get(path)

    @property
    def _has_upgraded(self) -> bool:
        names = {*self.before.files.names(MANIFESTS), *self.after.files.names(MANIFESTS)}
        return any(map(self._has_changed, filter(is_manifest, (f"{MANIFESTS}/{name}" for name in names))))

    def _new_release(self) -> str:
        shared = self._now.manifests.get(SHARED)
        return shared.version if shared and self._has_upgraded and self.before.matcher.is_recognised else ""

    def is_repeat(self) -> bool:
        then, now = (
            (each.version, set(each.registered), each.extensions) for each in (self._then, self._now)
        )
        return then == now

    # Files that moved or were retired.

    def successors(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for target, source in (*self._moved_commands(), *self._moved_folders()) if self._has_upgraded else ():
            found[target].append(source)
        return found

    def _moved_commands(self) -> Iterator[tuple[str, str]]:
        """Each command of an agent that was just installed or upgraded, with a path that it had before."""
        before, after = self.before.files, self.after.files
        used, using = (
            {key: sorted(agent.patterns) for key, agent in each.agents.items() if agent.is_listed}
            for each in (self.before, self.after)
        )
        current = {pattern for patterns in using.values() for pattern in patterns}
        # These are the layouts that `integration switch` took out.
        switched = [pattern for key in sorted(used.keys() - using.keys()) for pattern in used[key]]

        def has_become_a_pointer(path: str) -> bool:
            was, now = before.get(path), after.get(path)
            return bool(was and now and now.size <= thresholds.POINTER_BYTES < was.size)

        for key in (key for key in using if self._has_changed(f"{MANIFESTS}/{key}.manifest.json")):
            targets = self.after.agents[key].commands
            for pattern in dict.fromkeys(
                [*layouts.patterns_before(key), *used.get(key, switched), *using[key]]
            ):
                for role, path in commands_in(before, pattern).items():
                    if (target := targets.get(role)) and (
                        pattern not in current
                        or (pattern in using[key] and has_become_a_pointer(path) and not before.get(target))
                    ):
                        yield target, path

    def _moved_folders(self) -> Iterator[tuple[str, str]]:
        """Each file in a folder that the first releases had elsewhere, with its earlier path."""
        before, after = self.before.files, self.after.files
        for path in fingerprints(self.kit).paths:
            folder, _, name = path.rpartition("/")
            if later := self.kit.moved_folders.get(folder):
                target = f"{later}/{name}"
                if before.file(path) and after.file(target) and not before.get(target):
                    yield target, path

    def unlisted(self) -> list[str]:
        """Each skill has a folder of its own, so a command goes by its layout."""
        if version_key(self._now.version) <= version_key(self._then.version):
            return []
        in_use = {
            pattern for agent in self.after.agents.values() if agent.is_listed for pattern in agent.patterns
        }
        gone = self.before.listed.keys() - self.after.listed.keys() - self.written
        return sorted({*super().unlisted(), *(name for name in gone if layouts.pattern_of(name) in in_use)})

    def retired(self) -> list[str]:
        if not (version := self._new_release()):
            return []
        table, addons = fingerprints(self.kit), tuple(kind.folder for kind in self.kit.addons.values())

        def is_retired(name: str) -> bool:
            if name.startswith(addons) or layouts.command_name(name) or listed_kind(name):
                return False
            later = table.releases[max(each.releases.stop for each in table.of_path(name)) :]
            return bool(later) and version_key(later[0]) <= version_key(version)

        present = {*self.before.matcher.present, *filter(self.after.files.get, table.paths)}
        return sorted({*filter(is_retired, present), *self.unlisted()})

    # What `specify init --force` takes away without saying so, beyond the contents of files.

    def losses(self) -> list[Note]:
        # `integration uninstall` and its like lose things on purpose.
        on_purpose = self._invocation and self._invocation.arguments[:1] not in ([], ["init"])
        if on_purpose or not self._now.registered:
            return []
        return [*self._unregistered_agents(), *self._reset_options()]

    def _unregistered_agents(self) -> Iterator[Note]:
        for key in self._then.registered:
            # A retired agent cannot be installed again, and another serves it now.
            if key not in self._now.registered and not layouts.agent(key).is_retired_in(self._now.version):
                install = ["wrap", "--", "specify", "integration", "install", key, "--force"]
                detail = Hint(f"{key} is no longer registered; to get it back: ", install)
                yield Note("unregistered", ".specify/integration.json", str(detail))

    def _reset_options(self) -> Iterator[Note]:
        given = {word.partition("=")[0] for word in self._command}
        for option, names in _CHOICES.items():
            old, new = (
                next((each.options[name] for name in names if name in each.options), None)
                for each in (self._then, self._now)
            )
            was_asked_for = any("--" + name.replace("_", "-") in given for name in names)
            was_wrong = option == "script" and self._then.scripts and old not in self._then.scripts
            is_dropped = new is None and self._now.options and old not in _DEFAULT_CHOICES
            if (
                old is not None
                and not (was_wrong or was_asked_for)
                and (is_dropped or new not in (None, old))
            ):
                now = "gone" if is_dropped else json.dumps(new)
                # The commands were written for the new kind of script.
                how = f"roll back, and add --script {old}" if option == "script" else "edit that file"
                detail = f"{option} was {json.dumps(old)} and is now {now}; to get it back, {how}"
                yield Note("reset", OPTIONS, detail)

    # What the upgrade left behind.

    def advice(self, is_edited: Callable[[str], bool]) -> list[str]:
        if not (version := self._new_release()):
            return []
        found = list(self._replaced_commands())
        if behind := some(list(self._agents_left_behind())):
            found.append(str(Hint(f"the commands of {behind} were not upgraded. To do that: ", ["upgrade"])))
        if late := some(list(self._not_updated(version))):
            text = f"not updated to Spec Kit {version}: {late}. To update them: "
            found.append(str(Hint(text, ["upgrade", "--extensions"])))
        if hiding := some(list(self._hiding_changes()), 3):
            found.append(f"some of Spec Kit's changes do not reach you, hidden by {hiding}")
        if self._command[1:]:
            found += self._edits_to_offer(is_edited)
        return found

    def _agents_left_behind(self) -> Iterator[str]:
        """`specify init` writes the new scripts, and the commands of only one agent."""
        if (
            self._invocation
            and self._invocation.arguments[:1] == ["init"]
            and self._then.version != self._now.version
        ):
            for key, agent in self.after.agents.items():
                manifest = self._now.manifests.get(key)
                is_current = manifest and manifest.version == self._now.version
                if agent.is_installed and agent.commands and not is_current:
                    yield key

    def _replaced_commands(self) -> Iterator[str]:
        then, now = (set(map(each.role, each.listed)) for each in (self.before, self.after))
        for role, key in self.kit.moved_commands.items():
            if role in then - now and key not in self._now.extensions:
                text = f"Spec Kit no longer has the command {role}. The {key} extension took its place: "
                yield str(Hint(text, ["wrap", "--", "specify", "extension", "add", key]))

    def _not_updated(self, version: str) -> Iterator[str]:
        """The bundled extensions and workflow, which Spec Kit does not update with the rest."""
        matcher = self.after.matcher
        target = (matcher.table.window(version) or range(len(matcher.table.releases)))[-1]

        def is_behind(name: str) -> bool:
            if "config.yml" in name or not (data := self.after.files.read(name)):
                return False
            found = matcher.exact(name, data)
            match = None if found else matcher.nearest(Origin(self.after, name), data)
            if match and match.is_akin:
                found = [each for each in matcher.candidates(name) if each.lines == match.shipped.lines]
            return bool(found) and all(each.releases[-1] < target for each in found)

        parts = {
            each.folder: f"the {each.key} extension" for each in self.after.addons if each.kind == "extension"
        }
        for folder, words in (parts | {_WORKFLOW: "the speckit workflow"}).items():
            if any(is_behind(name) for name in matcher.present if name.startswith(folder + "/")):
                yield words

    def _hiding_changes(self) -> Iterator[str]:
        """A preset's file wins over Spec Kit's, so it never gets its changes. `doctor` tells of overrides."""
        before, after = self.before.files, self.after.files
        folders = [each.folder for each in self.after.addons if each.kind == "preset" and each.enabled]
        for folder in folders:
            for name in after.names(f"{folder}/templates"):
                was, now = before.read(f"{_TEMPLATES}/{name}"), after.read(f"{_TEMPLATES}/{name}")
                if was is not None and now is not None and not same_text(was, now):
                    yield f"{folder}/templates/{name}"
        for folder in folders:
            for name in after.names(f"{folder}/commands"):
                if not after.get(f"{folder}/.composed/{name}") and self._has_new_text(name):
                    yield f"{folder}/commands/{name}"

    def _has_new_text(self, command: str) -> bool:
        """A preset leaves no copy of the command that it replaces, so one agent's fingerprints must tell."""
        table, name = (
            fingerprints(self.kit),
            f".gemini/commands/{command.removesuffix('.md')}.toml",
        )
        windows = (table.window(each.release(name)) for each in (self.before, self.after))
        then, now = (
            {each.lines for each in table.of_path(name) if window and window[-1] in each.releases}
            for window in windows
        )
        return bool(then) and not then & now

    def _edits_to_offer(self, is_edited: Callable[[str], bool]) -> list[str]:
        """A newly installed agent starts without the edits that the others have."""
        then, now = self._then, self._now
        installed = sorted(set(now.registered) - set(then.agents))
        staying = [key for key in then.agents if key in now.registered]
        if not installed or len(staying) < len(then.registered):  # A switch brings the edits along.
            return []
        for key in sorted(staying, key=lambda key: key != now.default):
            listed = then.manifests[key].files if key in then.manifests else ()
            if any(map(is_edited, filter(layouts.command_name, listed))):
                text = f"to give {some(installed)} your edits too: "
                return [str(Hint(text, ["carry", "--from", f"agent:{key}"]))]
        return []
