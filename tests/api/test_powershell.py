"""A project as Windows users have it: PowerShell scripts, and CRLF from git."""

import os
import shutil
import subprocess
from pathlib import Path

from support.sandbox import M, T

SCRIPT = ".specify/scripts/powershell/setup-plan.ps1"
SKILL = ".claude/skills/speckit-plan/SKILL.md"
EDITS = {
    M: "Weeks of work.\r\n",
    T: "\r\n## Threat Model\r\n\r\nName the assets.\r\n",
    SKILL: "\r\n## Team rule\r\n\r\nEvery plan names its rollback.\r\n",
}
STRICT = "$ErrorActionPreference = 'Stop'\r\n"
OURS = "$ProgressPreference = 'SilentlyContinue'\r\n"
PARSE = Path(__file__).parents[1] / "support/parse.ps1"


def test_it_is_upgraded_with_its_edits_and_rolled_back_exactly(empty, speckits, on_path):
    init = ("init", "--here", "--force", "--integration", "claude", "--script", "ps", "--ignore-agent-tools")
    speckits.specify("0.9.4", empty.root, *init, "--no-git")
    for path, (_, data) in empty.picture().items():
        if data:
            empty.write(path, data.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n"))
    shipped = empty.read(SCRIPT)
    for path, text in EDITS.items():
        empty.append(path, text)
    empty.replace(SCRIPT, STRICT, STRICT + OURS)
    before = empty.picture()
    on_path("1.2.3")

    empty.run("upgrade", "--yes")

    assert '"1.2.3"' in empty.read(".specify/init-options.json")
    for path, text in (EDITS | {SCRIPT: STRICT + OURS}).items():
        assert text in empty.read(path) and "\n" not in empty.read(path).replace("\r\n", ""), path
    assert empty.read(SCRIPT).replace(OURS, "") != shipped, "upstream's changes did not arrive"
    if keep := os.environ.get("ACROSS_SYSTEMS"):  # For a pwsh that is outside Wine.
        shutil.copytree(empty / ".specify/scripts", Path(keep, "scripts"))
    elif pwsh := shutil.which("pwsh"):
        quiet = os.environ | {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}
        subprocess.run([pwsh, "-NoProfile", "-File", PARSE, empty.root], env=quiet, check=True)
    empty.run("rollback")
    assert empty.picture() == before
