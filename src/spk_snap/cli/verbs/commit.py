"""`commit`."""

import os
from functools import partial

from spk_snap.cli.context import Context, emit
from spk_snap.cli.parameters import ACCEPT, JSON, YES
from spk_snap.cli.prompts import confirm_plan
from spk_snap.cli.summary import root_for_hints, summarize
from spk_snap.core.results import ConsentError


def run(context: Context, *, accept: bool = ACCEPT, yes: bool = YES, as_json: bool = JSON) -> int:
    """End what begin opened, treating what was written as an installer's work. This makes no git commit."""
    project = context.project
    try:
        report = project.commit(accept=accept, force=yes)
    except ConsentError as needed:
        if not confirm_plan(needed, as_json):
            return 1
        report = project.commit(accept=accept, force=True)
    emit(report, as_json, partial(summarize, root=root_for_hints(context, os.fspath(project))))
    return 0
