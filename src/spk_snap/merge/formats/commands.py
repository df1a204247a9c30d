"""A command in each agent's format, as Markdown and back, so that an edit can go from any to any."""

import json
import re

from spk_snap.text import front_matter
from spk_snap.text.lines import joined, lines_of, restyle

_OPENING = {".toml": re.compile(r"""prompt = ("{3}|'{3})$"""), ".yaml": re.compile(r"prompt: \|2?[-+]?$")}
_DESCRIPTION = re.compile(r"description(?::| =) *(.*)")
_KEY = re.compile(r"([\w-]+):")
_ARGUMENTS, _THEIR_ARGUMENTS = "$ARGUMENTS", "{{args}}"


def form_of(path: str) -> str:
    return next((suffix for suffix in _OPENING if path.endswith(suffix)), ".md")


def split(data: bytes) -> tuple[list[str], list[str]]:
    return front_matter.split(lines_of(data))


def entries(data: bytes) -> dict[str, list[str]]:
    """The lines of each key in a Markdown file's front matter."""
    found: dict[str, list[str]] = {}
    key = ""
    for line in split(data)[0][1:-1]:
        key = named[1] if (named := _KEY.match(line)) else key
        found.setdefault(key, []).append(line)
    return found


def _parts(path: str, data: bytes) -> tuple[list[str], list[str], list[str]]:
    """What comes before the prompt, the prompt, and what comes after. Raises ValueError if there is none."""
    lines, opening = lines_of(data), _OPENING[form_of(path)]
    start = next((at + 1 for at, line in enumerate(lines) if opening.match(line)), None)
    if start is None:
        raise ValueError(f"{path} has no prompt of the usual shape")
    if form_of(path) == ".yaml":
        end = next(
            (at for at in range(start, len(lines)) if lines[at][:1].isalpha() or lines[at][:1] == "#"),
            len(lines),
        )
        return lines[:start], [line.removeprefix("  ") for line in lines[start:end]], lines[end:]
    quotes = lines[start - 1][-3:]
    end = max((at for at in range(start, len(lines)) if lines[at].endswith(quotes)), default=len(lines) - 1)
    prompt = lines[start:end] + list(filter(None, [lines[end].removesuffix(quotes)]))
    if quotes == '"""':
        prompt = [re.sub(r'\\([\\"])', r"\1", line) for line in prompt]
    return lines[:start], prompt, [quotes, *lines[end + 1 :]]


def as_markdown(path: str, data: bytes) -> bytes:
    if form_of(path) == ".md":
        return data
    head, prompt, _ = _parts(path, data)
    described = [f"description: {found[1]}" for line in head if (found := _DESCRIPTION.match(line))]
    return joined(
        ["---", *described, "---", *(line.replace(_THEIR_ARGUMENTS, _ARGUMENTS) for line in prompt)]
    )


def with_arguments_of(like: bytes, data: bytes) -> bytes:
    """`data` with the placeholder for a command's arguments that `like` has. People copy between agents."""
    spellings = _ARGUMENTS.encode(), _THEIR_ARGUMENTS.encode()
    used = [each for each in spellings if each in like]
    return re.sub(b"|".join(map(re.escape, spellings)), used[0], data) if len(used) == 1 else data


def settings_of(path: str, data: bytes) -> list[str]:
    """The lines that `as_markdown` leaves out."""
    if form_of(path) == ".md":
        return []
    head, _, tail = _parts(path, data)
    return [line for line in head + tail if line.strip() and not _DESCRIPTION.match(line)]


def in_form(path: str, like: bytes, markdown: bytes) -> tuple[bytes, list[str]]:
    """`markdown` in the place of the prompt of `like`, and the keys that this format has no place for."""
    if form_of(path) == ".md":
        return markdown, []
    (head, _, tail), (front, body) = _parts(path, like), split(markdown)
    body = [line.replace(_ARGUMENTS, _THEIR_ARGUMENTS) for line in body]
    if form_of(path) == ".yaml":
        body = [line and "  " + line for line in body]
    elif tail[0] == '"""' or any("'''" in line for line in body):
        body = [line.replace("\\", "\\\\").replace('"""', '""\\"') for line in body]
        head[-1], tail[0] = 'prompt = """', '"""'
    left_out = [key for key in entries(markdown) if key not in ("", "description")]
    if front != split(as_markdown(path, like))[0]:
        import yaml

        try:
            said = json.dumps(str(yaml.safe_load(joined(front[1:-1]))["description"]), ensure_ascii=False)
        except (yaml.YAMLError, LookupError, TypeError):
            left_out.append("description")
        else:
            sign = " =" if form_of(path) == ".toml" else ":"
            head = [f"description{sign} {said}" if _DESCRIPTION.match(line) else line for line in head]
    return restyle(joined(head + body + tail), like), left_out
