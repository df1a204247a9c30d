"""Patches and long listings: exact in a pipe, coloured and paged on a terminal."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import groupby
from typing import TextIO

from spk_snap.cli.terminal import Part, Style, is_terminal, out, out_bytes, render, table
from spk_snap.cli.words import clipped, local_time, title
from spk_snap.core.reporter import count, human_size
from spk_snap.core.results import Diff, FileDiff, Version
from spk_snap.core.text.words import changed_spans

_LINE_STYLES: dict[str, Style] = {"+": "green", "-": "red", "@": "cyan"}


def show_diff(diff: Diff, *, to_person: bool = False, heading: Iterable[list[Part]] = ()) -> None:
    """With `to_person` it goes to stderr, as part of a prompt."""
    stream = sys.stderr if to_person else sys.stdout
    if is_terminal(stream):
        page([*heading, *(line for file in diff.files for line in coloured(file))], stream)
    else:
        out_bytes(diff.patch)


def coloured(file: FileDiff) -> Iterator[list[Part]]:
    header, start, hunks = file.patch.removesuffix("\n").partition("\n@@")
    for line in header.split("\n") if header else []:
        if line == "GIT binary patch":
            yield [f"Binary file {file.path} differs"]
            return
        yield [(line, "bold")]
    lines = (start + hunks).split("\n")[1:]
    for is_change, run in groupby(lines, lambda line: line.startswith(("-", "+", "\\"))):
        if is_change:
            yield from _with_marked_words(list(run))
        else:
            for line in run:
                yield [(line, _LINE_STYLES.get(line[:1]))]
    if not file.patch and file.old_mode != file.new_mode:
        yield [(f"{file.path}: mode {file.old_mode} -> {file.new_mode}", "bold")]


def _with_marked_words(lines: list[str]) -> Iterator[list[Part]]:
    """`lines` are those of a patch that replace each other."""
    old, new = ([line[1:] for line in lines if line[0] == sign] for sign in "-+")
    spans = dict(zip("-+", map(iter, changed_spans(old, new)), strict=True))
    for line in lines:
        style, at = _LINE_STYLES.get(line[0]), 0
        parts: list[Part] = []
        for start, end in next(spans[line[0]]) if style else ():
            marked: Style = "on red" if style == "red" else "on green"
            parts += [(line[at : start + 1], style), (line[start + 1 : end + 1], marked)]
            at = end + 1
        yield [*parts, (line[at:], style)]


def version_line(version: Version, *, sized: bool = True) -> list[Part]:
    size = "" if version.size is None or not sized else human_size(version.size)
    added, removed = ("", "") if version.added is None else (f"+{version.added}", f"-{version.removed}")
    return [
        (f"{version.ref:<17}", "bold"),
        f"{local_time(version.snapshot.time)}  {version.action:<8}  {size:>7} ",
        (f"{added:>5} ", "green"),
        (f"{removed:>5}", "red"),
        f"  {clipped(title(version.snapshot), 60)}",
    ]


def show_stat(diff: Diff) -> None:
    rows: list[list[Part]] = []
    for file in diff.files:
        lines: list[Part] = (
            ["", ""] if file.added is None else [(f"+{file.added}", "green"), (f"-{file.removed}", "red")]
        )
        mode = (
            f"mode {file.old_mode} -> {file.new_mode}"
            if file.action == "modified" and file.old_mode != file.new_mode
            else ""
        )
        rows.append([file.action, file.path, *lines, f"{'binary ' * (file.added is None)}{mode}"])
    table(rows, right=(2, 3))
    added, removed = (
        sum(file.added or 0 for file in diff.files),
        sum(file.removed or 0 for file in diff.files),
    )
    out(f"{count(len(diff.files), 'file')} changed, {count(added, 'line')} added, {removed:,} removed")


def page(lines: Iterable[list[Part]], stream: TextIO) -> None:
    text = "".join(render(stream, *line, keep="\t") + "\n" for line in lines)
    if not (is_terminal(stream) and _run_pager(text, stream)):
        stream.write(text)
        stream.flush()


def _run_pager(text: str, stream: TextIO) -> bool:
    """False when the text fits the screen, or there is no pager."""
    import shutil

    from spk_snap.core.system.programs import have_program

    if text.count("\n") < shutil.get_terminal_size().lines:
        return False
    pager = os.environ.get("PAGER", next(filter(have_program, ("less", "more")), ""))
    if not pager:
        return False
    import signal
    import subprocess

    from spk_snap.core.system.programs import FROM_PATH_ALONE

    stream.flush()
    with subprocess.Popen(
        pager,
        shell=True,
        stdin=subprocess.PIPE,
        stdout=stream,
        env={"LESS": "FRX", **os.environ, **FROM_PATH_ALONE},
    ) as process:
        previous = signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the pager's to handle.
        try:
            with suppress(BrokenPipeError):
                process.communicate(text.encode(stream.encoding))
        finally:
            signal.signal(signal.SIGINT, previous)
    return process.returncode not in (126, 127)
