"""An agent that lacks another's edits. It asks `carry`, so the finding goes when its hint is followed."""

from collections.abc import Iterator
from copy import copy, deepcopy

from spk_snap.doctor.subject import Subject
from spk_snap.results import Finding
from spk_snap.store.ids import new_id


def check(subject: Subject) -> Iterator[Finding]:
    agents = subject.spec_kit.commands() if subject.is_live else {}
    if len(agents) < 2:
        return
    from spk_snap.bases.states import Source  # Slow to load, and most projects have one agent.
    from spk_snap.merge.carry.merging import carry_edits

    edited = {
        each.name
        for each in subject.documents
        if each.role and not each.is_as_listed and not each.author.is_unedited
    }
    followed = {entry.label for entry in subject.evidence.lock}
    for key, paths in agents.items():
        if edited.isdisjoint(paths.values()) and f"agent:{key}" not in followed:
            continue
        here = copy(subject.evidence)
        here.lock = deepcopy(here.lock)  # A carry records what it takes.
        source, hint = Source(here, agent=key, name=f"agent:{key}"), f"spk-snap carry --from agent:{key}"
        for note in carry_edits(source, here, [], new_id(), search=False).account.notes:
            # Two agents with edits that clash are different, and neither one is behind.
            if note.action == "merged" or note.path not in edited:
                yield Finding(
                    "out-of-step",
                    note.path,
                    None,
                    f"it lacks edits that {key} has",
                    f"To bring them here: {hint}",
                )
