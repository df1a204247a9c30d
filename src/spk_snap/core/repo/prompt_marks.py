"""Which snapshots stand for a prompt although the hook did not take them.

The hook stores no state twice. Without these marks, `@prompt` would reach back past an upgrade that came just
before the prompt, and take that back too.
"""

import os
from contextlib import suppress

from spk_snap.core.store.store import Store
from spk_snap.core.system import fs
from spk_snap.core.system.reading import read_file

_MOST = 1000


def _place(store: Store) -> str:
    return os.path.join(store.layout.runtime, "prompts")


def marked(store: Store) -> list[str]:
    try:
        return read_file(_place(store), 1 << 20).decode(errors="replace").split()
    except OSError:
        return []


def mark(store: Store, ulid: str) -> None:
    if ulid not in (ulids := marked(store)):
        with suppress(OSError):
            fs.write_file(_place(store), "\n".join([*ulids[-_MOST:], ulid]).encode(), durable=False)
