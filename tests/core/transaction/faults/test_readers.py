"""Readers take no lock. Whenever a writer's steps fall among theirs, they must still tell the truth."""

import os
from itertools import count

import pytest
from core.transaction.faults.scenarios import SCENARIOS, littered
from support.sandbox import M

READERS = {
    "list": lambda api: "first" in [each.name for each in api.snapshots()],
    "show": lambda api: api.read("first", M) == b"Weeks of work.\n",
    "log": lambda api: len(api.log(M)) >= 1,
    "diff": lambda api: M in [each.path for each in api.diff("first").files],
    "diff-last": lambda api: all(each.path != M for each in api.diff().files),
    "status": lambda api: api.status().transaction is None,
    "verify": lambda api: api.verify().ok,
    "gc-dry-run": lambda api: not api.gc(dry_run=True).applied,
}


@pytest.mark.parametrize("name", ["wrap-merge", "wrap-remove", "gc"])
def test_reading_at_each_step_of_a_writer(open_lab, name):
    lab, scenario = open_lab("linked"), SCENARIOS[name]
    scenario.prepare(lab.box)
    first = lab.box.api.read("first", M)

    def read(step):
        if step.primitive in ("sync", "unlink"):  # Between them, these follow each change of a name.
            api = lab.box.api
            assert api.read("first", M) == first, step
            assert "first" in [each.name for each in api.snapshots()], step
            assert (found := api.verify()).ok, (step, found)
            lab.counts["reads during a write"] += 1

    with lab.steps.watched(read):
        scenario.act(lab.box)
    assert lab.counts


@pytest.mark.parametrize("reader", READERS)
def test_a_delete_and_gc_before_each_look_that_a_reader_takes(open_lab, monkeypatch, reader):
    lab = open_lab("linked")
    littered(lab.box)
    start, looks_left = lab.disk.image(), -1

    def interrupting(real):
        def look(path, *arguments, **options):
            nonlocal looks_left
            if isinstance(path, str) and ("/packs" in path or "/records" in path):
                looks_left -= 1
                if looks_left == 0:
                    lab.box.api.delete("last")
                    assert lab.box.api.gc().freed
            return real(path, *arguments, **options)

        return look

    for name in ("open", "listdir", "stat", "lstat"):
        monkeypatch.setattr(os, name, interrupting(getattr(os, name)))
    for number in count(1):
        lab.disk.load(start, follow=False)
        looks_left = number
        assert READERS[reader](lab.box.api), f"at look {number}"
        if looks_left > 0:
            break
        lab.counts["writes during a read"] += 1
    looks_left = -1
    assert lab.counts
