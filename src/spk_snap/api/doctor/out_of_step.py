"""An agent that lacks another's edits. It asks `carry`, so the finding goes when its hint is followed."""

import re
from collections.abc import Iterator
from copy import copy, deepcopy

from spk_snap.api.doctor.subject import Document, Subject
from spk_snap.core.results import Finding
from spk_snap.core.store.ids import new_id
from spk_snap.core.text.lines import decode
from spk_snap.kits.speckit import layouts
from spk_snap.merge.conflicts.file_names import conflict_file

#: What wrapping lines and padding tables can change.
_LAYOUT = re.compile(r"[\s-]+")


def check(subject: Subject) -> Iterator[Finding]:
    agents = subject.spec_kit.commands() if subject.is_live else {}
    if len(agents) < 2:
        return
    from spk_snap.merge.bases.states import Source  # Slow to load, and most projects have one agent.
    from spk_snap.merge.carry.merging import carry_edits

    edited = {
        each.name: each
        for each in subject.documents
        if each.role and not each.is_as_listed and not each.author.is_unedited
    }
    followed = {entry.label for entry in subject.evidence.lock}
    #: The files that lag behind an agent which they follow. What they have may be a rule that it withdrew.
    lagging = set[str]()
    for key, paths in sorted(agents.items(), key=lambda item: f"agent:{item[0]}" not in followed):
        if edited.keys().isdisjoint(paths.values()) and f"agent:{key}" not in followed:
            continue
        here = copy(subject.evidence)
        here.lock = deepcopy(here.lock)  # A carry records what it takes.
        source, hint = Source(here, agent=key, name=f"agent:{key}"), f"spk-snap carry --from agent:{key}"
        for note in carry_edits(source, here, [], new_id(), search=False).account.notes:
            origin = paths.get(layouts.command_name(note.path) or "", "")
            # `carry` waits until a conflict on either side is decided.
            if any(conflict_file(path) in subject.nodes for path in (origin, note.path)):
                continue
            if origin in lagging or (origin in edited and _is_only_rewrapped(edited[origin])):
                continue
            lagging |= {note.path} if source.name in followed else set()
            # Two agents with edits that clash are different, and neither one is behind.
            if note.action == "merged" or note.path not in edited:
                yield Finding(
                    "out-of-step",
                    note.path,
                    None,
                    f"it lacks edits that {key} has",
                    f"To bring them here: {hint}",
                )


def _is_only_rewrapped(document: Document) -> bool:
    """Some editors wrap inside brackets and quotes. That is an edit, but not one that others lack."""
    return _LAYOUT.sub("", document.text) == _LAYOUT.sub("", decode(document.base or b""))
