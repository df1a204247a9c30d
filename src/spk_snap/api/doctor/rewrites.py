"""Rewrites, translations and overrides. They stay whole, so they fall behind the file that they stand for."""

from collections.abc import Iterator

from spk_snap.api.doctor.subject import Subject
from spk_snap.core.reporter import count, quote
from spk_snap.core.results import Finding
from spk_snap.merge.rewrites import all_behind

BEHIND = "behind-upstream"


def check(subject: Subject) -> Iterator[Finding]:
    for each in all_behind(subject.evidence):
        since = f" since {each.then.label}" if each.then.label else ""
        changed = count(each.changed_lines, "line")
        kind = "override" if each.is_override else "rewrite"
        message = f"your {kind} lacks upstream's changes{since} ({changed})"
        yield Finding(
            BEHIND, each.name, None, message, f"To see them: spk-snap edits --upstream {quote(each.name)}"
        )
