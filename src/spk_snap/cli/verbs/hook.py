"""`hook`. It runs at every prompt, so it loads the store only for a project that needs it."""

from spk_snap.cli import hook
from spk_snap.cli.context import Context
from spk_snap.cli.terminal import escape, out
from spk_snap.core.reporter import Alert


def run(context: Context) -> int:
    """Take a snapshot if anything changed, quietly. For an agent's hooks."""
    fields = hook.fields_of(hook.drain_input())
    texts: list[str] = []
    try:
        folder = context.enter()
        for root in hook.projects(fields, None if folder == "." else folder):
            texts += hook.save(root)
    finally:
        alerts = [escape(text, keep="\n") for text in texts if isinstance(text, Alert)]
        if answer := hook.answer(fields, alerts):
            out(answer)
    # Held back until now, so that a failure is the only line.
    for text in texts:
        context.reporter.notice(text)
    return 0
