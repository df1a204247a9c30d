"""A folder's entries as objects: one map, or for a huge folder several, so that one change stores little."""

from collections.abc import Iterator

import msgspec
from xxhash import xxh3_64_intdigest, xxh3_128_digest

from spk_snap.core.errors import DamagedError, RefusedError
from spk_snap.core.hints import Hint
from spk_snap.core.store.nodes import Node, ObjectStore

Tree = dict[bytes, Node]

MAX_ENTRIES = 1_000_000
#: This is high, because a release that does not know split trees refuses a store that has one.
SPLIT_ABOVE = 5000
#: Starts a split tree. No MessagePack value starts with its first byte.
SPLIT_MARK = b"\xc1parts"
CRAFTED = Hint("If this store came from someone else, delete that snapshot. Otherwise run: ", ["verify"])
_USUAL_PART = 256
_ID_SIZE = 16

encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(Tree).decode
EMPTY_ID = xxh3_128_digest(encode({}))


def put(objects: ObjectStore, ordered: Tree) -> bytes:
    """`ordered` is sorted by name. Names alone say where a part ends, so the other parts stay the same."""
    if len(ordered) <= SPLIT_ABOVE:
        return objects.put(encode(ordered), structure=True) if ordered else EMPTY_ID
    if len(ordered) > MAX_ENTRIES:
        raise RefusedError("a folder has too many entries to store", "Exclude it in .spk-snap.toml.")
    entries = list(ordered.items())
    ends = [at for at, name in enumerate(ordered, 1) if not xxh3_64_intdigest(name) % _USUAL_PART]
    spans = zip([0, *ends], [*ends, len(entries)], strict=True)
    ids = [objects.put(encode(dict(entries[a:b])), structure=True) for a, b in spans if a < b]
    return objects.put(b"".join([SPLIT_MARK, *ids]), structure=True)


def get(objects: ObjectStore, tree_id: bytes) -> Tree:
    found = parts(objects, tree_id)
    tree = next(found)[1]
    for _, part in found:
        size = len(tree)
        tree |= part
        if len(tree) < size + len(part):
            raise DamagedError("a stored folder has an entry twice", CRAFTED)
    return tree


def parts(objects: ObjectStore, tree_id: bytes) -> Iterator[tuple[bytes, Tree]]:
    """The id and entries of each map that makes up a tree."""
    data = encode({}) if tree_id == EMPTY_ID else objects.get(tree_id)
    if not data.startswith(SPLIT_MARK):
        yield tree_id, _decoded(data)
        return
    total = 0
    for at in range(len(SPLIT_MARK), len(data), _ID_SIZE):
        part_id = data[at : at + _ID_SIZE]
        part = _decoded(objects.get(part_id))
        total += len(part)
        if not part or total > MAX_ENTRIES:
            raise DamagedError("a stored folder has an empty part, or too many entries", CRAFTED)
        yield part_id, part
    if total <= SPLIT_ABOVE:
        raise DamagedError("a stored folder is in parts, though it is small", CRAFTED)


def _decoded(data: bytes) -> Tree:
    try:
        if data[:1] == b"\xdf" and int.from_bytes(data[1:5]) > MAX_ENTRIES:
            raise msgspec.DecodeError("too many entries")
        return _decode(data)
    except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
        raise DamagedError(f"a stored folder cannot be read: {error}", CRAFTED) from error
