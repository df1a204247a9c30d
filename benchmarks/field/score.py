"""What became of each labelled file.

A project's `labels` give each kit file as unedited, format, own, edited or rewritten. The last two have
`lines`, the numbers of the user's lines, and `deleted`, the tags of shipped lines they took out. Such a
file ends as merged, kept (rewritten files only), stale, conflict, retired or lost. For a perfect product
every total from `stale` on is 0, with few conflicts. The labels are model-labelled.
"""

import re
from collections import Counter
from typing import Any
from zlib import crc32

Json = dict[str, Any]


Files = dict[str, str]


Layouts = dict[str, list[Files]]


Counts = list[tuple[str, str]]  # a total's name and a path


SIZES = ["projects", "missing_repos", "projects_with_edits", "edited_files", "unedited_files"]


RESULTS = ["faultless_projects", "in_force", "merged", "kept", "conflict", "conflict_edit_live", "retired"]


FAULTS = [
    "stale",
    "lost",
    "own_lost",
    "false_alarms",
    "states_wrong",
    "states_unknown",
    "unedited_stale",
    "bundled_stale",
    "duplicates",
    "not_upgraded",
    "inexact_rollbacks",
]


STATES = {"unedited": "untouched leftover", "format": "untouched leftover edited", "own": "own",
          "edited": "edited", "rewritten": "edited own"}  # fmt: skip


FOLDERS = {"copilot": ".github", "cursor-agent": ".cursor", "codex": ".codex .agents",
           "agy": ".agent .agents", "kimi": ".kimi .kimi-code", "windsurf": ".windsurf .devin"}  # fmt: skip


COMMAND = re.compile(
    r"\.(?!specify/)[^/]+/[^/]+/(?:speckit[.-])?([^/]+?)(?:/SKILL|\.agent|\.prompt)?\.(?:md|toml)"
)


BUNDLED = re.compile(r"^\.specify/(extensions|workflows)/|/speckit[.-](git|agent-context)[.-]")


def words(line: str) -> list[str]:
    """Letters and digits only, without a list's number, which formatters and merges change."""
    return re.findall(r"[^\W_]+", re.sub(r"^[\s>]*\d+[.)]\s", "", line).casefold())


def worded(text: str) -> dict[str, Counter[str]]:
    return {"".join(found): Counter(found) for line in text.split("\n") if (found := words(line))}


def absent(wanted: str, live: str, alien: str) -> list[str]:
    """The lines of `wanted` not in `live`. 90% of a line's words will do, but not in a line of `alien`."""
    have, others = worded(live), worded(alien)
    near = [bag for key, bag in have.items() if key not in others]
    return [key for key, bag in worded(wanted).items()
            if key not in have and all((bag & b).total() < 0.9 * bag.total() for b in near)]  # fmt: skip


def is_current(old: str, live: str, stock: str, deleted: list[str]) -> bool:
    """Whether `live` holds 90% of the stock lines that `old` lacked, but for those the user deleted."""
    had = "".join(word for line in old.split("\n") for word in words(line))  # however its lines were wrapped
    new = {
        key for key in worded(stock) if key not in had and f"{crc32(key.encode()) >> 8:06x}" not in deleted
    }
    return len(new.intersection(absent(stock, live, old))) <= 0.1 * len(new)


def command_of(path: str) -> str | None:
    return found[1].replace(".", "-") if (found := COMMAND.fullmatch(path)) else None


def counterparts(path: str, agents: list[str], layouts: Layouts, before: Files) -> Files:
    """The stock files that stand for `path`, by their paths. Each comes before those it supersedes."""
    if (name := command_of(path)) is None:
        return next(({path: each[path]} for known in layouts.values() for each in known if path in each), {})
    found: Files = {}
    for agent in [a for a in agents if path.split("/")[0] in FOLDERS.get(a, f".{a}").split()][:1]:
        for layout in layouts[agent]:
            same = sorted((p for p in layout if command_of(p) == name), key=lambda p: -len(layout[p]))
            if path in layout and (path == same[0] or same[0] in before):
                return found | {path: layout[path]}  # still shipped, unless it has shrunk to a pointer
            found |= {p: layout[p] for p in same[:1]}
    return found


def score(project: Json, layouts: Layouts, before: Files, after: Files, said: Json) -> Counts:
    """What became of each labelled file. `said` is the product's own account, if it gave any."""
    found = []
    for path, label in project["labels"].items():
        kind, old = label["kind"] if isinstance(label, dict) else label, before[path]
        counts, state = [], said.get("states", {}).get(path, "unknown")
        if "states" in said and state not in STATES[kind].split():
            counts.append("states_unknown" if state == "unknown" else "states_wrong")
        stocks = counterparts(path, project["agents"], layouts, before)
        home = next((p for p in stocks if p in after and (p not in before or path not in after)), path)
        override = home.replace(".specify/templates/", ".specify/templates/overrides/")
        where = override if override in after and override not in before else home
        live, stock = after.get(where, ""), stocks.get(home) or next(reversed(stocks.values()), "")
        conflict = bool({path, home, where} & said.get("conflicts", set()))
        counts += ["duplicates"] * (
            home != path and len(worded(after.get(path, ""))) > 3
        )  # more than a pointer
        if kind == "own":
            counts += ["own_lost"] * bool(absent(old, after.get(path, ""), ""))
        elif kind in ("unedited", "format"):
            counts.append("unedited_files")
            counts += ["false_alarms"] * (conflict or bool({path, home} & said.get("replaced", set())))
            if stocks and not conflict and not (where in after and is_current(old, live, stock, [])):
                counts.append("bundled_stale" if BUNDLED.search(path) else "unedited_stale")
        else:
            counts.append("edited_files")
            lines = old.split("\n")
            there = not absent("\n".join(lines[number - 1] for number in label["lines"]), live, stock)
            if conflict:
                counts += ["conflict"] + ["conflict_edit_live"] * there
            elif there and stocks:
                behind = (
                    "kept" if kind == "rewritten" else "bundled_stale" if BUNDLED.search(path) else "stale"
                )
                counts += ["in_force", "merged" if is_current(old, live, stock, label["deleted"]) else behind]
            else:
                counts.append("retired" if there else "lost")
        found += [(count, path) for count in counts]
    return found
