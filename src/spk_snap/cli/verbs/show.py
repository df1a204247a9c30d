"""`show`."""

import sys

from spk_snap.api.project import Project
from spk_snap.cli.context import Context, emit, emit_json
from spk_snap.cli.parameters import JSON, argument, flag
from spk_snap.cli.patches import page, show_diff
from spk_snap.cli.summary import list_notes, quiet_changes
from spk_snap.cli.terminal import Part, err, is_terminal, out_bytes
from spk_snap.cli.words import list_changes, local_time, outcome
from spk_snap.core.errors import UsageError
from spk_snap.core.reporter import command_line, count, human_size
from spk_snap.core.results import Report


def run(
    context: Context,
    *,
    ref: str | None = argument("REF", "A snapshot. The default is the last."),
    path: str | None = argument("PATH", "Print this file's bytes."),
    patch: bool = flag("--patch -p", "Show what it changed, as a patch."),
    markdown: bool = flag(
        "--markdown",
        "As the body of a pull request. Without a REF, report the upgrade "
        "or wrapped command that the last fixes and resolves follow.",
    ),
    as_json: bool = JSON,
) -> int:
    """Report what a snapshot did, or print one of its files."""
    project = context.project
    if markdown:
        return _show_markdown(project, ref or "", as_json, alone=not (patch or path))
    ref = "last" if ref is None else ref
    if patch:
        _show_patch(project, ref, context.saved_paths([path] if path else []), as_json)
    elif path:
        _show_file(project, ref, context.saved_path(path), as_json)
    else:
        emit(project.report(ref), as_json, lambda report: page(_report_lines(report), sys.stdout))
    return 0


def _show_markdown(project: Project, ref: str, as_json: bool, *, alone: bool) -> int:
    if not alone:
        raise UsageError("--markdown gives the whole report", "Leave out --patch and PATH.")
    if as_json:
        emit_json({"markdown": project.markdown(ref)})
    else:
        out_bytes(project.markdown(ref).encode())
    return 0


def _show_patch(project: Project, ref: str, paths: list[str], as_json: bool) -> None:
    diff = project.patch(ref, paths=paths)
    if as_json:
        emit_json(diff)
    else:
        show_diff(diff, heading=[*_report_lines(project.report(ref), brief=True), [""]])
        if not diff.files:
            err("Nothing differs from the state before it.")


def _show_file(project: Project, ref: str, path: str, as_json: bool) -> None:
    if as_json:
        emit_json({"ref": ref, "content": project.read(ref, path).decode(errors="surrogateescape")})
    elif is_terminal(sys.stdout):
        text = project.read(ref, path).decode(errors="surrogateescape").replace("\r\n", "\n")
        page([[line] for line in text.removesuffix("\n").split("\n")], sys.stdout)
    else:
        for piece in project.stream(ref, path):
            out_bytes(piece)


def _report_lines(report: Report, *, brief: bool = False) -> list[list[Part]]:
    lines: list[list[Part]] = []

    def say(*parts: Part) -> None:
        lines.append(list(parts))

    it = report.snapshot
    say((f"{it.kind} {it.short_id}", "bold"), (f"  {it.id}", "dim"))
    state, reason = outcome(it)[0], report.reason.replace("\n", " ")
    facts = {
        "Name": it.name,
        "Command": command_line(it.command),
        "Message": it.message,
        "Metadata": ", ".join(f"{key}={value}" for key, value in it.metadata.items()),
        "Agent": it.agent and f"{it.agent}, session {it.session}",
        "Branch": it.branch if it.kind == "turn" else None,
        "Only": ", ".join(it.paths),
        "Of": it.target and it.target[-8:],
        "Outcome": f"{state}, because {reason}"
        if reason
        else state + (f" by {it.reversed_by[-8:]}" if it.reversed_by else ""),
        "Time": local_time(it.time),
        "Saved": f"{count(it.files, 'file')}, {human_size(it.size)}",
    }
    for label, value in facts.items():
        if value:
            say((f"{label:<10}", "dim"), value)
    for step in () if brief else report.steps:
        say((f"{'Ran':<10}", "dim"), command_line(step))
    if report.notes or report.findings or report.differences or (report.changes and not brief):
        say("What it had done, before the rollback:" if report.reason else "What it did:")
        list_notes(
            say,
            report.notes,
            None if report.reason else it.short_id,
            kit=report.kit,
            findings=report.findings,
            differences=report.differences,
        )
        list_changes(say, [] if brief else quiet_changes(report.changes, report.notes))
    return lines
