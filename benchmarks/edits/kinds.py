"""The kinds of small edit. Most take a line, the next one and a random source, and give their new form.

None makes what a formatter could: blanks are changed only where they are syntax or content.
"""

import re
from typing import NamedTuple

import yaml
from markdown_it import MarkdownIt

ITEM = re.compile(r" *(?:[-*]|\d+\.) ")
QUOTES = str.maketrans("'\"", "\"'")
#: The body of a here-document, of a docstring, or of a here-string of PowerShell.
LONG_STRING = re.compile(
    r"""(?ms)<<-? *'?([A-Z]+)'?$\n(.*?)^\t*\1$|^ *\"{3}\w[^"\n]*\n(.*?)\"{3}|@['"]$\n(.*?)^['"]@"""
)
OPERATORS = {
    "==": "!=",
    "!=": "==",
    "&&": "||",
    "||": "&&",
    "-eq": "-ne",
    "<=": "<",
    ">=": ">",
    " > ": " >> ",
}
OPPOSITES = {
    "true": "false",
    "false": "true",
    "MUST": "MAY",
    "always": "never",
    "before": "after",
    "all": "some",
}


class Spot(NamedTuple):
    line: str
    following: str
    #: "prose", "yaml", "python" or "script". A command in TOML or YAML is prose.
    language: str


def _at(pattern, change):
    """A kind that changes one match of `pattern`, beyond the line's indentation and list marker."""

    def kind(spot, rng):
        start = found.end() if (found := ITEM.match(spot.line)) else 0
        if matches := list(re.compile(pattern).finditer(spot.line, start)):
            match = rng.choice(matches)
            return [
                spot.line[: match.start()] + change(match, rng) + spot.line[match.end() :],
                spot.following,
            ]
        return None

    return kind


def _margin(line):
    return line[: len(line) - len(line.lstrip())]


def _add(spot, rng):
    words = f"House rule {rng.randrange(10**6)} applies"
    item = ITEM.match(spot.line)
    text = f"{item[0] if item else _margin(spot.line)}{words}." if spot.language == "prose" else f"# {words}"
    return [spot.line, text, spot.following]


def _add_common(spot, _):
    """A line that the file, or its next release, may well have elsewhere."""
    text = {"script": "exit 1", "python": "pass", "prose": "```"}.get(spot.language)
    return text and [spot.line, _margin(spot.line) + text, spot.following]


def _comment_out(spot, _):
    text = spot.line.lstrip()
    commented = f"<!-- {text} -->" if spot.language == "prose" else f"# {text}"
    return [_margin(spot.line) + commented, spot.following]


def _swap(spot, _):
    first, second = (ITEM.sub("", line).strip() for line in spot[:2])
    return [spot.following, spot.line] if second and second != first else None


def _deepen(spot, rng):
    if spot.language == "prose" and re.match(r" *#{2,5} ", spot.line):
        return [spot.line.replace("##", rng.choice(["###", "#"]), 1), spot.following]
    return None


def _indent(spot, _):
    """The next line goes under this one."""
    first, second = (ITEM.match(line) for line in spot[:2])
    if spot.language == "prose" and first and second and _margin(spot.line) == _margin(spot.following):
        return [spot.line, " " * first.end() + spot.following.lstrip()]
    is_sibling = _margin(spot.line) == _margin(spot.following) and re.match(r" *\w+.*[^:]$", spot.line)
    if spot.language in ("yaml", "python") and is_sibling and re.match(r" *\w", spot.following):
        return [spot.line, "  " + spot.following]
    return None


def _in_prose(kind):
    return lambda spot, rng: kind(spot, rng) if spot.language == "prose" else None


WORD = r"\b[A-Za-z]{3,}\b"
KINDS = {
    "add a line": _add,
    "add a common line": _add_common,
    "delete a line": lambda spot, _: [spot.following],
    "swap two lines": _swap,
    "repeat a line": lambda spot, _: [spot.line, spot.line, spot.following],
    "comment out": _comment_out,
    "uncomment": _at(r"^( *)# (?=\w)", lambda found, _: found[1]),
    "add a word": _at(WORD, lambda found, _: f"{found[0]} really"),
    "delete a word": _at(rf" {WORD}(?= )", lambda *_: ""),
    "swap two words": _at(r"\b([a-z]{3,}) (?!\1\b)([a-z]{3,})\b", lambda found, _: f"{found[2]} {found[1]}"),
    "join two words": _at(r"(?<=[a-z]) (?=[a-z])", lambda *_: ""),
    "change case": _at(WORD, lambda found, _: found[0].swapcase()),
    "negate": _at(r"\b(is|are|should|must|do|if)\b", lambda found, _: f"{found[0]} not"),
    "take the opposite": _at(rf"\b({'|'.join(OPPOSITES)})\b", lambda found, _: OPPOSITES[found[0]]),
    "change a digit": _at(r"\d", lambda found, _: str((int(found[0]) + 3) % 10)),
    "make a range": _at(r"(?<=\d)(?=\d)", lambda *_: "-"),
    "add a sign": _at(WORD, lambda found, rng: found[0] + rng.choice("#*?!+%$&@;")),
    "delete a sign": _at(r"(?<=\w)[*?.,:;/@$%&-](?=[\w`]| \w)", lambda *_: ""),
    "change an operator": _at("|".join(map(re.escape, OPERATORS)), lambda found, _: OPERATORS[found[0]]),
    "add emphasis": _in_prose(
        _at(WORD, lambda found, rng: (mark := rng.choice(["**", "*", "~~", "`"])) + found[0] + mark)
    ),
    "remove emphasis": _at(r"\*\*(\w[^*]*)\*\*", lambda found, _: found[1]),
    "tick a box": _at(r"\[ \]", lambda *_: "[x]"),
    "make a quote": _in_prose(_at(r"^(?=\w)", lambda *_: "> ")),
    "make a list item": _in_prose(_at(r"^(?=[A-Z])", lambda *_: "- ")),
    "change a heading's depth": _deepen,
    "indent": _indent,
}


#: For lines of code, block scalars and here-documents, in which blanks and quotes are content.
VERBATIM_KINDS = {
    "verbatim: other quotes": _at(r"""'[^'"\\]+'|"[^'"\\]+\"""", lambda found, _: found[0].translate(QUOTES)),
    "verbatim: two blanks": _at(r"(?<=\S) (?=\S)", lambda *_: "  "),
    "verbatim: indent": lambda spot, _: ["  " + spot.line, spot.following],
    "verbatim: add a blank line": lambda spot, _: ["", spot.line, spot.following],
    "verbatim: an asterisk": _at(r"\*", lambda *_: "_"),
}


def _move(lines, _):
    """The first line goes below the last."""
    first, *rest = (ITEM.sub("", line).strip() for line in lines)
    return [*lines[1:], lines[0]] if rest[-1] and first not in rest else None


#: These take several lines.
LONG_KINDS = {"move a line": _move, "delete several lines": lambda lines, _: lines[-1:]}


def language_of(path):
    if "speckit" in path and path.endswith((".toml", ".yaml")):
        return "prose"
    suffix = path.rpartition(".")[2]
    return {"md": "prose", "mdc": "prose", "yml": "yaml", "py": "python"}.get(suffix, "script")


def _verbatim_rows(text, language):
    """By real parsers and one plain pattern, and not by the product's idea of them."""
    if language == "prose":
        for token in MarkdownIt().parse(text):
            if token.type == "code_block":
                yield from range(*token.map)
            elif token.type == "fence" and token.info.strip() not in ("markdown", "md"):
                yield from range(token.map[0] + 1, token.map[1] - 1)
    elif language == "yaml":
        for token in yaml.scan(text):
            if getattr(token, "style", None) in ("|", ">"):
                # To indent the first line alone would break the scalar.
                yield from range(token.start_mark.line + 2, token.end_mark.line)
    else:
        for found in LONG_STRING.finditer(text):
            yield from range(*(text.count("\n", 0, at) for at in found.span(found.lastindex)))


def edit(path, text, rng):
    """The kind of one random edit, the lines that it replaces and makes, and the new text. None if empty."""
    lines, language = [*text.split("\n"), ""], language_of(path)
    filled = [at for at, line in enumerate(lines[:-2]) if line.strip()]
    verbatim = sorted(set(_verbatim_rows(text, language)).intersection(filled))
    while filled:
        kinds = rng.choices([KINDS, LONG_KINDS, VERBATIM_KINDS], [5, 1, 3 if verbatim else 0])[0]
        name, rows = rng.choice(list(kinds)), verbatim if kinds is VERBATIM_KINDS else filled
        for row in rng.sample(rows, min(len(rows), 20)):
            end = min(row + (rng.randint(3, 9) if kinds is LONG_KINDS else 2), len(lines) - 1)
            old = lines[row:end]
            if (new := kinds[name](old if kinds is LONG_KINDS else Spot(*old, language), rng)) and new != old:
                return name, old, new, "\n".join([*lines[:row], *new, *lines[end:-1]])
    return None
