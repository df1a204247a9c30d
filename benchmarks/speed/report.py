"""The results as Markdown tables, and against their targets."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from everyday import LINES

OURS, EARLIER = "spk-snap", "earlier"
#: Each with the most that it should take at 10,000 and at 100,000 files, as a ratio to git.
OPERATIONS = {
    "hook": ("`hook`, nothing changed", 1.0, 0.7),
    "first": ("first `checkpoint`", 0.18, 0.15),
    "changed": ("`checkpoint`, 1% changed", 0.85, 0.5),
    "unchanged": ("`checkpoint`, nothing changed", 1.7, 0.8),
    "wrap": ("`wrap -- true`", 1.2, 0.7),
    "restore": ("`restore --yes` of 1%", 2.2, 1.5),
    "size": ("store on disk", 0.4, 0.4),
}
Results = dict[str, Any]


def _table(head: list[str], rows: list[list[str]]) -> str:
    lines = [head, ["---", *["--:"] * (len(head) - 1)], *rows]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def _amount(value: float, key: str = "") -> str:
    return f"{value / 1e6:,.1f} MB" if key == "size" else f"{value * 1000:,.0f} ms"


def _everyday(results: Results) -> Iterator[tuple[str, str, float, float, float]]:
    for line, (ours, bare) in results.get("commands", {}).items():
        label = "`hook`, nothing changed" if line == "hook" else f"`{line}`"
        yield label, "Python's start", ours, bare, LINES[line]
    if pair := results.get("upgrade"):
        yield "`upgrade --yes` from 0.9.4, first use", "Spec Kit's upgrade", *pair, 2
    if pair := results.get("large-upgrade"):
        yield "our part of an upgrade, with 5 agents and 60 extensions", "Spec Kit's part", *pair, 0.15


def tables(results: Results) -> dict[str, str]:
    """By the name of their place in the manual."""
    found = {}
    rows = [
        [label, _amount(ours), f"{yardstick}, {_amount(theirs)}", f"{ours / theirs:.{1 + (ours < theirs)}f}"]
        for label, yardstick, ours, theirs, _ in _everyday(results)
    ]
    if rows:
        found["everyday"] = _table(["A Spec Kit project", OURS, "Beside", "Ratio"], rows)
    for files, measured in results["corpora"].items():
        cells = {
            key: {name: each[name] for name in each if name != EARLIER} for key, each in measured.items()
        }
        rows = [
            [label, *(_amount(each, key) for each in cells[key].values()), f"{_ratio(cells[key]):.2f}"]
            for key, (label, *_) in OPERATIONS.items()
        ]
        found[files] = _table([f"{int(files):,} files", *cells["first"], "Ratio to git"], rows)
    for part, title in (("space", "Space and memory"), ("prompts", "The store after 5,000 hook snapshots")):
        if part in results:
            found[part] = _table([title, OURS], [list(each) for each in results[part].items()])
    return found


def _ratio(cell: dict[str, float]) -> float:
    return cell[OURS] / cell["git"]


def verdicts(results: Results) -> str:
    rows = [(label, ours / theirs, most) for label, _, ours, theirs, most in _everyday(results)]
    for column, files in enumerate(("10000", "100000")):
        if cells := results["corpora"].get(files):
            for key, (label, *most) in OPERATIONS.items():
                rows.append((f"{int(files):,} files: {label}", _ratio(cells[key]), most[column]))
    if pair := results.get("large-home"):
        rows.append(("the idle hook with a large home, in CPU time", pair[0] / pair[1], 2.5))
    if pair := results.get("idle"):
        rows.append(("the idle hook, to the earlier release", pair[0] / pair[1], 1))
    for files, cells in results["corpora"].items():
        rows += [
            (f"{int(files):,} files: {key}, to the earlier release", cell[OURS] / cell[EARLIER], 1)
            for key, cell in cells.items()
            if EARLIER in cell
        ]
    return "".join(
        f"{label.replace('`', ''):<58}{ratio:6.2f}  at most {most:<5}{'met' if ratio <= most else 'MISSED'}\n"
        for label, ratio, most in rows
    )


def rewrite(page: Path, results: Results) -> None:
    """Put each table below the comment that bears its name."""
    text = page.read_text(encoding="utf-8")
    for name, table in tables(results).items():
        text = re.sub(rf"(<!-- {name} -->\n)(\|.*\n)*", lambda found, table=table: found[1] + table, text)
    page.write_text(text, encoding="utf-8")
