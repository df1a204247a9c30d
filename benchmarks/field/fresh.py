"""Makes a fresh project of every agent, in both script types, with and without the bundled add-ons.

In each, `doctor` must find nothing, and `edits` no edit.

python benchmarks/field/fresh.py --specify FOLDER
"""

import argparse
import os
import sys
import tempfile
from itertools import product
from pathlib import Path

from trial import INIT, Trial, run

from spk_snap import Project
from spk_snap.kits.speckit import layouts

EXTENSIONS = ("agent-context", "assess", "bug", "git", "github")
PRESETS = {"sh": "lean", "ps": "constitution-sync"}


def faults(trial: Trial, agent: str, script: str, *, addons: bool) -> list[str]:
    options = ["--integration-options=--commands-dir .ours"] if agent == "generic" else []
    if addons:
        options += [*(f"--extension={key}" for key in EXTENSIONS), "--preset", PRESETS[script]]
    with tempfile.TemporaryDirectory(dir=trial.scratch) as folder:
        root, env = trial.room(folder)
        if run(root, env, *INIT, "--integration", agent, "--script", script, *options)[0]:
            return ["specify init failed"]
        project = Project.open(root)
        found = [f"{each.code} {each.path}" for each in project.doctor()]
        return found + [f"edited {each.path}" for each in project.edits() if each.state == "edited"]


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "--specify", type=Path, required=True, help="the folder that holds Spec Kit's specify"
    )
    parser.add_argument("--only", default="", metavar="KEY", help="only this agent")
    options = parser.parse_args()
    agents = [key for key, each in layouts.agents().items() if not each.retired and options.only in ("", key)]
    cases, faulty = list(product(agents, PRESETS, (False, True))), 0
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["SPK_SNAP_STATE_DIR"] = os.path.join(scratch, "state")
        trial = Trial(options, Path(scratch).resolve())
        for agent, script, addons in cases:
            if found := faults(trial, agent, script, addons=addons):
                faulty += 1
                print(agent, script, "with add-ons:" if addons else "plain:", *found, sep="\n    ")
    print(f"{faulty} of {len(cases)} fresh projects have a finding or an edit")
    return int(faulty > 0)


if __name__ == "__main__":
    sys.exit(main())
