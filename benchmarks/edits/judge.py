"""Whether an edit is in force. It uses nothing of the product: it compares with a run that had no edits."""

import re
from collections import Counter
from difflib import get_close_matches

COMMAND = re.compile(r"\.(?!specify/).+/speckit[.-]([^/]+?)(?:/SKILL|\.agent|\.prompt)?\.(?:mdc?|toml|yaml)")


def role(path):
    return found[1].replace(".", "-") if (found := COMMAND.fullmatch(path)) else None


def home_of(path, control):
    """The file of the control run that stands for `path`: itself, or the same command in another layout."""
    if path in control and (len(control[path]) > 200 or not role(path)):
        return path
    if not role(path):  # A script may have got a longer name.
        stem, _, suffix = path.rpartition(".")
        return next((each for each in control if each.startswith(stem) and each.endswith(suffix)), path)
    same = [each for each in control if role(each) == role(path)]
    near = [each for each in same if each[:4] == path[:4]]
    return max(near or same, key=lambda each: len(control[each]), default=path)


def _plain(lines, is_converted):
    """Without list numbers, which a merge may count anew, and without what differs between agents."""
    lines = (re.sub(r"^( *)\d+\. ", r"\g<1>1. ", line.rstrip()) for line in lines if line.strip())
    if not is_converted:
        return list(lines)
    text = re.sub(r"""\\|"{3}$|'{3}$""", "", "\n".join(lines), flags=re.MULTILINE).replace(
        "{{args}}", "$ARGUMENTS"
    )
    return [re.sub(r"""^description\s*[:=] *["']?(.*?)["']?$""", r"\1", line) for line in text.split("\n")]


def _change(old, new):
    return Counter(new) - Counter(old), Counter(old) - Counter(new)


def _signs(lines):
    return re.findall(r"\w+|\S", " ".join(lines))


def is_in_order(pair, lines):
    """Upstream may have reworded the two, or put other lines between them."""
    first, second = (get_close_matches(line, lines, 1) for line in pair)
    return bool(first and second) and second[0] in lines[lines.index(first[0]) + 1 :]


def is_in_force(old, new, control, result, is_converted):
    """`old` became `new` in the user's file. `control` is the file without the edit, and `result` with it."""
    if _signs(old) == _signs(new):  # The edit is of blanks alone, and so must be the difference that it made.
        return control != result and _signs([control]) == _signs([result])
    old, new = _plain(old, is_converted), _plain(new, is_converted)
    control, result = (_plain(text.split("\n"), is_converted) for text in (control, result))
    if is_converted:
        old, new, control, result = ([line.strip() for line in each] for each in (old, new, control, result))
    added, removed = _change(old, new)
    gained, lost = _change(control, result)
    if not added and not removed:
        # Two lines have no order once upstream has dropped one of them.
        is_moot = not all(get_close_matches(line, control) for line in new[-2:])
        return is_moot or (control != result and is_in_order(new[-2:], result))
    # A line that upstream has dropped too is as gone as the user wanted it.
    if added <= gained and removed & Counter(control) <= lost:
        return True
    # Upstream changed the same line. Then the edit shows in the words and signs.
    return control != result and _change(_signs(old), _signs(new)) == _change(_signs(control), _signs(result))
