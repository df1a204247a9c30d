"""Text that has gone from memory, and prompt hooks that will not run. Both are about the live project."""

from collections.abc import Iterator

from spk_snap.api.doctor.subject import Subject
from spk_snap.core import diffs
from spk_snap.core.memory import Guard, in_words
from spk_snap.core.results import Finding
from spk_snap.core.store import trees
from spk_snap.kits.files import FolderFiles
from spk_snap.kits.hooks import switched_off


def check_memory(subject: Subject) -> Iterator[Finding]:
    workspace, view = subject.workspace, subject.evidence.view
    if not (subject.is_live and (last := workspace.history.baseline())):
        return
    steps = trees.compare(view.objects, last.latest.tree, view.root)
    for lost in (
        Guard(workspace)
        .catch_up(diffs.in_both(steps, workspace.cover(last.scope), subject.files.cover))
        .lost()
    ):
        what, hint = in_words(lost)
        yield Finding("lost-text", lost.path, None, "it" + what.removeprefix(lost.path), hint)


def check_hooks(subject: Subject) -> Iterator[Finding]:
    for form, hindrance in switched_off(FolderFiles(subject.workspace.root)) if subject.is_live else ():
        message = f"{form.title} has the prompt hook, but {hindrance.reason}"
        yield Finding(
            "hook-off", hindrance.path, None, message, "Until that changes, a prompt takes no snapshot."
        )
