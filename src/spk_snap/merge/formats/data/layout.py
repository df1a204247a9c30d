"""Fitting upstream's lines to the user's indentation and comments."""

import re

from spk_snap.text.lines import bare

from .entries import Entry


def indented(lines: list[str], shift: int) -> list[str]:
    if shift >= 0:
        return [" " * shift + line if bare(line) else line for line in lines]
    return [line[min(-shift, len(line) - len(line.lstrip(" "))) :] for line in lines]


def with_comment(lines: list[str], entry: Entry, comment: str) -> list[str]:
    """The one line of `entry`, with `comment` in place of its own."""
    if not comment:
        return lines
    [line] = lines
    return [bare(line).removesuffix(entry.comment) + comment + line[len(bare(line)) :]]


def as_empty(entry: Entry) -> list[str]:
    """The head of a table or list that has lost all its children. In YAML a bare key would mean null."""
    brackets = " []" if entry.shape == "list" else " {}"
    return [re.sub(r"^([^#[]*:)(?=\s)", rf"\1{brackets}", line) for line in entry.head]


def remarks(ours: Entry, base: Entry) -> list[str]:
    """The comments that the user wrote within an entry that is about to go, each as a line."""
    shipped = set(_comments(base))
    first = ours.body()[:1] or ["\n"]
    ending = first[0][len(bare(first[0])) :]
    return [" " * ours.column + comment + ending for comment in _comments(ours) if comment not in shipped]


def _comments(top: Entry) -> list[str]:
    found = []
    for entry in top.walk():
        found += entry.lead if entry is not top else []
        found += entry.head if entry.shape == "remark" else [entry.comment]
        if entry.shape == "value" and len(entry.head) > 1 and not isinstance(entry.meaning, str):
            found += [each[1] for line in entry.head if (each := re.search(r"(?:^|\s)(#[^\"']*)$", line))]
    return [text.strip() for text in found if text.lstrip().startswith("#")]
