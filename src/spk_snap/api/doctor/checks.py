"""The list of checks, and a small one. Each only reads, and reports only what it can tell surely."""

import re
from collections.abc import Callable, Iterable, Iterator

from msgspec.structs import replace

from spk_snap.api.doctor import called_commands, called_files, called_functions, edits, ignored
from spk_snap.api.doctor.subject import Mend, Subject
from spk_snap.core.hints import Hint
from spk_snap.core.results import Finding
from spk_snap.kits.speckit import continuity

#: A block that names no plan has nothing to go stale.
_CONTEXT_MARK = re.compile(
    r"<!-- SPECKIT START -->(?=[^<]*specs/)|^Auto-generated from all feature plans", re.MULTILINE
)


def _stale_context(subject: Subject) -> Iterator[Finding]:
    """For an agent's context file that Spec Kit used to keep current, and no longer does."""
    files, agents = subject.layout, subject.agents
    updated = continuity.context_files(files, subject.bookkeeping)
    hint = f"Add it to context_files in {continuity.CONTEXT_CONFIG}"
    if updated is None:
        hint = str(
            Hint("To have it updated: ", ["wrap", "--", "specify", "extension", "add", "agent-context"])
        )
        # Before that extension, the plan command did this itself.
        texts = (subject.text(name) for agent in agents for name in agent.commands.values())
        if any("update-agent-context" in text or "SPECKIT START" in text for text in texts):
            return
    real = {files.resolved(name) for name in updated or ()}
    for name in dict.fromkeys(agent.facts.instructions for agent in agents):
        mark = _CONTEXT_MARK.search(text := subject.text(name))
        if mark and files.resolved(name) not in real:
            number = text.count("\n", 0, mark.start()) + 1
            message = "Spec Kit used to keep this part current, and nothing does now"
            yield Finding("context-not-updated", name, number, message, hint)


CHECKS: list[Callable[[Subject], Iterable[Finding | Mend]]] = [
    called_functions.check,
    called_files.check_paths,
    called_files.check_arguments,
    called_commands.check_steps,
    called_commands.check_names,
    ignored.check,
    _stale_context,
    edits.check_behind,
    edits.check_out_of_step,
]


def finding_of(found: Finding | Mend) -> Finding:
    return found.finding if isinstance(found, Mend) else found


def findings(found: Iterable[Finding | Mend]) -> list[Finding]:
    """A line has one finding of each kind, however much is wrong in it."""
    places: dict[tuple[str, str, int | None], list[Finding]] = {}
    for each in dict.fromkeys(map(finding_of, found)):
        places.setdefault((each.code, each.path, each.line), []).append(each)
    return [
        replace(first, message=f"{first.message}, and {len(others):,} more") if others else first
        for first, *others in places.values()
    ]
