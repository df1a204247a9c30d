"""`edits`."""

from collections import Counter
from collections.abc import Sequence

from spk_snap.cli.context import Context, emit_json
from spk_snap.cli.parameters import JSON, argument, flag
from spk_snap.cli.patches import show_diff
from spk_snap.cli.terminal import Style, err, out
from spk_snap.core.hints import Hint
from spk_snap.core.reporter import count
from spk_snap.core.results import Diff, Edit, UpstreamChange

#: What needs attention comes last, where a terminal leaves it in view.
_STYLES: dict[str, Style | None] = {
    "untouched": "dim",
    "own": "green",
    "unknown": None,
    "leftover": "cyan",
    "missing": "red",
    "edited": "yellow",
}
_NO_EDIT = ("untouched", "own")


def run(
    context: Context,
    *,
    paths: Sequence[str] = argument("PATH", "Only these, with your edits in full.", many=True),
    patch: bool = flag("--patch -p", "Show your edits against their bases."),
    every: bool = flag("--all", "Also list the untouched files, and your own."),
    upstream: bool = flag("--upstream", "Show what upstream changed in the files that are kept whole."),
    as_json: bool = JSON,
) -> int:
    """List the kit's files that you have edited or deleted, and the release that each came from."""
    if upstream:
        changes = context.project.upstream(context.saved_paths(paths))
        if as_json:
            emit_json({"files": changes})
        else:
            _show_upstream(changes)
        return 0
    found = context.project.edits(patch=patch or bool(paths), paths=context.saved_paths(paths))
    if as_json:
        emit_json({"files": found})
    elif patch:
        show_diff(Diff([edit.diff for edit in found if edit.diff]))
        if lacking := [edit.path for edit in found if edit.state == "edited" and edit.diff is None]:
            err(f"Edited, but with no base to compare with: {', '.join(lacking)}")
    else:
        _list(found, every=every or bool(paths))
    return 0


def _list(found: list[Edit], *, every: bool) -> None:
    listed = [edit for edit in found if every or edit.state not in _NO_EDIT]
    for state, style in _STYLES.items():
        for edit in (edit for edit in listed if edit.state == state):
            out(
                (f"{state:<11}", style), edit.path, (f"   from {edit.release}" if edit.release else "", "dim")
            )
    if diffs := [edit.diff for edit in found if edit.diff]:
        show_diff(Diff(diffs))
    totals = Counter(edit.state for edit in found).most_common()
    out(
        ", ".join(f"{number:,} {state}" for state, number in totals) or "No protected file exists yet.",
        Hint(". To list them all: ", ["edits", "--all"]) if len(listed) < len(found) else "",
    )


def _show_upstream(changes: list[UpstreamChange]) -> None:
    for change in changes:
        releases = f"{change.from_version or 'an earlier release'} to {change.to_version or 'this one'}"
        out((change.path, "bold"), f": upstream's changes from {releases}")
        if change.diff:
            show_diff(Diff([change.diff]))
            continue
        gone = count(change.removed, "earlier line")
        out(
            (
                f"The earlier text is not at hand. In the new one, + marks new lines; {gone} went.",
                "dim",
            )
        )
        for number, line in enumerate(change.text.replace("\r\n", "\n").removesuffix("\n").split("\n"), 1):
            out((f"+ {line}", "green") if number in change.new_lines else f"  {line}")
    if not changes:
        out("No rewrite, translation or override lacks upstream's changes.")
        return
    path = changes[0].path if len(changes) == 1 else "PATH"
    err(Hint("To bring yours up to date: ", ["resolve", path, "--file", "FILE"]))
    err("In place of --file, --ours says that yours needs no change, and --theirs takes upstream's.")
