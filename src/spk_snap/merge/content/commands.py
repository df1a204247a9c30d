"""A command in each agent's format, as Markdown and back, so that an edit can go from any to any."""

import json
import re
from collections import Counter

from spk_snap.core.text.lines import joined, lines_of, restyle
from spk_snap.kits.line import all_known, parse_lines, read_lines, readable, stored_lines, with_known_text
from spk_snap.kits.text import front_matter

_OPENING = {".toml": re.compile(r"""prompt = ("{3}|'{3})$"""), ".yaml": re.compile(r"prompt: \|2?[-+]?$")}
_DESCRIPTION = re.compile(r"description(?::| =) *(.*)")
_KEY = re.compile(r"([\w-]+):")
_ARGUMENTS, _THEIR_ARGUMENTS = "$ARGUMENTS", "{{args}}"


def form_of(path: str) -> str:
    return next((suffix for suffix in _OPENING if path.endswith(suffix)), ".md")


def converted(
    source: str, target: str, base: bytes, ours: bytes, onto: bytes
) -> tuple[list[bytes], list[str]]:
    """All three in the format of `target`, and the user's changes that this has no place for.

    Raises ValueError for a file that has no prompt.
    """
    if not all_known(read_lines(base)):  # Their hashes are those of lines in the source's format.
        is_same = form_of(source) == form_of(target)
        like = (
            _with_arguments_of(ours, onto) if is_same else in_form(source, ours, _as_markdown(target, onto))
        )
        base, ours = (_with_lines_of(like, side) for side in (base, ours))
    if form_of(source) == form_of(target):
        return [_with_arguments_of(onto, base), _with_arguments_of(onto, ours), onto], []
    old, mine = (Counter(_settings(source, side)) for side in (base, ours))
    left_out = [readable(line.strip()) for line in (mine - old or old - mine)]
    base, ours, new = _as_markdown(source, base), _as_markdown(source, ours), _as_markdown(target, onto)
    if form_of(target) == ".md":
        return [base, restyle(ours, onto), onto], left_out
    changed, front = _changed_keys(base, ours), _split(new)[0]
    was, now = _entries(base), _entries(ours)
    is_reordered = [key for key in was if key in now] != [key for key in now if key in was]
    if not changed and not all(map(_is_known, _split(base)[0])):
        left_out.append("the removal of a key")
    described = ["---", *changed.get("description", ()), "---"]
    # Only its value can be converted, so a comment in it, or a second one, is left out and named.
    is_plain = not any(line.lstrip().startswith("#") or _KEY.match(line) for line in described[2:])
    if is_plain and _description(described):
        del changed["description"]
    else:
        described = front
    # Spec Kit closes a prompt on its last line of text, where nothing could be added. So `onto` is written
    # anew in the same way as the other two.
    bodies = (front + _split(base)[1], described + _split(ours)[1], lines_of(new))
    if is_reordered:
        left_out.append("the order of the keys")
    left_out += [key or "the front matter's first lines" for key in changed]
    return [in_form(target, onto, joined(lines)) for lines in bodies], left_out


def _with_lines_of(like: bytes, data: bytes) -> bytes:
    """What a carry once took has unknown lines too, as its base has."""
    lines, texts = read_lines(data), lines_of(like)
    # Spec Kit closes a TOML prompt on its last line of text, and the quotes move when text is added.
    closed = (text + quotes for text in texts if text for quotes in ('"""', "'''"))
    return data if all_known(lines) else stored_lines(with_known_text(lines, [*texts, *closed]))


def _is_known(stored: str) -> bool:
    return all_known(parse_lines([stored]))


def with_front_matter(base: bytes, ours: bytes, theirs: bytes) -> bytes:
    """`ours` under the front matter of `theirs`, with the user's changes to that.

    A skill is loaded only if it has a name and a description, which a command of an earlier layout may lack.
    """
    changed = _changed_keys(base, ours).items()
    keys = _entries(theirs) | {
        key: lines for key, lines in changed if lines or key not in ("name", "description")
    }
    front = ["---", *(line for lines in keys.values() for line in lines), "---"] if keys else []
    return restyle(joined(front + _split(ours)[1]), ours)


def _changed_keys(base: bytes, ours: bytes) -> dict[str, list[str]]:
    """The keys of the front matter that the user changed, each with its lines. A removed one has none."""
    old, mine = _entries(base), _entries(ours)
    return {key: mine.get(key, []) for key in old | mine if mine.get(key) != old.get(key)}


def _with_arguments_of(like: bytes, data: bytes) -> bytes:
    """`data` with the placeholder for a command's arguments that `like` has. People copy between agents."""
    spellings = _ARGUMENTS.encode(), _THEIR_ARGUMENTS.encode()
    used = [each for each in spellings if each in like]
    return re.sub(b"|".join(map(re.escape, spellings)), used[0], data) if len(used) == 1 else data


def _settings(path: str, data: bytes) -> list[str]:
    """The lines that `_as_markdown` leaves out."""
    if form_of(path) == ".md":
        return []
    head, _, tail = _parts(path, data)
    lines = [line for line in head[:-1] + tail if line.strip("\"' ")]
    return [line for line in lines if not _DESCRIPTION.match(line)]


def _split(data: bytes) -> tuple[list[str], list[str]]:
    return front_matter.split(lines_of(data))


def _entries(data: bytes) -> dict[str, list[str]]:
    """The lines of each key in a Markdown file's front matter."""
    found: dict[str, list[str]] = {}
    key = ""
    for line in filter(_is_known, _split(data)[0][1:-1]):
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
        while end > start and not lines[end - 1].strip():
            end -= 1
        return lines[:start], [line.removeprefix("  ") for line in lines[start:end]], lines[end:]
    quotes = lines[start - 1][-3:]
    end = max((at for at in range(start, len(lines)) if lines[at].endswith(quotes)), default=len(lines) - 1)
    prompt = lines[start:end] + list(filter(None, [lines[end].removesuffix(quotes)]))
    if quotes == '"""':
        prompt = [re.sub(r'\\([\\"])', r"\1", line) for line in prompt]
    return lines[:start], prompt, [quotes, *lines[end + 1 :]]


def _as_markdown(path: str, data: bytes) -> bytes:
    if form_of(path) == ".md":
        return data
    head, prompt, _ = _parts(path, data)
    described = [f"description: {found[1]}" for line in head if (found := _DESCRIPTION.match(line))]
    return joined(
        ["---", *described, "---", *(line.replace(_THEIR_ARGUMENTS, _ARGUMENTS) for line in prompt)]
    )


def in_form(path: str, like: bytes, markdown: bytes) -> bytes:
    """`markdown` in the place of the prompt and the description of `like`."""
    if form_of(path) == ".md":
        return markdown
    (head, _, tail), (front, body) = _parts(path, like), _split(markdown)
    body = [line.replace(_ARGUMENTS, _THEIR_ARGUMENTS) for line in body]
    if form_of(path) == ".yaml":
        body = ["  " + line if line and _is_known(line) else line for line in body]
    elif tail[0] == '"""' or any("'''" in line for line in body):
        body = [line.replace("\\", "\\\\").replace('"""', '""\\"') for line in body]
        head[-1], tail[0] = 'prompt = """', '"""'
    if front != _split(_as_markdown(path, like))[0] and (said := _description(front)):
        sign = " =" if form_of(path) == ".toml" else ":"
        head = [f"description{sign} {said}" if _DESCRIPTION.match(line) else line for line in head]
    return restyle(joined(head + body + tail), like)


def _description(front: list[str]) -> str | None:
    """As a JSON string, which is also one in YAML and in TOML."""
    import yaml

    try:
        return json.dumps(str(yaml.safe_load(joined(front[1:-1]))["description"]), ensure_ascii=False)
    except (yaml.YAMLError, LookupError, TypeError, ValueError):
        return None
