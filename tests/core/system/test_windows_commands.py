import json
import os
import subprocess
import sys

import pytest
from support.commands import PYTHON, line, py
from support.sandbox import T, windows_only

from spk_snap.core.errors import ProgramError
from spk_snap.core.reporter import quote_for_windows
from spk_snap.core.system.programs import ask, find_program


@pytest.mark.parametrize(("status", "code"), [(0, 0), (1, 3)])
def test_a_check_keeps_its_quotes(box, status, code):
    box.wrap(py("write(T, 'v2')"), "--check", f'{line([PYTHON])} -c "raise SystemExit({status})"', code=code)
    assert (box.read(T) == "v2") == (status == 0)


@windows_only
@pytest.mark.parametrize("status", [0xFFFFFFFF, 0xC000013A], ids=["minus one", "Ctrl-C"])
@pytest.mark.parametrize("flags", [[], ["-m", "through typer"]])
def test_a_status_of_32_bits_comes_through(box, status, flags):
    box.wrap(py(f"write(T, 'x'); os._exit({status - (1 << 32)})"), *flags, code=status)
    assert box.read(T) == "# Plan\n" and box.api.snapshots()[0].exit_code == status


@windows_only
@pytest.mark.parametrize("name", ["SIGINT", "SIGBREAK"])
def test_a_key_that_interrupts_is_held_until_the_rollback_is_done(box, name):
    code = f"""
import pathlib, signal, spk_snap, threading, time
def press():
    while pathlib.Path({T!r}).read_text() != "x":
        time.sleep(0.01)
    signal.raise_signal(signal.{name})
    pathlib.Path("../out/pressed").touch()
threading.Thread(target=press).start()
spk_snap.Project.open().run({py("write(T, 'x')" + chr(10) + "while not os.listdir('../out'): sleep(0.01)")})
print("went on")
"""
    done = subprocess.run([sys.executable, "-c", code], cwd=box.root, capture_output=True)
    assert done.returncode and not done.stdout
    assert box.read(T) == "# Plan\n" and box.api.snapshots()[0].outcome == "rolled-back"


@windows_only
def test_a_program_in_the_current_folder_runs_only_when_its_path_is_given(box, monkeypatch):
    box.write("tool.cmd", "@echo from here\r\n")
    monkeypatch.chdir(box.root)
    monkeypatch.setenv("PATH", f";{os.environ['PATH']};")
    with pytest.raises(ProgramError, match="command not found"):
        find_program("tool")
    assert ask(["tool"]) is None
    assert box.wrap([".\\tool"]).out.strip() == "from here"


@windows_only
def test_a_batch_files_arguments_stay_text(box):
    box.write("my tool.cmd", f'@"{PYTHON}" -c "import json, sys; print(json.dumps(sys.argv[1:]))" %*\r\n')
    words = ["a&echo>ran", "two words", "", "ends with\\", "(a|b)^"]
    assert json.loads(box.wrap([".\\my tool", *words]).out) == words
    assert json.loads(ask([str(box / "my tool"), *words])) == words
    assert "cmd.exe would change it" in box.wrap([".\\my tool", "%PATH%"], code=126).err


@pytest.mark.parametrize(
    ("word", "quoted"),
    [
        ("C:\\work\\a.md", "C:\\work\\a.md"),
        ("my notes.md", '"my notes.md"'),
        ("it's", '"it\'s"'),
        ("a,b", '"a,b"'),
        ("--to=1.2.3", '"--to=1.2.3"'),
        ("$(it's \u2019)", "'$(it''s \u2019\u2019)'"),
    ],
)
def test_hints_are_quoted_for_powershell(word, quoted):
    assert quote_for_windows(word) == quoted
