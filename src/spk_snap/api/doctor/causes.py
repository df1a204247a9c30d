"""Findings in words, one line for each cause. It is apart from the checks, which are slow to load."""

from collections.abc import Iterable, Iterator

from spk_snap.core.hints import Hint
from spk_snap.core.reporter import some
from spk_snap.core.results import Finding

BEHIND, IGNORED, MOVED = "behind-upstream", "ignored-by-git", "moved-file"
#: What several findings with one code have in common, the gravest first.
_CAUSES = {
    "open-transaction": "transactions are open",
    "lost-text": "files lost most of their text",
    "lost-edits": "files lost your edits in an unwrapped upgrade",
    "conflict": "files have a conflict to decide",
    "hook-off": "files keep spk-snap's hook from running",
    "missing-function": "lines call a function that is not there",
    "redirected-path": "lines have a path that Spec Kit sent astray",
    "missing-file": "lines name a file that is not there",
    "missing-command": "lines name a command that is not there",
    "missing-option": "lines give a script an option that it lacks",
    "missing-key": "lines read a key that a script no longer prints",
    MOVED: "lines name a file that has moved",
    "renamed-command": "lines have a command's old name",
    IGNORED: "files that belong in git are ignored by it",
    "context-not-updated": "context files are no longer updated",
    BEHIND: "rewrites and overrides lack upstream's changes",
    "out-of-step": "commands lack edits that another agent has",
}
EVERY_PLACE = ["doctor", "."]


def gravest_first(findings: Iterable[Finding]) -> list[Finding]:
    """A snapshot may have a code of another release."""
    ranks = {code: rank for rank, code in enumerate(_CAUSES)}
    return sorted(findings, key=lambda finding: ranks.get(finding.code, len(ranks)))


def in_words(finding: Finding) -> str:
    place = f"{finding.path}:{finding.line}" if finding.line else finding.path
    return finding.message if place == "." else f"{place}: {finding.message}"


def by_cause(findings: Iterable[Finding], most: int = 1) -> Iterator[tuple[str, Hint]]:
    """What is wrong, and the next step. Up to `most` findings with steps of their own are told singly."""
    groups: dict[str, list[Finding]] = {}
    for finding in gravest_first(findings):
        groups.setdefault(finding.code, []).append(finding)
    for code, group in groups.items():
        first, steps = group[0], {finding.hint for finding in group}
        if len(steps) == len(group) <= most:
            yield from ((in_words(each) + ".", Hint.from_text(each.hint)) for each in group)
            continue
        paths = list(dict.fromkeys(each.path for each in group))
        if len(paths) == 1 and not first.line and len(steps) > 1:  # One file can have lost several texts.
            yield in_words(group[-1]) + ".", Hint("To see each time: ", ["doctor", first.path])
            continue
        number = len(group if first.line else paths)
        what = f"{number:,} {_CAUSES.get(code, f'findings are of the kind {code}')}"
        step = Hint.from_text(first.hint) if len(steps) == 1 else Hint("To see each: ", EVERY_PLACE)
        if first.line:
            yield f"{what}, such as {in_words(first)}.", step
        else:
            yield f"{what}: {some(paths, 3)}.", step
