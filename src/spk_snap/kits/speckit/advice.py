"""What an upgrade of Spec Kit left behind, which the user should hear of though no edit is at stake."""

from collections.abc import Callable

from spk_snap.core.reporter import some
from spk_snap.core.text.lines import same_text
from spk_snap.core.worktree.coverage import ShownPath
from spk_snap.kits.installation import Installation, Origin
from spk_snap.kits.matching import Matcher
from spk_snap.kits.speckit import layouts
from spk_snap.kits.speckit.bookkeeping import Bookkeeping

_TEMPLATES = ".specify/templates"
_WORKFLOW = ".specify/workflows/speckit"


def behind(matcher: Matcher, version: str) -> list[str]:
    """The bundled extensions and workflow, which Spec Kit does not update with the rest."""
    installation = matcher.installation
    target = (matcher.table.window(version) or range(len(matcher.table.releases)))[-1]
    parts = {
        addon.folder: f"the {addon.key} extension"
        for addon in installation.addons
        if addon.kind == "extension"
    }

    def is_behind(name: str) -> bool:
        data = installation.files.read(name)
        found = matcher.exact(name, data) if data else []
        if (
            data
            and not found
            and (match := matcher.nearest(Origin(installation, ShownPath(name)), data))
            and match.is_akin
        ):
            found = [each for each in matcher.candidates(name) if each.lines == match.shipped.lines]
        return bool(found) and all(each.releases[-1] < target for each in found)

    late = [
        words
        for folder, words in (parts | {_WORKFLOW: "the speckit workflow"}).items()
        if any(
            is_behind(name)
            for name in matcher.table.paths
            if name.startswith(folder + "/") and "config.yml" not in name
        )
    ]
    said = f"not updated to Spec Kit {version}: {some(late)}. To update them: spk-snap upgrade --extensions"
    return [said] if late else []


def hidden_changes(old: Installation, new: Matcher) -> list[str]:
    """A preset wins over a template, so it never gets its changes. `doctor` tells of overrides."""
    before, after = old.files, new.installation.files
    presets = [each for each in new.installation.addons if each.kind == "preset" and each.enabled]
    found = []
    for folder in (f"{each.folder}/templates" for each in presets):
        for name in after.names(folder):
            was, now = before.read(f"{_TEMPLATES}/{name}"), after.read(f"{_TEMPLATES}/{name}")
            if was is not None and now is not None and not same_text(was, now):
                found.append(f"{folder}/{name}")
    for preset in presets:
        for name in after.names(f"{preset.folder}/commands"):
            if not after.get(f"{preset.folder}/.composed/{name}") and _has_changed(old, new, name):
                found.append(f"{preset.folder}/commands/{name}")
    return [f"some of Spec Kit's changes do not reach you, hidden by {some(found, 3)}"] if found else []


def _has_changed(old: Installation, new: Matcher, command: str) -> bool:
    """A preset leaves no copy of the command that it replaces, so the fingerprints of one agent must tell."""
    table, name = new.table, ShownPath(f".gemini/commands/{command.removesuffix('.md')}.toml")
    windows = (table.window(each.release(name)) for each in (old, new.installation))
    then, now = (
        {each.lines for each in table.of_path(name) if window and window[-1] in each.releases}
        for window in windows
    )
    return bool(then) and not then & now


def edits_to_offer(then: Bookkeeping, now: Bookkeeping, is_edited: Callable[[str], bool]) -> list[str]:
    """A newly installed agent starts without the edits that the others have."""
    installed, staying = (
        set(now.registered) - set(then.agents),
        [key for key in then.agents if key in now.registered],
    )
    is_switch = len(staying) < len(then.registered)  # That brings the edits along.
    for key in sorted(staying, key=lambda key: key != now.default) if installed and not is_switch else ():
        listed = then.manifests[key].files if key in then.manifests else ()
        if any(is_edited(name) for name in listed if layouts.command_name(name)):
            return [f"to give {some(sorted(installed))} your edits too: spk-snap carry --from agent:{key}"]
    return []
