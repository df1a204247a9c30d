"""Upgrades real public Spec Kit projects in scratch clones, and scores what became of each file.

python benchmarks/field REPOS --specify FOLDER
"""

import argparse
import json
import os
import shutil
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from score import FAULTS, RESULTS, SIZES
from trial import Trial


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "--projects",
        type=Path,
        default=Path(__file__).with_name("projects.json"),
        help="the labelled projects",
    )
    parser.add_argument(
        "--remote", default="https://github.com/", metavar="URL", help="where to clone those that REPOS lacks"
    )
    parser.add_argument("repos", type=Path, help="a folder with a git directory owner+name for each")
    parser.add_argument(
        "--snap", type=os.path.abspath, default=shutil.which("spk-snap"), help="the spk-snap to try"
    )
    parser.add_argument(
        "--specify", type=Path, required=True, help="the folder that holds Spec Kit's specify"
    )
    parser.add_argument("--only", default="", metavar="NAME", help="only the projects whose name holds NAME")
    parser.add_argument("--jobs", type=int, default=1, metavar="N", help="projects at a time")
    parser.add_argument("--extensions", action="store_true", help="also update the extensions")
    parser.add_argument("--bare", action="store_true", help="run Spec Kit's own forced upgrade instead")
    parser.add_argument(
        "-v", action="count", default=0, help="a row per project; twice, also a line per fault"
    )
    options = parser.parse_args()
    if not options.snap:
        parser.error("spk-snap is not on the PATH: name it with --snap")
    projects = [
        p for p in json.loads(options.projects.read_bytes()) if options.only.replace("+", "/") in p["repo"]
    ]
    totals = Counter(dict.fromkeys(SIZES + RESULTS + FAULTS, 0))
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(options.jobs) as pool:
        trial = Trial(options, Path(scratch).resolve())
        for project, found in zip(projects, pool.map(trial.attempt, projects), strict=True):
            totals.update(counts := Counter(count for count, _ in found))
            if options.v:
                row = " ".join(
                    f"{n}={counts[n]}" for n in ["missing_repos", *RESULTS[2:], *FAULTS] if counts[n]
                )
                faults = [
                    f"\n    {n:16} {p}"
                    for n, p in found
                    if options.v > 1 and p and n in [*FAULTS, "conflict"]
                ]
                print(f"{project['repo']:50} {project['era']:13}{row or 'ok'}", *faults, sep="", flush=True)
    print("", *(f"{name:22}{total:6}" for name, total in totals.items()), json.dumps(totals), sep="\n")


if __name__ == "__main__":
    main()
