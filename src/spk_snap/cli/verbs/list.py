"""`list`."""

import sys

from spk_snap.cli.context import Context, emit
from spk_snap.cli.parameters import JSON, SINCE, option
from spk_snap.cli.terminal import Part, is_terminal, out, table
from spk_snap.cli.words import clipped, local_time, outcome, title
from spk_snap.core.hints import Hint
from spk_snap.core.reporter import count, human_size
from spk_snap.core.results import Changed, Listing, Snapshot

#: The most that ID, OUTCOME and TIME take, with the gaps; and what FILES and SIZE add.
_FIXED, _NUMBERS = 43, 19
_WIDE = 110


def run(
    context: Context,
    *,
    limit: int = option("--limit", "N", "Show at most N.", type=int, least=1, default=50),
    path: str | None = option("--path", "DIR", "Only snapshots that hold this folder or file."),
    since: str | None = SINCE,
    as_json: bool = JSON,
) -> int:
    """List the snapshots, newest first, with what each one changed."""

    def show(listing: Listing) -> None:
        if not listing.total:
            if since:
                out(Hint("No snapshot is from that time. To see all: ", ["list"]))
                return
            if path:
                out(Hint(f"No snapshot holds {path}. To see what is protected: ", ["status"]))
                return
            out("No snapshots yet.")
            out(Hint("To make the first: ", ["checkpoint", "NAME"], ", or ", ["wrap", "--", "COMMAND"]))
            return
        _show_table(listing)
        shown = f"{len(listing.snapshots):,} of " if len(listing.snapshots) < listing.total else ""
        out(f"{shown}{count(listing.total, 'snapshot')}; the store takes {human_size(listing.store_size)}")

    emit(
        context.project.listing(limit=limit, path=path and context.saved_path(path), since=since),
        as_json,
        show,
    )
    return 0


def _show_table(listing: Listing) -> None:
    """On a terminal each row fits one line. A narrow one does without FILES and SIZE."""
    columns = _columns()
    is_wide = columns >= _WIDE
    room = max(columns - (_FIXED + _NUMBERS if is_wide else _FIXED), 22)
    titles = [clipped(title(s), min(max(room - 26, 15), 200)) for s in listing.snapshots]
    room -= max(map(len, ["NAME OR COMMAND", *titles]))
    heads = ("ID", "NAME OR COMMAND", "OUTCOME", "TIME", "FILES", "SIZE", "CHANGED")
    rows: list[list[Part]] = [[(head, "dim") for head in heads]]
    rows += [
        [
            (s.short_id, "bold"),
            name,
            outcome(s),
            local_time(s.time),
            f"{s.files:,}",
            human_size(s.size),
            _in_brief(s, listing.changed.get(s.id), room),
        ]
        for s, name in zip(listing.snapshots, titles, strict=True)
    ]
    table(rows if is_wide else [row[:4] + row[6:] for row in rows], right=(4, 5) if is_wide else ())


def _in_brief(snapshot: Snapshot, changed: Changed | None, room: int) -> str:
    if changed is None or not changed.count:
        return "" if changed is None else "nothing"
    names = [_short_name(path) for path in changed.paths[: 2 if changed.count == 2 else 1]]
    text = ", ".join(names) + (f" and {changed.count - 1:,} more" if changed.count > 2 else "")
    # Of the many files that an installer writes, the first says nothing.
    if (snapshot.command and changed.count > len(changed.paths)) or (len(text) > room and changed.count > 1):
        text = count(changed.count, "path" if changed.paths[0].endswith("/") else "file")
    return text if len(text) <= room else "..." + text[3 - room :]


def _short_name(path: str) -> str:
    """The last two parts, since many files are called SKILL.md or spec.md."""
    kept = 3 if path.endswith("/") else 2
    return "/".join(path.split("/")[-kept:])


def _columns() -> int:
    if not is_terminal(sys.stdout):
        return sys.maxsize
    import shutil

    return shutil.get_terminal_size().columns
