"""The functions that have gone from a script, while it or a script beside it still calls them."""

import re
from collections.abc import Mapping

from spk_snap.bases.evidence import MAX_TEXT
from spk_snap.merge.formats import is_script
from spk_snap.reporter import some
from spk_snap.store import nodes
from spk_snap.store.nodes import Node, ObjectStore
from spk_snap.store.trees import TreeView
from spk_snap.text.lines import decode
from spk_snap.worktree.coverage import shown

_DEFINITION = re.compile(r"^(?:function +|def +|(?=[\w-]+ *\(\)))([\w-]+)", re.MULTILINE)
_COMMENT = re.compile(r"^[ \t]*#.*", re.MULTILINE)
#: Not a variable, nor the name that one is given.
_WORD = re.compile(r"(?<![\w${-])[\w-]++(?!=)")


def broken_calls(objects: ObjectStore, view: TreeView, earlier: Mapping[str, list[Node]]) -> list[str]:
    """A warning for each script in `view` that lacks a function of its `earlier` versions which is called."""
    scripts = (path for path in earlier if is_script(path, b""))
    return [text for path in scripts if (text := _warning(objects, view, path, earlier[path]))]


def _warning(objects: ObjectStore, view: TreeView, path: str, versions: list[Node]) -> str | None:
    def code(node: Node | None) -> str:
        data = nodes.read(objects, node) if node and node.is_file and node.size <= MAX_TEXT else b""
        return _COMMENT.sub("", decode(data))

    gone = {name for node in versions for name in _DEFINITION.findall(code(node))}
    gone -= set(_DEFINITION.findall(code(view.get(path))))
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
        called = gone & words - {function for other in at_hand for function in _DEFINITION.findall(other)}
        if called and (name == own_name or stem in words):
            calls[name] = called
    if not calls:
        return None
    functions = some(sorted(set().union(*calls.values())), 3)
    return f"{some(list(calls), 3)} may fail: {shown(path)} no longer defines {functions}"
