"""`wrap`: running the user's command in a transaction."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from msgspec import Struct
from msgspec.structs import replace

from spk_snap.api.nested import enclosing_project, is_any_project, mention_projects_below
from spk_snap.api.roots import as_root, is_project
from spk_snap.api.upgrade.briefing import refuse_if_objectionable
from spk_snap.api.workspace_kinds import workspace_at
from spk_snap.core.describe import GIT_COMMIT, git_commit_in_words
from spk_snap.core.errors import RefusedError, SpkSnapError, UsageError
from spk_snap.core.hints import Hint
from spk_snap.core.opening import opened
from spk_snap.core.programs import Failure, Programs
from spk_snap.core.reporter import Reporter, command_line, some
from spk_snap.core.results import Policy, Run
from spk_snap.core.retention import remove_store
from spk_snap.core.scope import current_cover, extra_rules
from spk_snap.core.selection import Paths, several
from spk_snap.core.system import fs
from spk_snap.core.system.places import home_folder
from spk_snap.core.system.programs import ask, find_program
from spk_snap.core.system.reading import names_in
from spk_snap.core.system.signals import HeldSignals
from spk_snap.core.transaction import Reviewer, Transaction
from spk_snap.core.workspace import Workspace
from spk_snap.kits.speckit.command import recognise
from spk_snap.kits.targets import Reach, home_places, reach_of


class Options(Struct, frozen=True, kw_only=True):
    message: str
    keep: Paths
    track: Paths
    accept: bool
    strict: bool
    review: Reviewer | None
    check: str | None
    timeout: float | None
    verbatim: bool
    deliver_signal: bool


def wrap(workspace: Workspace, start: str, command: Sequence[str], options: Options) -> Run:
    """`start` is the folder that the command runs in."""
    _check_usage(command, options)
    cwd = None if _is_current_folder(start) else start
    reach, first_root, reporter = reach_of(command, start), workspace.root, workspace.reporter
    root = _root_for(reach, first_root)
    workspace = workspace_at(root, reporter)
    if other_root := None if root in (first_root, start) else root:
        reporter.notice(f"protecting {other_root}, which {reach.variable or 'the command'} names")
    is_home = root == home_folder()
    was_project = is_home or is_project(root)
    more = extra_rules(root, _from(first_root, options.keep), _from(first_root, options.track))
    with workspace:  # A locked project is refused before anything is asked of the command's program.
        workspace.load()
        if workspace.journal is None:
            workspace.check_allowed(to_install=True)
        find_program(command[0], cwd)
    if not options.verbatim:
        command = _with_current_flags(command, reach, reporter)
    if reach.kit and not is_home and (places := home_places(reach, root)):
        _save_home(root, reach.kit.title, places, reporter)
    if not was_project and not is_any_project(root):
        if reach.folder is None:
            mention_projects_below(root, reporter, "wrap", "--", "COMMAND")
        elif reach.is_root and not reach.variable and not os.path.exists(reach.folder):
            return _run_unprotected(command, cwd, options, reporter)
    with opened(workspace, "install", command_line(["spk-snap", "wrap", "--", *command])):
        transaction, warnings = _run_protected(workspace, command, reach, cwd, more, options)
        report, failure = transaction.report(), transaction.failure
        if not was_project and not more and _saved_nothing_needed(transaction):
            remove_store(workspace)
    run = Run(exit_code=0, committed=True, report=report, warnings=warnings, other_root=other_root)
    if failure:
        return replace(run, exit_code=failure.exit_code, committed=False, signal=failure.signal, warnings=[])
    return run


def _run_protected(
    workspace: Workspace,
    command: Sequence[str],
    reach: Reach,
    cwd: str | None,
    more: dict[str, Policy],
    options: Options,
) -> tuple[Transaction, list[str]]:
    """Returns the ended transaction, and the warnings of its merge."""
    invocation, upgrade, warnings = recognise(reach.words), None, list[str]()
    if invocation and invocation.is_upgrade and not (options.verbatim or options.accept):
        from spk_snap.api.upgrade.work import WrappedUpgrade

        upgrade = WrappedUpgrade(workspace, invocation.launcher)
        more = upgrade.earliest_files | more
    cover = current_cover(workspace, command=command, more=more)
    transaction = Transaction.start(
        workspace, "transaction", cover, command=list(command), message=options.message
    )
    running = transaction.running(
        deliver_signal=options.deliver_signal, may_be_empty=bool(recognise(command))
    )
    with transaction, running as programs:
        if invocation and invocation.init_target() and not invocation.has("--force"):
            _hide_lone_store(transaction)
        with _noting_outcome(transaction, reach):
            programs.execute(command, cwd=cwd, timeout=options.timeout)
        if upgrade:
            upgrade.finish(programs)
        account = transaction.reconcile(reach.words, accept=options.accept).account
        warnings = account.warnings
        if options.strict:
            refuse_if_objectionable(account)
        transaction.examine(programs, options.check, options.review, cwd)
    return transaction, warnings


def _save_home(root: str, kit: str, places: list[str], reporter: Reporter) -> None:
    """The transaction does not reach the home folder, so what the home project protects is saved first."""
    from spk_snap.api.checkpoint import checkpoint
    from spk_snap.api.hook import home_to_save

    warning = f"{kit} may also write to {some(places)}. That is neither rolled back nor merged"
    try:
        if home := home_to_save([root]):
            saved = checkpoint(workspace_at(home), None, f"before {kit} ran in {root}", (), None)
            way_back = ["--home", "restore", saved.short_id]
            warning += Hint("\nYour agents' folders are saved. To get them back: ", way_back)
    except SpkSnapError as error:
        warning += f"\nYour agents' folders were not saved: {error.message}"
    reporter.notice(warning)


def _from(root: str, paths: Paths) -> list[str]:
    return [os.path.join(root, path) for path in several(paths)]


def _check_usage(command: Sequence[str], options: Options) -> None:
    if isinstance(command, str) or not command or any("\0" in word for word in command):
        raise UsageError(
            "there is no command to run",
            Hint("Give a list of words: ", ["wrap", "--", "COMMAND"], " [ARGUMENT]..."),
        )
    if options.timeout is not None and not options.timeout > 0:
        raise UsageError("the timeout must be more than 0 seconds", "For example: --timeout 60")


def _with_current_flags(command: Sequence[str], reach: Reach, reporter: Reporter) -> Sequence[str]:
    invocation = recognise(reach.words)
    rewritten = invocation.with_integration_for_ai() if invocation else None
    if not rewritten:
        return command
    reporter.notice("this specify no longer takes --ai, so it gets --integration (--verbatim turns this off)")
    return [*command[: len(command) - len(reach.words)], *rewritten]


def _root_for(reach: Reach, root: str) -> str:
    """The project that the command will write, when it is started in the project at `root`."""
    folder = reach.folder
    if folder is None or folder == root or not os.path.isdir(folder):
        return root
    if reach.variable and enclosing_project(root):
        raise RefusedError(
            f"{reach.variable} names {folder}, so the command may write to that project or to this one",
            Hint(f"Unset {reach.variable}. For that project: ", ["-C", folder, "wrap", "--", "COMMAND"]),
        )
    enclosing = None if reach.is_root else enclosing_project(folder)
    return enclosing or as_root(folder, chosen=False)


@contextmanager
def _noting_outcome(transaction: Transaction, reach: Reach) -> Iterator[None]:
    """Record the command's exit code, and the git commit that some installers make."""

    def head() -> str:
        if not (reach.kit and reach.kit.commits):
            return ""
        found = ask(["git", "rev-parse", "--short", "HEAD"], cwd=transaction.workspace.root)
        return (found or b"").decode().strip()

    before = head()
    try:
        yield
    except Failure as failure:
        transaction.update(exit_code=failure.exit_code)
        if (after := head()) != before:
            transaction.workspace.reporter.notice(git_commit_in_words(after))
        raise
    made = {GIT_COMMIT: after} if (after := head()) != before else {}
    transaction.update(exit_code=0, metadata=transaction.record.metadata | made)


def _saved_nothing_needed(transaction: Transaction) -> bool:
    """Whether the store holds this one snapshot, in which no file ever differed from what is there now."""
    workspace, record = transaction.workspace, transaction.record
    alone = workspace.journal is None and workspace.store.layout.ids("records") == [record.id]
    return alone and len({state.tree for _, state in record.states()}) == 1


def _run_unprotected(command: Sequence[str], cwd: str | None, options: Options, reporter: Reporter) -> Run:
    """A store here would make the folder above the new project look like a project itself."""
    reporter.notice("this makes a new project, so there is nothing to protect yet")
    try:
        with HeldSignals(deliver=options.deliver_signal) as signals:
            Programs(signals).execute(command, cwd=cwd, timeout=options.timeout)
    except Failure as failure:
        return Run(exit_code=failure.exit_code, committed=False, signal=failure.signal)
    return Run(exit_code=0, committed=False)


def _is_current_folder(folder: str) -> bool:
    try:
        return os.getcwd() == folder
    except OSError:
        return False


def _hide_lone_store(transaction: Transaction) -> None:
    """An unforced `specify init` asks before it writes into a folder that is not empty.

    When only our store is there, it is removed, and the spare holds it meanwhile.
    """
    workspace = transaction.workspace
    parent, name = os.path.split(workspace.store_path)
    alone = names_in(workspace.root) == [".specify"] and parent == os.path.join(workspace.root, ".specify")
    if workspace.store.spare and alone and names_in(parent) == [name]:
        transaction.store_hidden = True
        workspace.store.objects.close()
        fs.remove_tree(parent)
