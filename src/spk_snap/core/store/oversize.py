"""Telling a tree that is large from one that only unfolds to be: a few objects can name a million paths."""

from contextlib import suppress

from spk_snap.core.errors import DamagedError
from spk_snap.core.reporter import count, human_size
from spk_snap.core.store import listings, trees
from spk_snap.core.store.nodes import Node
from spk_snap.core.store.objects import Objects

_LARGE_COUNT = 2000
_LARGE_SIZE = 256 << 20
#: One part in this many of each limit may come from repetition.
_REPEATED_SHARE = 20
_MAX_RATIO = 100
#: Each time a folder's path is this long, its entries weigh once more.
_LONG_PATH = 200


def is_large(tree: Node) -> bool:
    """Any other tree is harmless whatever its shape, and is not looked into."""
    return tree.files + tree.folders >= _LARGE_COUNT or tree.size > _LARGE_SIZE


def excess(objects: Objects, tree: Node, max_files: int, max_bytes: int) -> str | None:
    """Why a stranger's tree is not safe to walk or write out, if it is not."""
    if not is_large(tree):
        return None
    files = max(max_files, 10_000)
    unfolded = max(max_bytes // _REPEATED_SHARE, _MAX_RATIO * objects.stored.layout.size())
    if max(tree.files, tree.folders) > files or tree.size > max(max_bytes, _LARGE_SIZE):
        why = "more than this project allows"
    elif tree.size > max(unfolded, _LARGE_SIZE):
        why = "far more than the store's size can account for"
    elif _unfolds_too_far(objects, tree, max(files // _REPEATED_SHARE, 10_000)):
        why = "many of them in repeated folders or under very long paths"
    else:
        return None
    return f"{count(tree.files, 'file')} in {count(tree.folders, 'folder')}, {human_size(tree.size)}, {why}"


def _unfolds_too_far(objects: Objects, root: Node, allowance: int) -> bool:
    """Whether more than `allowance` entries come from repeating a folder, or from long paths.

    Folders that hold only files are judged by their totals, so a real tree costs few reads.
    """
    seen: set[bytes] = set()
    waiting = [("", root)]
    while waiting:
        path, node = waiting.pop()
        entries = node.files
        if node.folders:
            try:
                tree = trees.load(objects, node, path)
            except DamagedError:
                continue  # The damage is reported to whoever reads this folder.
            entries = len(tree)
            waiting += [(trees.join(path, name), each) for name, each in tree.items() if each.is_folder]
        allowance -= entries * (len(path) // _LONG_PATH)
        if node.ref in seen:
            allowance -= entries
        if entries > listings.SPLIT_ABOVE and node.ref not in seen:
            with suppress(DamagedError):  # Different trees may be made of the same parts.
                for part_id, part in listings.parts(objects, node.ref):
                    if part_id in seen:
                        allowance -= len(part)
                    seen.add(part_id)
        if allowance < 0:
            return True
        seen.add(node.ref)
    return False
