"""The list of checks, and the small ones. Each only reads, and reports only what it can tell surely."""

import re
from collections.abc import Callable, Iterable, Iterator

from spk_snap.api.doctor import called_commands, called_files, edits, ignored
from spk_snap.api.doctor.subject import Mend, Subject
from spk_snap.core.hints import Hint
from spk_snap.core.results import Finding
from spk_snap.kits.files import FolderFiles
from spk_snap.kits.hooks import switched_off
from spk_snap.kits.speckit import continuity

#: A block that names no plan has nothing to go stale.
_CONTEXT_MARK = re.compile(
    r"<!-- SPECKIT START -->(?=[^<]*specs/)|^Auto-generated from all feature plans", re.MULTILINE
)


def _hooks_off(subject: Subject) -> Iterator[Finding]:
    for form, hindrance in switched_off(FolderFiles(subject.workspace.root)) if subject.is_live else ():
        message = f"{form.title} has the prompt hook, but {hindrance.reason}"
        yield Finding(
            "hook-off", hindrance.path, None, message, "Until that changes, a prompt takes no snapshot."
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
        texts = (each.text for each in subject.commands)
        if any("update-agent-context" in text or "SPECKIT START" in text for text in texts):
            return
    real = {files.resolved(name) for name in updated or ()}
    for name in dict.fromkeys(agent.facts.instructions for agent in agents):
        mark = _CONTEXT_MARK.search(text := subject.text(name))
        if mark and files.resolved(name) not in real:
            number = text.count("\n", 0, mark.start()) + 1
            message = "Spec Kit used to keep this part current, and nothing does now"
            yield Finding("context-not-updated", name, number, message, hint)


#: The gravest first.
CHECKS: list[Callable[[Subject], Iterable[Finding | Mend]]] = [
    edits.check_dead,
    ignored.check,
    called_files.check_paths,
    called_files.check_redirected,
    called_files.check_arguments,
    called_commands.check_steps,
    called_commands.check_branching,
    called_commands.check_names,
    _hooks_off,
    _stale_context,
    edits.check_behind,
    edits.check_out_of_step,
]


def examine(subject: Subject) -> list[Finding | Mend]:
    return [found for check in CHECKS for found in check(subject)]


def findings(found: Iterable[Finding | Mend]) -> list[Finding]:
    """A line that names one thing twice has one finding."""
    return list(dict.fromkeys(each.finding if isinstance(each, Mend) else each for each in found))
