"""Builds this checkout, installs it, and times it beside git. It prints the tables and the ratios.

    python benchmarks/speed [--write-docs]

Run it with the development environment's Python, on a machine that is doing nothing else.
"""

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path

import everyday
import extras
import folders
import installs
import large_home
import large_upgrade
import report
import tools

PARTS = ("commands", "upgrade", "large-upgrade", "large-home", "folders", "space", "prompts")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add, others = parser.add_argument, {kind.program: kind for kind in tools.OTHERS}
    add("--write-docs", action="store_true", help="put the tables into docs/performance.md")
    add(
        "--parts", nargs="*", choices=PARTS, default=PARTS[:5], help="the last two are slow, and run if named"
    )
    add("--files", type=int, nargs="*", default=[10_000, 100_000], help="the corpora's sizes")
    add("--peers", nargs="*", choices=others, default=[], help="to time besides git")
    add("--beside", type=Path, metavar="PROGRAM", help="an earlier spk-snap, to time in the same run")
    add("--scratch", type=Path, help="keeps the corpora, about 2 GB, and the last run's speed.json")
    options = parser.parse_args()

    scratch, start = (options.scratch or Path(tempfile.gettempdir(), "spk-snap-speed")).resolve(), time.time()
    scratch.mkdir(parents=True, exist_ok=True)
    program = installs.spk_snap(scratch)
    tools.SpkSnap.program = str(program)
    kinds = [tools.SpkSnap, tools.Git, *(others[name] for name in options.peers)]
    results: report.Results = {"corpora": {}, "c_module": installs.has_c_module(program)}
    if options.beside:
        tools.Earlier.program = str(options.beside.absolute())
        kinds.append(tools.Earlier)
        results["idle"] = everyday.idle_hook(scratch)
    measures = {
        "commands": everyday.commands,
        "upgrade": everyday.upgrade,
        "large-upgrade": large_upgrade.measure,
        "large-home": large_home.measure,
    }
    for part, measure in measures.items():
        if part in options.parts:
            print(part, file=sys.stderr)
            results[part] = measure(scratch)
    for files in options.files if "folders" in options.parts else ():
        print(f"{files:,} files", file=sys.stderr)
        results["corpora"][str(files)] = folders.compare(kinds, scratch, files)
    if "space" in options.parts:
        results["space"] = extras.measure(scratch, extras.flat_folder, extras.large_files)
    if "prompts" in options.parts:
        results["prompts"] = extras.measure(scratch, extras.many_prompts)
    (scratch / "speed.json").write_text(json.dumps(results, indent=1) + "\n")
    print(*report.tables(results).values(), report.verdicts(results), sep="\n")
    print(f"{'With' if results['c_module'] else 'Without'} the C module; {time.time() - start:.0f} s in all.")
    if options.write_docs:
        report.rewrite(installs.CHECKOUT / "docs/performance.md", results)


if __name__ == "__main__":
    main()
