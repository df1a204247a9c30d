"""A stand-in for the store, for scans and plans that must write nothing."""

from xxhash import xxh3_128_digest

from spk_snap.core.store.nodes import ObjectStore


class Preview:
    """Keeps new trees in memory. New file data is only hashed, unless `keep_data` is set."""

    def __init__(self, stored: ObjectStore) -> None:
        self.keep_data = False
        self._stored = stored
        self._new: dict[bytes, bytes] = {}

    def get(self, object_id: bytes) -> bytes:
        return self._new[object_id] if object_id in self._new else self._stored.get(object_id)

    def put(self, data: bytes, *, structure: bool = False) -> bytes:
        object_id = xxh3_128_digest(data)
        if structure or self.keep_data:
            self._new[object_id] = data
        return object_id
