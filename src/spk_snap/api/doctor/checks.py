"""The list of checks. Each only reads, and reports only what it can tell surely."""

from collections.abc import Callable, Iterable

from spk_snap.api.doctor import (
    branching,
    called_commands,
    called_files,
    context_files,
    dead_edits,
    ignored,
    out_of_step,
    rewrites,
    safety_net,
    script_calls,
)
from spk_snap.api.doctor.mend import Mend
from spk_snap.api.doctor.subject import Subject
from spk_snap.core.results import Finding

#: The gravest first.
CHECKS: list[Callable[[Subject], Iterable[Finding | Mend]]] = [
    safety_net.check_memory,
    dead_edits.check,
    ignored.check,
    called_files.check,
    called_files.check_redirected,
    script_calls.check,
    called_commands.check_steps,
    branching.check,
    called_commands.check,
    safety_net.check_hooks,
    context_files.check,
    rewrites.check,
    out_of_step.check,
]


def examine(subject: Subject) -> list[Finding | Mend]:
    return [found for check in CHECKS for found in check(subject)]


def findings(found: Iterable[Finding | Mend]) -> list[Finding]:
    """A line that names one thing twice has one finding."""
    return list(dict.fromkeys(each.finding if isinstance(each, Mend) else each for each in found))
