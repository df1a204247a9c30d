"""Rewrites resolver.svg, the manual's picture, from a run of `spk-snap resolve` on a pseudo-terminal."""

import os
import re
import sys
import tempfile
from html import escape
from pathlib import Path

import pexpect

from spk_snap import Project

COLUMNS, CELL, ROW, MARGIN = 108, 8.4, 20, 16
COLOURS = {"": "#d8dee9", "2": "#8892a0", "31": "#ff8f87", "32": "#8fd694", "33": "#ebcb8b", "36": "#7fd1e0"}
BACKGROUND = "#1c2128"

SKILL = """\
# Plan

## Outline

1. Read the feature's specification and the constitution.
2. {}
3. Write the data model, and a contract for each interface.

## Review

{}
"""
VERSIONS = [
    (
        "List each open question under Unknowns, and settle it with a short note in research.md. "
        "Stop if a gate fails.",
        "Report the branch.",
    ),
    (
        "List each open question under Unknowns, and settle it with a decision record in docs/adr, "
        "signed off by the platform team. Stop if a gate fails.",
        "Report the ticket.",
    ),
    (
        "List each open question under Unknowns, and settle it with a research task that names the "
        "alternatives it rejected. Stop if a gate fails and the plan gives no reason.",
        "Report the feature.",
    ),
]


def first_screen(root: Path) -> str:
    skill = root / ".claude/skills/speckit-plan/SKILL.md"
    skill.parent.mkdir(parents=True)
    (root / ".specify").mkdir()
    project, (shipped, edited, upgraded) = Project.open(root), VERSIONS
    with project.transaction(policies=True):
        skill.write_text(SKILL.format(*shipped))
    skill.write_text(SKILL.format(*edited))
    with project.transaction(policies=True):
        skill.write_text(SKILL.format(*upgraded))
    env = {**os.environ, "TERM": "xterm", "NO_COLOR": ""}
    command = ["-m", "spk_snap", "resolve"]
    with pexpect.spawn(
        sys.executable, command, cwd=root, env=env, encoding="utf-8", dimensions=(30, COLUMNS)
    ) as run:
        run.expect(r"(?s)\x1b\[H(.*?)\x1b\[J")
        return run.match[1].replace("\x1b[2K", "")


def svg(screen: str) -> str:
    rows, shapes = screen.split("\r\n"), []
    for number, row in enumerate(rows):
        column, top = 0, MARGIN + number * ROW
        for style, styled, plain in re.findall(r"\x1b\[([\d;]+)m(.*?)\x1b\[0m|([^\x1b]+)", row):
            text, colour = styled or plain, COLOURS.get(style, COLOURS[""])
            x, width = f"{MARGIN + column * CELL:.1f}", f"{len(text) * CELL:.1f}"
            if style.startswith("30;4"):
                colour, fill = BACKGROUND, COLOURS["3" + style[-1]]
                shapes.append(
                    f'<rect x="{x}" y="{top + 1}" width="{width}" height="{ROW - 2}" fill="{fill}"/>'
                )
            more = {"1": ' font-weight="bold"', "4": ' text-decoration="underline"'}.get(style, "")
            if text.strip():
                place = f'x="{x}" y="{top + 15}" textLength="{width}"'
                shapes.append(
                    f'<text {place} fill="{colour}"{more} xml:space="preserve">{escape(text)}</text>'
                )
            column += len(text)
    size = f'width="{COLUMNS * CELL + 2 * MARGIN:.0f}" height="{len(rows) * ROW + 2 * MARGIN}"'
    font = 'font-family="Menlo, Consolas, DejaVu Sans Mono, monospace" font-size="14"'
    frame = (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font}>\n<rect {size} rx="8" fill="{BACKGROUND}"/>'
    )
    return "\n".join([frame, *shapes, "</svg>\n"])


def picture() -> str:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["SPK_SNAP_STATE_DIR"] = os.path.join(folder, "state")
        return svg(first_screen(Path(folder, "project")))


if __name__ == "__main__":
    Path(__file__).with_suffix(".svg").write_text(picture(), encoding="utf-8")
