"""Edits that an agent lacks, or that have fallen behind upstream."""

import re
from collections.abc import Iterator
from copy import copy, deepcopy

from spk_snap.api.doctor.causes import BEHIND
from spk_snap.api.doctor.subject import Document, Subject
from spk_snap.core.hints import Hint
from spk_snap.core.reporter import count
from spk_snap.core.results import Finding
from spk_snap.core.store.ids import new_id
from spk_snap.core.text.lines import decode
from spk_snap.kits.speckit import layouts
from spk_snap.merge.conflicts.file_names import conflict_file

_NO_LETTERS = re.compile(r"[\W\d_]+")


def check_behind(subject: Subject) -> Iterator[Finding]:
    """Rewrites, translations and overrides stay whole, so they fall behind the file that they stand for."""
    has_rewrites = any(entry.kind == "rewrite" for entry in subject.evidence.lock)
    if not (has_rewrites or subject.layout.get(layouts.OVERRIDES.rstrip("/"))):
        return
    from spk_snap.merge.rewrites import all_behind  # Slow to load, and most projects have none.

    for each in all_behind(subject.evidence):
        since = f" since {each.then.label}" if each.then.label else ""
        kind = "override" if each.is_override else "rewrite"
        message = f"your {kind} lacks upstream's changes{since} ({count(each.changed_lines, 'line')})"
        hint = Hint("To see them, and catch up: ", ["edits", "--upstream"])
        yield Finding(BEHIND, each.name, None, message, str(hint))


def check_out_of_step(subject: Subject) -> Iterator[Finding]:
    """For an agent that lacks another's edits. It asks `carry`, so following the hint ends it."""
    layout = subject.layout
    agents = layout.agents if subject.is_live else {}
    if len(agents) < 2:
        return
    from spk_snap.merge.carry.merging import carry_edits
    from spk_snap.merge.carry.sources import Source  # Slow to load, and most projects have one agent.

    # Each agent may have an extension's command from another release of it, which is no edit.
    documents = subject.documents(
        lambda path: subject.role_of(path) and not layout.spec_kit.sources_of(layout.origin(path).name)
    )
    commands = (each for each in documents if not each.is_as_shipped)
    edited = {each.path: each for each in commands if not each.author.is_unedited}
    followed = {entry.label for entry in subject.evidence.lock}
    #: The files that lag behind an agent which they follow. What they have may be a rule that it withdrew.
    lagging = set[str]()
    for key in sorted(agents, key=lambda key: f"agent:{key}" not in followed):
        paths = agents[key].commands
        # An agent that others follow may also have withdrawn an edit.
        roles = (
            None if f"agent:{key}" in followed else {role for role, path in paths.items() if path in edited}
        )
        if roles == set():
            continue
        here = copy(subject.evidence)
        here.lock = deepcopy(here.lock)  # A carry records what it takes.
        source = Source(here, agent=key, roles=roles, name=f"agent:{key}")
        hint = str(Hint("To bring them here: ", ["carry", "--from", source.name]))
        for note in carry_edits(source, here, [], new_id(), search=False).account.notes:
            origin = paths.get(layouts.command_name(note.path) or "", "")
            # `carry` waits until a conflict on either side is decided.
            if any(conflict_file(path) in subject.nodes for path in (origin, note.path)):
                continue
            has_news = origin in edited and not _has_the_same_words(edited[origin])
            if origin in lagging or not (has_news or source.name in followed):
                continue
            lagging |= {note.path} if source.name in followed else set()
            # Two agents with edits that clash are different, and neither one is behind.
            if note.action == "merged" or note.path not in edited:
                yield Finding("out-of-step", note.path, None, f"it lacks edits that {key} has", hint)


def _has_the_same_words(document: Document) -> bool:
    """A formatter may do more than can be proved harmless. That is an edit, but not one that others lack."""
    shipped = document.author.base.data if document.author.base else None
    return _NO_LETTERS.sub("", document.text) == _NO_LETTERS.sub("", decode(shipped or b""))
