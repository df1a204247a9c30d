"""Inputs that benchmarks/fuzz found faults with, cut down, and their near kin."""

import msgspec
import pytest
from support.sandbox import CONSTITUTION, M
from xxhash import xxh3_64_digest

from spk_snap import ConfigError
from spk_snap.core.worktree import statcache


@pytest.mark.parametrize(
    "text",
    [
        'keep = ["' + "\\" * 200,
        'keep = ["' + '\\"x' * 100_000,
        'exclude = ["x/[a-+]"]',
        "[limits]\nmax_files = " + "9" * 5000,
    ],
    ids=["open string of backslashes", "open string of quotes", "backward range", "endless number"],
)
def test_a_malformed_config_is_an_error_with_a_hint(box, text):
    box.write(".spk-snap.toml", text)
    with pytest.raises(ConfigError) as error:
        box.api.checkpoint()
    assert error.value.hint


@pytest.mark.parametrize("field", ["subfolders", "links", "specials"])
def test_a_stat_cache_that_names_an_entry_which_it_does_not_list_is_ignored(box, monkeypatch, field):
    monkeypatch.setattr(statcache, "SETTLE_NANOSECONDS", -(10**10))
    box.api.checkpoint("first")
    place = box.store / "derived/stats"
    saved = msgspec.msgpack.decode(place.read_bytes()[8:], type=statcache._Saved)
    folder = saved.folders[b".specify/memory"]
    setattr(folder, field, {b"a\0": folder.node} if field == "subfolders" else [b"a\0"])
    body = msgspec.msgpack.encode(saved)
    place.write_bytes(xxh3_64_digest(body) + body)
    box.api.checkpoint("second")
    assert box.api.read("second", M).decode() == CONSTITUTION and "\0" not in box.notices
