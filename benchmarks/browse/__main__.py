"""Times `browse` on a long history of a real project, and the opening of its page in chromium.

    python benchmarks/browse PROJECT [--snapshots 1000]

It works on a copy. Before each checkpoint it rewords, adds and removes lines in up to three of the
project's Markdown files. Every twentieth time it also adds a new file. The targets are 10 MB, 2 s and 1 s.
"""

import argparse
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from spk_snap import Project

RUNS = 3


def build(root: Path, snapshots: int) -> str:
    """Returns the path of the file that changes most."""
    project, chance = Project.open(root, search=False), random.Random(1)
    project.checkpoint("start")
    folders = [root / path for path in project.status().protected if (root / path).is_dir()]
    files = sorted(file for folder in folders for file in folder.rglob("*.md") if file.stat().st_size > 500)
    busiest = chance.choice(files)
    for number in range(snapshots - 1):
        for file in [busiest, *chance.sample(files, 2)][chance.randrange(3) :]:
            file.write_text(edited(file.read_text(errors="replace"), chance))
        if number % 20 == 0:
            lines = chance.choice(files).read_text(errors="replace").splitlines()
            (root / f".specify/memory/note-{number}.md").write_text("".join(f"{x} {number}\n" for x in lines))
        project.checkpoint(f"n{number}")
    return busiest.relative_to(root).as_posix()


def edited(text: str, chance: random.Random) -> str:
    lines, words = text.split("\n"), text.split()
    for _ in range(3):
        at = chance.randrange(len(lines))
        line = lines[at].split(" ")
        line[chance.randrange(len(line))] = chance.choice(words)
        lines[at] = " ".join(line)
    del lines[chance.randrange(len(lines))]
    at = chance.randrange(len(lines))
    lines[at:at] = [" ".join(chance.choices(words, k=12)) for _ in range(2)]
    return "\n".join(lines)


def measure(root: Path, busiest: str) -> None:
    for _ in range(RUNS):
        start, before = time.perf_counter(), os.times()
        command = [sys.executable, "-m", "spk_snap", "browse", "--json"]
        page = json.loads(subprocess.run(command, cwd=root, check=True, capture_output=True).stdout)
        wall, cpu = time.perf_counter() - start, sum(os.times()[2:4]) - sum(before[2:4])
        print(f"browse: {wall:.2f} s ({cpu:.2f} s of CPU)")
    whole = "cut short" if page["cut_at"] else "whole"
    print(f"page: {page['snapshots']:,} snapshots, {page['size'] / 1e6:.1f} MB, {whole}")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for view in ("", f"view=files&file={busiest}", "q=the"):
            tab = browser.new_page()
            meter = tab.context.new_cdp_session(tab)
            meter.send("Performance.enable", {"timeDomain": "threadTicks"})
            tab.goto(f"{Path(page['file']).as_uri()}#{view}")
            drawn = tab.evaluate("new Promise(done => requestAnimationFrame(() => done(performance.now())))")
            metrics = {
                each["name"]: each["value"] for each in meter.send("Performance.getMetrics")["metrics"]
            }
            print(f"opening #{view}: {drawn / 1000:.2f} s ({metrics['TaskDuration']:.2f} s of the tab's CPU)")
            tab.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("project", type=Path, help="a checkout of a project that uses Spec Kit")
    parser.add_argument("--snapshots", type=int, default=1000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["SPK_SNAP_STATE_DIR"] = os.path.join(scratch, "state")
        root = Path(scratch, "project")
        # Links are copied as files, so that no edit can reach the original.
        left_out = shutil.ignore_patterns(".git", ".snapshots")
        shutil.copytree(options.project, root, ignore=left_out, ignore_dangling_symlinks=True)
        measure(root, build(root, options.snapshots))


if __name__ == "__main__":
    main()
