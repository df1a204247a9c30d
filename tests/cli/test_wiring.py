import os
import subprocess
import sys
import sysconfig

import pytest
from support.commands import py
from support.sandbox import SPK_SNAP, M

import spk_snap


def test_version_and_help(empty):
    assert empty.run("--version").out.strip() == f"spk-snap {spk_snap.__version__}"
    assert "checkpoint" in empty.run(code=2).out
    done = subprocess.run(
        [sys.executable, "-m", "spk_snap", "wrap", "-h"], capture_output=True, encoding="utf-8"
    )
    assert done.returncode == 0 and "--verbatim" in done.stdout


@pytest.mark.parametrize(
    ("arguments", "code", "kind"),
    [
        (["list", "--limit", "x"], 2, "usage"),
        (["show", "nope"], 1, "not-found"),
        (["checkpoint", "a b"], 2, "usage"),
        (["-C", "nowhere", "list"], 1, "not-found"),
    ],
)
def test_errors_are_json_too(box, arguments, code, kind):
    error = box.json(*arguments, code=code)["error"]
    assert (error["code"], error["exit_code"]) == (kind, code) and error["message"] and error["hint"]


def test_dash_c_is_as_if_started_there(box):
    result = box.run("-C", "../project/src", "wrap", "--", *py("print(os.getcwd())"), cwd="../out")
    assert result.out.strip() == str(box / "src") and box.store.exists()


def test_shell_completion_offers_commands_and_snapshots(box):
    box.api.checkpoint("one")

    def complete(*words):
        env = {
            "_SPK_SNAP_COMPLETE": "complete_bash",
            "COMP_WORDS": " ".join(["spk-snap", *words]),
            "COMP_CWORD": str(len(words)),
        }
        return box.run(env=env).out.split()

    assert complete("roll") == ["rollback"] and complete("restore", "o") == ["one"]


def test_a_reader_that_hangs_up_gets_no_complaint(box):
    box.write(M, "line\n" * 100_000)
    box.api.checkpoint()
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([SPK_SNAP, "show", "last", M], cwd=box.root, **pipes) as process:
        assert process.stdout.readline() == b"line\n"
        process.stdout.close()
        assert process.stderr.read() == b""


def test_output_survives_a_terminal_that_only_knows_ascii(box):
    box.api.checkpoint(message="憲法")
    assert "\\u61b2" in box.run("list", env={"PYTHONIOENCODING": "ascii"}).out


def test_the_library_never_prints(box, capfd):
    project = spk_snap.Project.open(box.root)
    project.checkpoint("one")
    project.run([sys.executable, "-c", f"open({M!r}, 'w')"])
    project.restore("one")
    assert capfd.readouterr() == ("", "") and os.fspath(project) == str(project.root) == str(box.root)


def test_help_shows_no_python_types(empty):
    page = empty.run("wrap", "--help").out
    assert "Usage: spk-snap wrap [OPTIONS] -- CMD...\n" in page and "<" not in page


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="needs free-threaded Python")
def test_free_threaded_python_has_nothing_to_warn_of(box):
    assert box.run("checkpoint").err == box.run("status").err == ""
