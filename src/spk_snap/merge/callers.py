"""The functions that a script now defines twice, or has lost while it or one beside it still calls them."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping

from spk_snap.core.reporter import some
from spk_snap.core.store import nodes
from spk_snap.core.store.nodes import Node, ObjectStore
from spk_snap.core.store.trees import TreeView
from spk_snap.core.text.lines import decode
from spk_snap.core.worktree.coverage import shown
from spk_snap.merge.bases.evidence import MAX_TEXT
from spk_snap.merge.content import DEFINITION, is_script

_COMMENT = re.compile(r"^[ \t]*#.*", re.MULTILINE)
#: Not a variable, nor the name that one is given.
_WORD = re.compile(r"(?<![\w${-])[\w-]++(?!=)")


def broken_calls(objects: ObjectStore, view: TreeView, earlier: Mapping[str, list[Node]]) -> list[str]:
    """Warnings for the scripts in `view` that double a function of their `earlier` versions, or lack one."""
    scripts = (path for path in earlier if is_script(path, b""))
    return [text for path in scripts for text in _warnings(objects, view, path, earlier[path])]


def _warnings(objects: ObjectStore, view: TreeView, path: str, versions: list[Node]) -> Iterator[str]:
    def code(node: Node | None) -> str:
        data = nodes.read(objects, node) if node and node.is_file and node.size <= MAX_TEXT else b""
        return _COMMENT.sub("", decode(data))

    now, *before = (Counter(DEFINITION.findall(code(node))) for node in (view.get(path), *versions))
    if twice := [name for name in now if now[name] > max(1, *(each[name] for each in before))]:
        yield f"{shown(path)} defines {some(twice, 3)} twice, and only the last one counts"
    gone = {name for each in before for name in each} - now.keys()
    folder, _, own_name = path.rpartition("/")
    stem, _, kind = own_name.rpartition(".")
    beside = {
        name: code(node)
        for raw, node in sorted(view.entries(folder).items())
        if gone and (name := decode(raw)).endswith(f".{kind}")
    }
    calls = {}
    for name, text in beside.items():
        words = set(_WORD.findall(text))
        # A script has its own functions, and those of the scripts that it names.
        at_hand = (
            other for each, other in beside.items() if each == name or each.rpartition(".")[0] in words
        )
        called = gone & words - {function for other in at_hand for function in DEFINITION.findall(other)}
        if called and (name == own_name or stem in words):
            calls[name] = called
    if calls:
        functions = some(sorted(set().union(*calls.values())), 3)
        yield f"{some(list(calls), 3)} may fail: {shown(path)} no longer defines {functions}"
