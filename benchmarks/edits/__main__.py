"""Makes random small edits in real Spec Kit projects, and counts what becomes of them.

    python benchmarks/edits --edits 5000 [--repos FOLDER]

It needs uv. With the repositories of `benchmarks/field`, it also edits projects from before manifests.
It exits 1 if an edit goes in silence or is called untouched, or if fewer than four in five end in force.
"""

import argparse
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from course import INIT, ROUTES, Course

NEWEST = "1.2.3"
RELEASES = ("0.9.4", "0.11.10", "0.14.0", "0.16.5", "1.0.1")
#: The last three had other layouts in the first of those releases.
AGENTS = ("claude", "gemini", "codex", "goose", "qwen", "cursor-agent", "copilot", "kilocode", "kimi")
OTHERS = ("claude", "gemini", "goose", "copilot")
FATES = ("in force", "conflict", "named", "silent")
TRIALS = 3


def isolate(scratch):
    os.environ.setdefault("UV_CACHE_DIR", os.path.expanduser("~/.cache/uv"))
    os.environ.update(HOME=f"{scratch}/home", SPK_SNAP_STATE_DIR=f"{scratch}/state", SPK_SNAP_OFFLINE="1")
    for kind in ("", "INTEGRATION_", "PRESET_", "WORKFLOW_", "STEP_"):
        os.environ[f"SPECKIT_{kind}CATALOG_URL"] = "http://127.0.0.1:9/"


def silence():
    """A wrapped `specify` writes to our output."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)


def install(releases, version):
    if (releases / version / "specify").exists():
        return
    places = {"UV_TOOL_DIR": f"{releases}/{version}/tools", "UV_TOOL_BIN_DIR": f"{releases}/{version}"}
    command = [
        "uv",
        "tool",
        "install",
        "-q",
        "--compile-bytecode",
        "-p",
        sys.executable,
        f"specify-cli=={version}",
    ]
    subprocess.run(command, env=os.environ | places, check=True)


def made_by(releases, version, agent, folder, script="sh"):
    folder.mkdir()
    command = [f"{releases}/{version}/specify", *INIT[1:], agent, "--script", script]
    subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, check=True)
    shutil.rmtree(folder / ".git", ignore_errors=True)
    return folder


def checked_out(repos, project, folder):
    """The untouched kit files of a real project, and nothing else of it."""
    place = repos / project["repo"].replace("/", "+")
    paths = [path for path, label in project["labels"].items() if label == "unedited"]
    for path in paths:
        show = ["git", "-C", place / "repo" if (place / "repo").is_dir() else place, "show"]
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(subprocess.check_output([*show, f"{project['commit']}:{path}"]))
    return folder


def course(options, scratch, number):
    rng, route = random.Random(f"{options.seed} {number}"), ROUTES[number % len(ROUTES)]
    with tempfile.TemporaryDirectory(dir=scratch) as name:
        folder, agent = Path(name), rng.choice(AGENTS)
        if options.old and route != "switch" and rng.random() < 0.4:
            project = rng.choice(options.old)
            origin, agent = project["repo"], project["agents"][0]
            start = checked_out(options.repos, project, folder / "start")
        else:
            origin = rng.choice([NEWEST, *RELEASES[-2:]] if route == "switch" else RELEASES)
            start = made_by(
                options.releases,
                origin,
                agent,
                folder / "start",
                rng.choice(["sh", "sh", "ps"]) if "upgrade" in route else "sh",
            )
        other = rng.choice([each for each in OTHERS if each != agent])
        elsewhere = made_by(options.releases, NEWEST, other, folder / "other") if "another" in route else None
        way = Course(start, agent, route, other, elsewhere, folder)
        verdicts = [each for trial in range(TRIALS) for each in way.trial(f"{options.seed}-{number}-{trial}")]
    return route, f"{number}: {route}, {origin}, {agent}, {other}", verdicts


def report(totals):
    print(f"{'':26}{'edits':>7}", *(f"{fate:>10}" for fate in (*FATES, "untouched")))
    for route in (*ROUTES, "all"):
        size = sum(totals[route, fate] for fate in FATES)
        print(f"{route:26}{size:7}", *(f"{totals[route, fate]:10}" for fate in (*FATES, "untouched")))


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--edits", type=int, default=5000, help="make at least this many")
    parser.add_argument("--repos", type=Path, help="holds a git directory owner+name for each field project")
    parser.add_argument("--releases", type=Path, help="keeps the installed releases for the next run")
    parser.add_argument("--seed", default="0")
    parser.add_argument("--first", type=int, default=0, help="the number of the first course")
    parser.add_argument("--jobs", type=int, default=1)
    options, totals = parser.parse_args(), Counter()
    projects = (
        json.loads((Path(__file__).parents[1] / "field/projects.json").read_bytes()) if options.repos else []
    )
    options.old = [
        each
        for each in projects
        if each["era"] == "none"
        and len(each["agents"]) == 1
        and list(each["labels"].values()).count("unedited") > 12
    ]
    with tempfile.TemporaryDirectory() as scratch:
        options.releases = (options.releases or Path(scratch)).resolve()
        for version in (*RELEASES, NEWEST):
            install(options.releases, version)
        isolate(scratch)
        os.environ["PATH"] = f"{options.releases}/{NEWEST}{os.pathsep}{os.environ['PATH']}"
        with ProcessPoolExecutor(options.jobs, initializer=silence) as pool:
            number = options.first
            while sum(totals["all", fate] for fate in FATES) < options.edits:
                batch = [
                    pool.submit(course, options, scratch, number := number + 1) for _ in range(options.jobs)
                ]
                for route, title, verdicts in (each.result() for each in batch):
                    print(title, dict(Counter(each.fate for each in verdicts)), file=sys.stderr)
                    for verdict in verdicts:
                        marks = [verdict.fate, *["untouched"] * verdict.is_called_untouched]
                        totals.update((each, mark) for each in (route, "all") for mark in marks)
                        if verdict.fate == "silent" or verdict.is_called_untouched:
                            print(title, verdict, flush=True)
    report(totals)
    size = sum(totals["all", fate] for fate in FATES)
    return bool(
        totals["all", "silent"] or totals["all", "untouched"] or totals["all", "in force"] < 0.8 * size
    )


if __name__ == "__main__":
    sys.exit(main())
