"""Builds and installs this checkout, times every verb beside git, and prints one Markdown table.

    python benchmarks/speed [SECTION ...] [--earlier PROGRAM]

Without a section, all run but `100000-rest` (the longest verbs at that size) and `space`.
Rows also go to standard error as they are measured.
Run it with the development environment's Python, on a machine that is doing nothing else.
"""

import argparse
import shutil
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import extremes
import histories
import installs
import table
import upgrades
import verbs
from tools import Tool

SECTIONS = {
    "project": partial(verbs.measure, files=verbs.FEW),
    "10000": partial(verbs.measure, files=verbs.MANY),
    "year": histories.year,
    "page": histories.page,
    "home": extremes.large_home,
    "upgrade": upgrades.small,
    "extensions": upgrades.large,
    "100000": partial(verbs.measure, files=verbs.VERY_MANY),
    "100000-rest": partial(verbs.measure, files=verbs.VERY_MANY, longest=True),
    "space": extremes.space,
}
_ONLY_IF_NAMED = ("100000-rest", "space")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add = parser.add_argument
    add(
        "sections",
        nargs="*",
        metavar="SECTION",
        help=f"{', '.join(SECTIONS)}, earlier",
    )
    add("--earlier", type=Path, metavar="PROGRAM", help="an earlier spk-snap, for the section of that name")
    add("--only", nargs="+", default=[], metavar="TEXT", help="only the verbs whose rows have such a text")
    add("--rounds", type=int, default=9, metavar="N", help="time each verb at most so often")
    add("--program", type=Path, help="an installed spk-snap[mcp], to time in place of this checkout")
    add("--cpu", action="store_true", help="give only the commands, in CPU time, for a busy machine")
    add("--scratch", type=Path, help="keeps the projects and corpora for the next run, about 1 GB")
    options = parser.parse_args()
    sections = SECTIONS
    if options.earlier:
        sections = {"earlier": partial(verbs.beside_earlier, program=options.earlier.absolute())} | SECTIONS
    chosen = options.sections or [name for name in sections if name not in _ONLY_IF_NAMED]
    if unknown := [name for name in chosen if name not in sections]:
        parser.error(f"there is no section {unknown[0]}; these are there: {', '.join(sections)}")

    scratch = (options.scratch or Path(tempfile.gettempdir(), "spk-snap-speed")).resolve()
    scratch.mkdir(parents=True, exist_ok=True)
    start, Tool.counts_cpu = time.monotonic(), options.cpu
    program = options.program.absolute() if options.program else installs.spk_snap(scratch)
    run, rows, failed = verbs.Run(scratch, program, options.only, options.rounds), [], []
    for name in chosen:
        try:
            for row in sections[name](run):
                rows.append(row)
                print(f"{time.monotonic() - start:4.0f} s", table.line(row.cells()), file=sys.stderr)
        except (SystemExit, Exception) as error:  # The other sections are still worth their time.
            failed.append(f"The section {name} stopped: {error!r}")
        except KeyboardInterrupt:
            failed.append(f"The run was interrupted in the section {name}.")
            break
    print(table.markdown([*rows, *verbs.overall(rows)]))
    if left_out := [name for name in SECTIONS if name not in chosen]:
        print(f"These sections were not run: {', '.join(left_out)}.")
    module = "with" if installs.has_c_module(program) else "without"
    clock = "CPU time" if options.cpu else "time on the clock"
    print(f"Commands are in {clock}, {module} the C module. The run took {time.monotonic() - start:.0f} s.")
    if failed:
        raise SystemExit("\n".join(failed))
    shutil.rmtree(scratch / "work")


if __name__ == "__main__":
    main()
