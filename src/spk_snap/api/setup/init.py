"""`init`: the config, the notes, the agents' set-up and a first checkpoint. It only ever adds."""

from msgspec.structs import replace

from spk_snap.api.checkpoint import checkpoint
from spk_snap.api.nested import mention_projects_below
from spk_snap.api.setup.extension import with_bases
from spk_snap.api.setup.hooks import with_todays_command
from spk_snap.api.setup.work import Work
from spk_snap.api.status import status
from spk_snap.audit.additions import fault_in_adding
from spk_snap.core import describe
from spk_snap.core.errors import SpkSnapError
from spk_snap.core.opening import opened
from spk_snap.core.programs import Failure
from spk_snap.core.results import Setup, SetupStep, Snapshot
from spk_snap.core.store import nodes, trees
from spk_snap.core.store.nodes import Node
from spk_snap.core.system.programs import have_program
from spk_snap.core.transaction import Transaction
from spk_snap.core.workspace import Workspace
from spk_snap.core.worktree.coverage import shown
from spk_snap.kits.kit import is_bookkeeping
from spk_snap.merge.apply import unverified
from spk_snap.merge.bases.evidence import MAX_TEXT
from spk_snap.merge.content import format_of

FIRST_CHECKPOINT = "initial"


def init(workspace: Workspace, *, agents: bool, hooks: bool) -> Setup:
    command = ["spk-snap", "init", *(["--agents"] if agents else []), *(["--hooks"] if hooks else [])]
    reporter = workspace.reporter
    mention_projects_below(workspace.root, reporter, *command[1:])
    with opened(workspace):
        read_only, blocked = workspace.why_read_only(), None
        if read_only:
            blocked = f"the project is read-only ({read_only})"
        elif lock := workspace.locked_by():  # It is against changes to files. Snapshots stay welcome.
            blocked = f"the project is locked ({lock})"
        work = Work(workspace, blocked, agents=agents, hooks=hooks)
        have_first = any(entry.name == FIRST_CHECKPOINT for entry in workspace.history.entries())
    written = first = None
    if work.is_needed:
        with opened(workspace, "install", " ".join(command)):
            work = Work(workspace, None, agents=agents, hooks=hooks)
            written = _carry_out(workspace, work, command)
    step = SetupStep("checkpoint", "present", "", FIRST_CHECKPOINT)
    if not have_first and read_only:
        step = replace(step, outcome="skipped", detail=blocked or "")
    elif not have_first:
        first = checkpoint(workspace, FIRST_CHECKPOINT)
        step = replace(step, outcome="created")
    if (agents or hooks) and not blocked and not have_program("spk-snap"):
        reporter.notice("spk-snap is not on the PATH, where your agent will look for it")
    for warning in work.warnings:
        reporter.notice(warning)
    steps = [*work.steps, *(work.extension.steps() if work.extension else []), step]
    return Setup(steps=steps, transaction=written, checkpoint=first, status=status(workspace))


def _carry_out(workspace: Workspace, work: Work, command: list[str]) -> Snapshot:
    transaction = Transaction.start(workspace, "transaction", work.cover, command=command)
    with transaction, transaction.running() as programs:
        work.do(programs, workspace.reporter)
        raw = transaction.save_raw()
        _check_only_adds(workspace, transaction.before.tree, raw.tree)
        transaction.propose(with_bases(workspace, transaction.record, raw))
    if failure := transaction.failure:
        hint = "Mend that, or leave out --agents."
        raise SpkSnapError(f"init was rolled back: {' '.join(failure.reason.split())}", hint)
    return describe.snapshot(transaction.record)


def _check_only_adds(workspace: Workspace, before: Node, after: Node) -> None:
    objects = workspace.store.objects
    for step in trees.compare(objects, before, after):
        name, old, new = shown(step.path), step.old_file, step.new_file
        if old and old.is_file and old.size <= MAX_TEXT and not is_bookkeeping(name):
            now = nodes.read(objects, new) if new and new.is_file else b""
            was = with_todays_command(name, nodes.read(objects, old))
            if fault := fault_in_adding(format_of(name), was, now):
                raise Failure(f"in {name}, {unverified(name, fault).text}")
