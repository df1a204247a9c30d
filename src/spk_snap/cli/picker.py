"""Letting the user pick a snapshot, or a version of one file, from a list."""

from collections.abc import Callable

from spk_snap.api.project import Project
from spk_snap.cli.patches import show_diff, version_line
from spk_snap.cli.terminal import Part, ask, can_ask, err
from spk_snap.cli.words import clipped, local_time, title
from spk_snap.core.errors import NotFoundError, UsageError
from spk_snap.core.hints import Hint
from spk_snap.core.results import Diff, Version

_PAGE = 30


def pick(project: Project, verb: str) -> str | None:
    """The id of a snapshot."""
    if not can_ask():
        raise UsageError(f"name the snapshot to {verb}", Hint("To see them: ", ["list"]))
    snapshots = project.snapshots()
    if not snapshots:
        raise NotFoundError("there are no snapshots yet", Hint("To make the first: ", ["checkpoint", "NAME"]))
    rows: list[list[Part]] = [
        [(each.short_id, "bold"), f"  {local_time(each.time)}  {clipped(title(each), 50)}"]
        for each in snapshots
    ]
    # On the first page, the hook's snapshots would crowd out all others.
    first = [at for at, each in enumerate(snapshots) if at < 5 or each.kind != "hook"]
    names = [[each.short_id, each.id, each.name or ""] for each in snapshots]
    chosen = _choose(rows, names, first, verb, lambda at: project.diff(snapshots[at].id, reverse=True))
    return None if chosen is None else snapshots[chosen].id


def pick_version(project: Project, path: str, versions: list[Version]) -> str | None:
    """The ref of one in which the file exists."""
    versions = [each for each in versions if each.action != "removed"]
    rows, names = list(map(version_line, versions)), [[each.ref] for each in versions]
    if any(":" in each.ref for each in versions):
        err((":before is what a command found, :raw what it wrote, and :after the result.", "dim"))

    def preview(at: int) -> Diff:
        return project.diff(versions[at].ref, paths=[path], reverse=True)

    chosen = _choose(rows, names, list(range(len(versions))), "restore", preview)
    return None if chosen is None else versions[chosen].ref


def _choose(
    rows: list[list[Part]],
    names: list[list[str]],
    first: list[int],
    verb: str,
    preview: Callable[[int], Diff],
) -> int | None:
    """Any row can be chosen, shown or not, by its number or one of its `names`."""
    answers = {name.lower(): at for at, each in enumerate(names) for name in each}
    answers |= {str(at + 1): at for at in range(len(rows))}
    page = first[:_PAGE]
    hidden = [at for at in range(len(rows)) if at not in page]
    while True:
        for at in page:
            err(f"{at + 1:>3}  ", *rows[at])
        more = f" + for more ({len(hidden):,})," if hidden else ""
        answer, page = (
            ask(f"Which one to {verb}? Its number, p NUMBER to preview,{more} or Enter for none:"),
            [],
        )
        if not answer:
            err("Nothing was changed.")
            return None
        if answer in answers:
            return answers[answer]
        if answer.startswith("p") and (wanted := answer[1:].strip()) in answers:
            _show_preview(preview(answers[wanted]))
        elif answer in ("+", "m", "more") and hidden:
            page, hidden = hidden[:_PAGE], hidden[_PAGE:]
        else:
            err(f"Give a number from 1 to {len(rows)}.")


def _show_preview(diff: Diff) -> None:
    if diff.files:
        show_diff(diff, to_person=True, heading=[[("From the files as they are, to that one:", "dim")]])
    else:
        err("The files are like that already.")
