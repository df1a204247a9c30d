"""`commit`."""

from spk_snap.cli.context import Context, emit
from spk_snap.cli.parameters import ACCEPT, JSON, YES
from spk_snap.cli.prompts import with_consent
from spk_snap.cli.summary import summarize


def run(context: Context, *, accept: bool = ACCEPT, yes: bool = YES, as_json: bool = JSON) -> int:
    """End the open transaction, and merge your edits into what was written. This is no git commit."""
    project = context.project
    report = with_consent(lambda agreed: project.commit(accept=accept, force=yes or bool(agreed)), as_json)
    if report is None:
        return 1
    emit(report, as_json, summarize)
    return 0
