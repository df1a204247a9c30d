"""Shared instructions. They are only a part of the file that they come from, and of the one they join."""

from collections.abc import Iterable
from itertools import pairwise

from spk_snap.core.text.lines import joined, lines_of
from spk_snap.kits.instruction_files import POINTER_MARKS
from spk_snap.kits.line import NO_GIST, hashes_of, read_lines
from spk_snap.kits.text import front_matter
from spk_snap.merge.content.instructions import Section, SectionKey, kit_blocks, sections_of
from spk_snap.merge.content.outlines.markdown import title_of

#: The lines of each section, by its heading and those above that.
Sections = dict[SectionKey, list[str]]


def chosen_sections(data: bytes, headings: list[str] | None) -> Sections:
    """Those under these headings, or all. What a tool keeps in the file is that project's alone."""
    lines = front_matter.split(lines_of(data))[1]
    for block in sorted(_tools_blocks(lines), key=lambda block: -block.start):
        del lines[block]
    titles = {_plain(heading) for heading in headings or ()}
    found: Sections = {}
    chosen_level = 0
    for key, section in _sections(lines).items():
        if not chosen_level or section.level <= chosen_level:
            chosen_level = section.level if _plain(section.heading or "") in titles else 0
        if headings is None or chosen_level:
            found[key] = lines[section.at : section.at + len(section.lines)]
    return {key: lines for key, lines in found.items() if "".join(lines).strip()}


def _plain(heading: str) -> str:
    return " ".join(title_of(heading).casefold().split())


def as_text(sections: Iterable[list[str]]) -> bytes:
    lines: list[str] = []
    for section in sections:
        lines += ["", *section] if lines and lines[-1].strip() else section
    return joined(lines).strip(b"\n") + b"\n" if lines else b""


def in_file(file: bytes, old: bytes | None, new: bytes) -> tuple[bytes | None, bytes]:
    """The shared text as it was last taken and as it is now, each within the rest of `file`.

    So a rule that is added at its end cannot land under the next heading. A text that `file` has nothing of
    goes to the end. With no `old`, a file that has some of it has no base.
    """
    lines = lines_of(file)
    start, end = _span(lines, new if old is None else old)
    above, below = lines[:start], lines[end:]

    def whole(text: bytes) -> bytes:
        if text:
            gap = [""] if start == end and above and above[-1].strip() else []
            return joined(above + gap) + text + joined(below)
        return joined(_without_last_blanks(above) + below) if above else joined(below).lstrip(b"\n")

    if old is None:
        return file if start == end else None, whole(new)
    return whole(_without_our_headings(lines, old, new)), whole(new)


def _without_our_headings(lines: list[str], old: bytes, new: bytes) -> bytes:
    """A withdrawn heading is ours to keep while a subsection of our own stands under it."""
    taken, shared = lines_of(old), lines_of(new)
    if len(_sections(shared)) >= len(_sections(taken)):
        return old  # A heading that is gone was only reworded.
    ours, above = set[str](), list[tuple[int, str]]()
    for section in _sections(lines).values():
        if section.level:
            above = [each for each in above if each[0] < section.level]
            if lines[section.at] not in taken:
                ours.update(heading for _, heading in above if heading not in shared)
            if section.level > 1 or not section.at:  # Only at the top is a title that of the whole file.
                above.append((section.level, lines[section.at]))
    return joined(line for line in taken if line not in ours)


def _sections(lines: list[str]) -> dict[SectionKey, Section]:
    return sections_of([line + "\n" for line in lines])


def _span(lines: list[str], text: bytes) -> tuple[int, int]:
    """From the first to the last of the sections that have a line of `text`."""
    wanted = {hashes.line for hashes in map(hashes_of, read_lines(text)) if hashes.gist != NO_GIST}
    edges = {section.at for section in _sections(lines).values()}
    edges |= {front_matter.length(lines), len(lines)}
    edges |= {edge for block in _tools_blocks(lines) for edge in (block.start, block.stop)}
    touched = [
        (start, end)
        for start, end in pairwise(sorted(edges))
        if any(hashes_of(line).line in wanted for line in lines[start:end])
    ]
    if not touched:
        return len(lines), len(lines)
    return touched[0][0], len(_without_last_blanks(lines[: touched[-1][1]]))


def _without_last_blanks(lines: list[str]) -> list[str]:
    end = max((at + 1 for at, line in enumerate(lines) if line.strip()), default=0)
    return lines[:end]


def _tools_blocks(lines: list[str]) -> list[slice]:
    blocks = list(kit_blocks(lines).values())
    first, last = POINTER_MARKS
    if first in lines and last in lines:
        blocks.append(slice(lines.index(first), lines.index(last) + 1))
    return blocks
