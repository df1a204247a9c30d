"""Records and journals whose fields are each valid, in combinations that we never write."""

from contextlib import suppress
from itertools import product
from typing import get_args

import pytest
from core.store.forge import Forge
from support.sandbox import CONSTITUTION, M

from spk_snap import SpkSnapError
from spk_snap.core.results import Kind
from spk_snap.core.store.ids import new_id
from spk_snap.core.store.records import State


def shapes(forge):
    state = State(forge.specs({"x": forge.file()}))
    for raw, after, outcome in product((None, state), (None, state), ("committed", "rolled-back")):
        ulid = new_id()
        yield {"id": ulid, "raw": raw, "after": after, "outcome": outcome, "target": ulid, "name": None}


def attempt(*actions):
    for action in actions:
        with suppress(SpkSnapError):
            action()


@pytest.mark.parametrize("kind", [*get_args(Kind), "ledger"])
def test_no_record_makes_a_command_fail_without_a_message(box, kind):
    forge, api = Forge(box), box.api
    for shape in shapes(forge):
        ulid = forge.plant(forge.specs({"y": forge.file()}), kind=kind, **shape).id
        attempt(api.snapshots, api.status, api.report, api.patch, api.diff, api.edits, api.autosave)
        attempt(lambda: api.rollback(dry_run=True), lambda: api.undo(dry_run=True), lambda: api.log("specs"))
        attempt(lambda ulid=ulid: api.rollback(ulid, force=True), lambda ulid=ulid: api.delete(ulid))
    assert api.verify().ok and box.read(M) == CONSTITUTION


@pytest.mark.parametrize("kind", ["transaction", "checkpoint", "restore"])
@pytest.mark.parametrize("fields", [{}, {"owned": False}, {"phase": "applying"}], ids=str)
def test_every_journal_can_be_ended(box, kind, fields):
    forge, api = Forge(box), box.api
    for shape, choice in zip(shapes(forge), ["accept", "rollback", "rollback", "accept"] * 2, strict=True):
        record = forge.record(forge.specs({"y": forge.file()}), kind=kind, **shape)
        forge.plant_journal(record, source=record.before.tree, **fields)
        attempt(api.status, lambda choice=choice: api.recover(choice), lambda: api.recover("accept"))
        assert api.status().transaction is None
    assert api.verify().ok and box.read(M) == CONSTITUTION
