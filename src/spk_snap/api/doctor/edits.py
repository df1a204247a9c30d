"""Edits that have no effect, that an agent lacks, or that have fallen behind upstream."""

import re
from collections.abc import Iterator
from copy import copy, deepcopy

from spk_snap.api.doctor.dead import DEAD
from spk_snap.api.doctor.subject import Document, Subject
from spk_snap.core.hints import Hint
from spk_snap.core.reporter import count
from spk_snap.core.results import Finding
from spk_snap.core.store.ids import new_id
from spk_snap.core.text.lines import decode
from spk_snap.kits.calls import SCRIPTS
from spk_snap.kits.speckit import layouts
from spk_snap.merge.conflicts.file_names import conflict_file
from spk_snap.merge.rewrites import all_behind

#: The scripts and templates of Spec Kit and its extensions. They act only when something else calls them.
_CALLED = re.compile(r"\.specify/(extensions/[\w-]+/)?(scripts/.*\.(sh|ps1|py)|templates/[\w-]+\.md)")
_ANY_TEMPLATE = re.compile(r"\.specify/templates(?!/[\w-])")
#: What wrapping lines and padding tables can change.
_WRAPPING = re.compile(r"[\s-]+")


def check_dead(subject: Subject) -> Iterator[Finding]:
    for document, why in _unused(subject) if subject.agents else ():
        if document.is_edited:
            hint = Hint("Move your edit to where it counts. To see it: ", ["edits", document.path])
            yield Finding(DEAD, document.path, None, f"your edit has no effect: {why}", str(hint))


def caller_of(subject: Subject, path: str) -> str | None:
    """A command, rule or hook that calls this script or template."""
    return next((each for each in subject.calls.callers(path) if not _CALLED.fullmatch(each)), None)


def _unused(subject: Subject) -> Iterator[tuple[Document, str]]:
    for document in subject.documents:
        if (role := document.role) and subject.layout.spec_kit.is_left_over(document.origin.name):
            paths = (agent.commands.get(role) for agent in subject.readers(document))
            if path := next(filter(None, paths), None):
                yield document, f"this command is now {path}"
        elif override := _overriding(subject, document):
            yield document, f"{override} takes its place"
    for document in (each for each in _uncalled(subject) if each.is_edited):
        outside = subject.layout.calls_outside([document.path])
        if outside and not any(outside.to(document.path)):
            is_script = document.path.endswith(SCRIPTS)
            yield document, "no command runs this script" if is_script else "no command uses it"


def _overriding(subject: Subject, template: Document) -> str | None:
    """An override does not count for a command that names the template by its path."""
    override = template.path.replace(".specify/templates/", ".specify/templates/overrides/")
    if override == template.path or not subject.has(override):
        return None
    return None if any(each.role and template.path in each.text for each in subject.documents) else override


def _uncalled(subject: Subject) -> list[Document]:
    """The scripts and templates to which no chain of calls leads from a command, a rule or a hook."""
    called = [each for each in subject.documents if _CALLED.fullmatch(each.path) and each.origin.ships]
    if not any(each.is_edited if each.origin.addon else not each.is_as_listed for each in called):
        return []
    # The user's text may name the folder, and so use any template.
    using_any = {
        each
        for each in subject.calls.texts
        if each.code
        and any(each.is_users(found.string) for _, found in each.found(_ANY_TEMPLATE, "templates"))
    }
    callers = {each: {call.caller for call in subject.calls.to(each.path)} for each in called}
    templates = {each for each in called if not each.path.endswith(SCRIPTS)}
    for each in templates:
        callers[each] |= using_any
    left = set(called)
    while reached := {each for each in left if callers[each] - left}:
        left -= reached
    # A script can be run by hand, and then uses its template.
    by_hand = {each for each in called if each not in templates and each.is_as_listed}
    return [each for each in called if each in left and not (each in templates and callers[each] & by_hand)]


def check_behind(subject: Subject) -> Iterator[Finding]:
    """Rewrites, translations and overrides stay whole, so they fall behind the file that they stand for."""
    for each in all_behind(subject.evidence):
        since = f" since {each.then.label}" if each.then.label else ""
        kind = "override" if each.is_override else "rewrite"
        message = f"your {kind} lacks upstream's changes{since} ({count(each.changed_lines, 'line')})"
        hint = Hint("To see them: ", ["edits", "--upstream", each.name])
        yield Finding("behind-upstream", each.name, None, message, str(hint))


def check_out_of_step(subject: Subject) -> Iterator[Finding]:
    """For an agent that lacks another's edits. It asks `carry`, so following the hint ends it."""
    agents = subject.layout.agents if subject.is_live else {}
    if len(agents) < 2:
        return
    from spk_snap.merge.carry.merging import carry_edits
    from spk_snap.merge.carry.sources import Source  # Slow to load, and most projects have one agent.

    edited = {
        each.path: each
        for each in subject.documents
        if each.role and not each.is_as_listed and not each.author.is_unedited
    }
    followed = {entry.label for entry in subject.evidence.lock}
    #: The files that lag behind an agent which they follow. What they have may be a rule that it withdrew.
    lagging = set[str]()
    for key in sorted(agents, key=lambda key: f"agent:{key}" not in followed):
        paths = agents[key].commands
        if edited.keys().isdisjoint(paths.values()) and f"agent:{key}" not in followed:
            continue
        here = copy(subject.evidence)
        here.lock = deepcopy(here.lock)  # A carry records what it takes.
        source = Source(here, agent=key, name=f"agent:{key}")
        hint = str(Hint("To bring them here: ", ["carry", "--from", source.name]))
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
                yield Finding("out-of-step", note.path, None, f"it lacks edits that {key} has", hint)


def _is_only_rewrapped(document: Document) -> bool:
    """Some editors wrap inside brackets and quotes. That is an edit, but not one that others lack."""
    shipped = document.author.base.data if document.author.base else None
    return _WRAPPING.sub("", document.text) == _WRAPPING.sub("", decode(shipped or b""))
