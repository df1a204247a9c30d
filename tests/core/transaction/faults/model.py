"""What spk-snap should do to a small project, in plain dictionaries. It shares no code with the product.

Files are a dict from path to `(mode, content)`, as `support.sandbox.picture` gives them.
"""

import stat
from dataclasses import dataclass, field
from typing import NamedTuple

from hypothesis import strategies as st

KEPT = ".specify/memory/"
FOLDER = (stat.S_IFDIR | 0o755, None)
START = {".specify": FOLDER, ".specify/memory": FOLDER, "specs": FOLDER}


class Edit(NamedTuple):
    path: str
    #: None removes the path.
    entry: tuple | None

    def applied_to(self, files):
        files = {path: entry for path, entry in files.items() if not f"{path}/".startswith(f"{self.path}/")}
        if self.entry:
            files |= {self.path.rpartition("/")[0]: FOLDER, self.path: self.entry}
        return files

    def script(self, files):
        """The same, for a shell. A file that stays a file is written in place, as installers do."""
        folder, old = self.path.rpartition("/")[0], files.get(self.path)
        if self.entry is None:
            return f"rm -rf {self.path}" if old else ":"
        mode, content = self.entry
        lines = [] if files.get(folder) == FOLDER else [f"rm -f {folder}", f"mkdir -m 755 {folder}"]
        if old and not (stat.S_ISREG(old[0]) and stat.S_ISREG(mode)):
            lines.append(f"rm -rf {self.path}")
        if stat.S_ISLNK(mode):
            lines.append(f"ln -s {content} {self.path}")
        elif stat.S_ISDIR(mode):
            lines.append(f"mkdir -m 755 {self.path}")
        else:
            lines += [f"printf '{content.decode()}' > {self.path}", f"chmod {mode & 0o777:o} {self.path}"]
        return "; ".join(lines)


def edited(files, edits):
    """The files after these edits, and a script that makes them."""
    lines = ["set -e"]
    for edit in edits:
        lines.append(edit.script(files))
        files = edit.applied_to(files)
    return files, "; ".join(lines)


def with_policies(before, raw):
    """`specs/` is tracked, and what the memory held is kept."""
    return raw | {path: entry for path, entry in before.items() if path.startswith(KEPT)}


# Few contents, all but one of one size: objects are shared, and a stat cannot tell versions apart by size.
_file = st.tuples(
    st.sampled_from([stat.S_IFREG | mode for mode in (0o644, 0o755, 0o600)]),
    st.sampled_from([b"AAAA", b"BBBB", b"CCCC", b"DDDD", b""]),
)
_anything = _file | st.sampled_from([None, FOLDER, (stat.S_IFLNK | 0o777, "nowhere")])
edits = st.lists(
    st.builds(Edit, st.sampled_from([f"{KEPT}a.md", f"{KEPT}b.md"]), _file | st.none())
    | st.builds(Edit, st.sampled_from(["specs/a", "specs/a/x", "specs/a/y", "specs/b"]), _anything),
    min_size=1,
    max_size=4,
)


class Snapshot(NamedTuple):
    before: dict
    after: dict
    #: What `undo` goes back to.
    replaced: dict


@dataclass
class Model:
    files: dict = field(default_factory=START.copy)
    #: By id, oldest first.
    snapshots: dict = field(default_factory=dict)

    def newest_change(self):
        return next((each for each in reversed(self.snapshots.values()) if each.replaced != each.after), None)
