"""A transaction round a block of Python."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from spk_snap.core.repo.scope import PathArg, extra_rules
from spk_snap.core.results import Block
from spk_snap.core.transaction.access import writing
from spk_snap.core.transaction.programs import Failure
from spk_snap.core.transaction.run import running, save_before
from spk_snap.core.transaction.transaction import Transaction
from spk_snap.core.workspace import Handle


@contextmanager
def block(
    handle: Handle, message: str, keep: Sequence[PathArg], track: Sequence[PathArg], *, policies: bool
) -> Iterator[Block]:
    more = extra_rules(handle.root, keep, track)
    raised: BaseException | None = None
    with writing(handle, f"a Python transaction {message}".strip(), "install") as workspace:
        transaction = Transaction.begin(
            workspace, save_before(workspace, message=message, more=more), owned=True
        )
        given = Block(transaction.record.id)
        try:
            with transaction.heartbeat.in_background():
                yield given
        except BaseException as error:
            raised = error  # Raised outside `writing`, which would reword an OSError.
        with running(workspace, transaction) as runner:
            if raised:
                raise Failure(f"the block raised {type(raised).__name__}")
            runner.merge(accept=not policies)
        given.report = runner.report
    if raised:
        raise raised
