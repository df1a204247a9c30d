"""Text that has gone from memory, and prompt hooks that will not run. Both are about the live project."""

from collections.abc import Iterator

from spk_snap.doctor.subject import Subject
from spk_snap.kits.files import FolderFiles
from spk_snap.repo import diffs, refs
from spk_snap.repo.memory import Guard, in_words
from spk_snap.repo.prompt_hooks import switched_off
from spk_snap.results import Finding
from spk_snap.store import trees


def check_memory(subject: Subject) -> Iterator[Finding]:
    repo, view = subject.repo, subject.evidence.view
    if not (subject.is_live and (last := refs.baseline(repo))):
        return
    steps = trees.compare(view.objects, last.latest.tree, view.root)
    for lost in (
        Guard(repo).catch_up(diffs.in_both(steps, repo.cover(last.scope), subject.files.cover)).lost()
    ):
        what, hint = in_words(lost)
        yield Finding("lost-text", lost.path, None, "it" + what.removeprefix(lost.path), hint)


def check_hooks(subject: Subject) -> Iterator[Finding]:
    for form, hindrance in switched_off(FolderFiles(subject.repo.root)) if subject.is_live else ():
        message = f"{form.title} has the prompt hook, but {hindrance.reason}"
        yield Finding(
            "hook-off", hindrance.path, None, message, "Until that changes, a prompt takes no snapshot."
        )
