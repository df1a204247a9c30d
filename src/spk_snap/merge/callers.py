"""Warnings for a script that defines a function twice, or has lost one that is still called.

The audit refuses a merge that does this. These are for what upstream or the user chose to do.
"""

import posixpath
from collections import Counter
from collections.abc import Iterator, Mapping

from spk_snap.audit.calls import Script, calls_in, functions_in, sourced_by
from spk_snap.audit.normal.code import function_name
from spk_snap.core.reporter import some
from spk_snap.core.store.nodes import Node
from spk_snap.core.store.trees import TreeView
from spk_snap.core.text.lines import decode, lines_of
from spk_snap.core.worktree.coverage import shown
from spk_snap.merge.apply import Merger, is_readable
from spk_snap.merge.content import is_script


def broken_calls(view: TreeView, earlier: Mapping[str, list[Node]]) -> list[str]:
    """`earlier` has other versions of the files in `view`, by the tree's paths."""
    return [text for path in filter(is_script, earlier) for text in _warnings(view, path, earlier[path])]


def _warnings(view: TreeView, path: str, versions: list[Node]) -> Iterator[str]:
    def lines(node: Node | None) -> list[str]:
        return lines_of(Merger(view.objects).read(node)) if node and is_readable(node) else []

    def defined(node: Node | None) -> Counter[str]:
        """An indented definition is local to a function, or is part of an embedded program."""
        return Counter(name for line in lines(node) if line[:1].strip() and (name := function_name(line)))

    now, *before = map(defined, (view.get(path), *versions))
    if twice := [name for name in now if now[name] > max(1, *(each[name] for each in before))]:
        yield f"{shown(path)} defines {some(twice, 3)} twice, and only the last one counts"
    if not (gone := {name for each in before for name in each} - now.keys()):
        return
    folder, own_name = posixpath.split(path)
    beside = {
        name: Script((), (), lines(node))
        for raw, node in sorted(view.entries(folder).items())
        if (name := decode(raw)).endswith(posixpath.splitext(own_name)[1])
    }
    calls = {}
    for name, script in beside.items():
        sourced = sourced_by(name, beside)
        missing = gone - functions_in(line for each in sourced for line in beside[each].result)
        if own_name in sourced and (called := calls_in(script.result, missing)):
            calls[name] = called
    if calls:
        functions = some(sorted(set().union(*calls.values())), 3)
        yield f"{some(list(calls), 3)} may fail: {shown(path)} no longer defines {functions}"
