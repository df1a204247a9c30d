"""Writing the file that `spk_snap.kits.fingerprints` reads."""

from collections import defaultdict

import msgspec

from spk_snap.core.store.blocks import zstd
from spk_snap.core.text.diff import diff
from spk_snap.kits.fingerprints import Group, Packed, release_key
from spk_snap.kits.speckit.layouts import command_name

#: How many of the latest contents are tried as the one to describe a new content by.
LOOKED_BACK = 60


def unpack(table):
    """By path and lines, the versions that installed it."""
    return {
        key: {table.releases[at] for each in same for at in each.releases}
        for path in table.paths
        for key, same in _grouped(table.of_path(path), lambda each: (each.path, each.lines)).items()
    }


def _grouped(items, key):
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def pack(installs, releases):
    """`releases` may be in any order, but for development builds of one number."""
    releases = sorted(releases, key=release_key)
    index = {version: at for at, version in enumerate(releases)}
    entries = [
        (path, lines, sorted(map(index.get, versions))) for (path, lines), versions in installs.items()
    ]
    roles = _grouped(entries, lambda entry: command_name(entry[0]) or entry[0].rpartition("/")[2])
    numbers, groups, group_of_path = {}, [], {}
    for _, members in sorted(roles.items()):
        group = _group(sorted(members, key=lambda entry: (entry[2][0], entry[0], entry[1])), numbers)
        group_of_path |= dict.fromkeys(group.files, len(groups))
        groups.append(msgspec.Raw(msgspec.msgpack.encode(group)))
    lines = b"".join(each.line + each.gist for each in numbers)
    packed = Packed(
        releases, lines, groups, dict(sorted(group_of_path.items())), [each.form for each in numbers]
    )
    return zstd.compress(msgspec.msgpack.encode(packed), level=22)


def _group(members, numbers):
    contents, changes, known, runs = [], [], {}, defaultdict(list)
    for path, hashes, releases in members:
        lines = tuple(numbers.setdefault(each, len(numbers)) for each in hashes)
        if lines not in known:
            known[lines], have = len(contents), set(lines)
            near = [*range(len(contents))[-LOOKED_BACK:], *(run[0] for run in runs[path][-3:])]
            parent = min(near, key=lambda at: (len(have ^ contents[at][1]), -at), default=None)
            old = () if parent is None else contents[parent][0]
            changes.append([0 if parent is None else len(contents) - parent, *_changes(old, lines)])
            contents.append((lines, have))
        for at in releases:
            last = runs[path][-1] if runs[path] else None
            if last and last[0] == known[lines] and last[1] + last[2] + 1 == at:
                last[2] += 1
            else:
                runs[path].append([known[lines], at, 0])
    return Group(changes, {path: _relative(each) for path, each in sorted(runs.items())})


def _changes(old, new):
    done = 0
    for start, end, new_start, new_end in diff(old, new):
        yield from (start - done, end - start, new_end - new_start, *new[new_start:new_end])
        done = end


def _relative(runs):
    earlier = [0, *(content for content, _, _ in runs)]
    return [n for (content, *span), last in zip(runs, earlier, strict=False) for n in (content - last, *span)]
