"""Replays real three-way merges from public git history through `spk-snap wrap`, beside `git merge-file`.

python benchmarks/merges/history.py REPOS

A case in cases.json names four blobs: base, ours, theirs, and the result that people committed. Its `wrong`
is the digest of a result that was read and found wrong (model-labelled). Nothing from a repository is
run. It exits 1 if a target is missed.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from zlib import crc32

Case = dict[str, Any]
SIDES = ("base", "ours", "theirs")
BATCH = 100
TOTALS = {
    "cases": "",
    "missing": "their repository or a blob is not there",
    "git_conflicts": "",
    "settled": "git conflicts, and we are clean",
    "settled_as_people": "...with the words that people committed",
    "needless_conflicts": "git gives what people committed, and we conflict",
    "other_bytes": "git gives what people committed, and we give something else",
    "doubled": "we are clean, with more copies of a long line than either side, or people, had",
    "known_wrong": "we give a result that was found wrong",
}
AT_LEAST = {"settled": 440, "settled_as_people": 220}
AT_MOST = {"missing": 0, "needless_conflicts": 8, "other_bytes": 3, "doubled": 0, "known_wrong": 0}


class Versions(NamedTuple):
    base: bytes
    ours: bytes
    theirs: bytes
    people: bytes


def load(repos: Path, case: Case) -> Versions | None:
    place = repos / case["repo"].replace("/", "+")
    place = place / "repo" if (place / "repo").is_dir() else place
    names = "\n".join(case["blobs"]).encode()
    rest = subprocess.run(
        ["git", "-C", place, "cat-file", "--batch"], input=names, capture_output=True
    ).stdout
    blobs = []
    for _ in case["blobs"]:
        header, _, rest = rest.partition(b"\n")
        if header.split()[1:2] != [b"blob"]:
            return None
        size = int(header.split()[2])
        blobs.append(rest[:size])
        rest = rest[size + 1 :]
    return Versions(*blobs)


def digest(data: bytes) -> str:
    return f"{crc32(b' '.join(data.split())):08x}"


def is_doubled(result: bytes, *others: bytes) -> bool:
    ours, *rest = (Counter(map(bytes.strip, text.splitlines())) for text in (result, *others))
    return any(len(line) > 40 and n > 1 and all(each[line] <= 1 for each in rest) for line, n in ours.items())


def judged(case: Case, versions: Versions, by_git: bytes | None, result: bytes | None) -> list[str]:
    """The totals that a case counts in. A merge is None where it conflicts."""
    found = ["cases"] + ["git_conflicts"] * (by_git is None)
    if result is None:
        return found + ["needless_conflicts"] * (by_git == versions.people)
    counts = {
        "settled": by_git is None,
        "settled_as_people": by_git is None and digest(result) == digest(versions.people),
        "other_bytes": by_git == versions.people != result,
        "doubled": result != by_git and is_doubled(result, *versions[1:]),
        "known_wrong": digest(result) == case.get("wrong"),
    }
    return found + [total for total, counted in counts.items() if counted]


def replayed(snap: str, top: Path, cases: list[tuple[Case, Versions]]) -> Iterator[tuple[Case, list[str]]]:
    """The base is shipped, ours is written over it, and theirs is shipped."""
    paths = [f".claude/{number}/{Path(case['path']).name}" for number, (case, _) in enumerate(cases)]
    for path, (_, versions) in zip(paths, cases, strict=True):
        for side, data in zip(SIDES, versions, strict=False):
            (top / side / path).parent.mkdir(parents=True)
            (top / side / path).write_bytes(data)
    (root := top / "project").mkdir()
    env = os.environ | {"SPK_SNAP_STATE_DIR": str(top / "state")}
    run = partial(subprocess.run, cwd=root, capture_output=True, env=env)
    for side in SIDES:
        run([snap, "wrap", "--"] * (side != "ours") + ["cp", "-r", f"../{side}/.", "."], check=True)
    conflicts = json.loads(run([snap, "status", "--json"]).stdout)["conflicts"]
    for path, (case, versions) in zip(paths, cases, strict=True):
        git = run(["git", "merge-file", "-p", *(f"../{side}/{path}" for side in ("ours", "base", "theirs"))])
        result = None if path in conflicts else (root / path).read_bytes()
        yield case, judged(case, versions, None if git.returncode else git.stdout, result)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("repos", type=Path, help="a folder with a git directory owner+name for each")
    parser.add_argument("--cases", type=Path, default=Path(__file__).with_name("cases.json"))
    parser.add_argument(
        "--snap", type=os.path.abspath, default=shutil.which("spk-snap"), help="the one to try"
    )
    parser.add_argument(
        "--list", action="append", default=[], choices=TOTALS, help="print this total's cases"
    )
    options = parser.parse_args()
    if not options.snap:
        parser.error("spk-snap is not on the PATH: name it with --snap")
    cases, totals = json.loads(options.cases.read_bytes()), Counter(dict.fromkeys(TOTALS, 0))
    for start in range(0, len(cases), BATCH):
        batch = [(case, load(options.repos, case)) for case in cases[start : start + BATCH]]
        results = [(case, ["missing"]) for case, versions in batch if not versions]
        if loaded := [(case, versions) for case, versions in batch if versions]:
            with tempfile.TemporaryDirectory() as top:
                results += replayed(options.snap, Path(top), loaded)
        for case, found in results:
            totals.update(found)
            for total in set(found) & set(options.list):
                print(total, case["repo"], case["path"], *case["blobs"])
    missed = {total for total, least in AT_LEAST.items() if totals[total] < least}
    missed |= {total for total, most in AT_MOST.items() if totals[total] > most}
    for total, meaning in TOTALS.items():
        print(f"{total:20}{totals[total]:6}  {meaning}{'  MISSED' * (total in missed)}")
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main())
