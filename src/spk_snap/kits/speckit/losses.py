"""What `specify init --force` takes away without saying so, beyond file contents."""

import json

from spk_snap.core.results import Note
from spk_snap.kits.speckit import layouts
from spk_snap.kits.speckit.bookkeeping import Bookkeeping

_OPTIONS = ".specify/init-options.json"
#: The options that are the user's choice, each under its earlier names too.
_CHOICES = {
    "feature_numbering": ("feature_numbering", "branch_numbering"),
    "allow_symlinks": ("allow_symlinks",),
    "script": ("script",),
}
_DEFAULTS = (False, "sequential")


def losses(before: Bookkeeping, after: Bookkeeping, arguments: list[str]) -> list[Note]:
    notes = []
    for agent in before.registered:
        # A retired agent cannot be installed again, and another serves it now.
        is_retired = layouts.agents().get(agent, layouts.Agent()).is_retired_in(after.version)
        if agent not in after.registered and not is_retired:
            way_back = f"specify integration install {agent} --force"
            detail = f"{agent} is no longer registered; to get it back: spk-snap wrap -- {way_back}"
            notes.append(Note("unregistered", ".specify/integration.json", detail))
    for option, names in _CHOICES.items():
        old, new = (
            next((bookkeeping.options[n] for n in names if n in bookkeeping.options), None)
            for bookkeeping in (before, after)
        )
        asked = any(
            word.partition("=")[0] == "--" + name.replace("_", "-") for word in arguments for name in names
        )
        dropped = new is None and bool(after.options) and old not in _DEFAULTS
        was_wrong = option == "script" and before.scripts and old not in before.scripts
        if old is not None and not was_wrong and (dropped or new not in (None, old)) and not asked:
            now = "gone" if dropped else json.dumps(new)
            detail = f"{option} was {json.dumps(old)} and is now {now}; to get it back, edit that file"
            notes.append(Note("reset", _OPTIONS, detail))
    return notes
