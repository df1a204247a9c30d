"""`hook`. It runs at every prompt, so it loads the store only for a project that needs it."""

from spk_snap.agents import hook
from spk_snap.agents.notices import Notices
from spk_snap.cli.context import Context
from spk_snap.cli.terminal import out


def run(context: Context) -> int:
    """Take a snapshot if anything changed, quietly. For an agent's hooks."""
    fields = hook.fields_of(hook.drain_input())
    if answer := hook.answer(fields):
        out(answer)
    folder, notices = context.enter(), Notices()
    for root in hook.projects(fields, None if folder == "." else folder):
        hook.save(root, notices)
    # Held back until now, so that a failure is the only line.
    for text in notices.take():
        context.reporter.notice(text)
    return 0
