"""The main job, on real Spec Kit, in a scratch folder that is removed afterwards. Needs only Python."""

import os
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
BIN, SCRIPT = ("Scripts", "ps") if os.name == "nt" else ("bin", "sh")
INIT = f"specify init --here --force --ai claude --script {SCRIPT} --ignore-agent-tools"
EDITS = {
    ".specify/memory/constitution.md": "Our constitution: weeks of work",
    ".specify/templates/plan-template.md": "## Our rollout checklist",
    ".claude/skills/speckit-plan/SKILL.md": "Our rule: name the riskiest step first.",
}


def main(scratch):
    tools, project = scratch / "venv" / BIN, scratch / "project"
    env = os.environ | {
        "PATH": f"{tools}{os.pathsep}{os.environ['PATH']}",
        "SPK_SNAP_STATE_DIR": str(scratch / "state"),
        "UV_CACHE_DIR": str(scratch / "uv"),
        "UV_PYTHON": sys.executable,
        "PYTHONUTF8": "1",
        "PAGER": "",
    }

    def run(line, *more, stdout=None):
        program, *words = line.split()
        if subprocess.call([tools / program, *words, *more], cwd=project, env=env, stdout=stdout):
            sys.exit(f"This failed: {line}")

    def show(line, stdout=None):
        print(f"\n$ {line}", flush=True)
        run(line, stdout=stdout)

    def files():
        found = (path for path in project.rglob("*") if not {".git", ".snapshots"} & set(path.parts))
        return {path: path.read_bytes() for path in found if path.is_file()}

    print(f"Installing spk-snap, uv and Spec Kit 1.2.3 into {scratch} ...", flush=True)
    project.mkdir()
    venv.create(tools.parent, with_pip=True, symlinks=os.name != "nt")
    run("python -m pip install -qq --disable-pip-version-check uv specify-cli==1.2.3", CHECKOUT)

    print("Making a project with Spec Kit 0.9.4, and editing three of its files ...", flush=True)
    run(
        f"uvx --quiet --from specify-cli==0.9.4 {INIT.replace('--ai', '--integration')}",
        stdout=subprocess.DEVNULL,
    )
    for path, text in EDITS.items():
        with open(project / path, "a", encoding="utf-8") as file:
            file.write(f"\n{text}\n")
    before = files()

    show(f"spk-snap wrap -- {INIT}", stdout=subprocess.DEVNULL)  # Spec Kit's own banner is left out.
    print()
    for path, text in {".specify/init-options.json": '"speckit_version": "1.2.3"', **EDITS}.items():
        if text not in (project / path).read_text(encoding="utf-8"):
            sys.exit(f"{path} lacks: {text}")
        print(f"{path} has: {text}")
    show("spk-snap doctor")
    show("spk-snap list")
    show("spk-snap rollback")
    if files() != before:
        sys.exit("The files differ from the start.")
    print("\nChecked: every file is back, byte for byte.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        main(Path(folder).resolve())
