import os
import signal
import subprocess
import sys
import time

import pytest
from support.commands import py
from support.sandbox import CONSTITUTION, SPK_SNAP, M, T, posix_only, wait_for

#: Counts its interrupts, takes its time over the first, and then claims success.
PATIENT = f"""
import pathlib, signal, time
seen = []
signal.signal(signal.SIGINT, lambda *_: seen.append(1))
pathlib.Path("{T}").write_text("half done")
print("ready", flush=True)
while not seen:
    time.sleep(0.01)
time.sleep(0.4)
pathlib.Path("{T}").write_text("written late")
print("interrupts:", len(seen), flush=True)
"""


def test_the_exit_code_and_the_output_are_the_commands(box):
    result = box.wrap(
        py("print(input(), end=''); os.write(2, b'warning\\n'); exit(42)"), code=42, stdin=b"input"
    )
    assert result.out == "input" and result.err.startswith("warning\n")


def test_the_command_keeps_the_callers_folder(box):
    assert box.wrap(py("print(os.getcwd())"), cwd="src").out.strip() == str(box / "src")
    assert not (box / "src/.specify").exists()


@posix_only
def test_the_command_does_not_inherit_pythons_ignored_signals(box):
    assert box.wrap("yes | head -n 1").err.startswith("spk-snap: done")


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP", "SIGINT"])
@posix_only
def test_a_signal_to_us_alone_is_forwarded_and_we_die_of_it_after_the_rollback(box, name):
    number = getattr(signal, name)
    process = box.start(
        f"echo x > {T}", preexec_fn=lambda: signal.signal(number, signal.SIG_DFL), then="exec sleep 60"
    )
    process.send_signal(number)
    assert process.wait(30) == -number
    assert box.read(T) == "# Plan\n"


@posix_only
def test_a_command_killed_by_a_signal_is_rolled_back(box):
    box.wrap(f"echo x > {T}; kill -9 $$", code=-signal.SIGKILL)
    assert box.read(T) == "# Plan\n"


@posix_only
def test_under_nohup_a_hangup_changes_nothing(box):
    ignore = lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN)  # noqa: E731
    box.wrap(f"kill -HUP $PPID; sleep 0.2; echo v2 > {T}", preexec_fn=ignore)
    assert box.read(T) == "v2\n"


def test_a_timeout_stops_the_command_and_all_that_it_started(box):
    # A child that lived on would hold the output open, and so be waited for.
    child = "write('../out/began'); sleep(100); write(M, 'late')"
    for seconds in ("1", "5", "30"):  # On a busy machine, it may take a while to begin.
        result = box.wrap(py(f"write(T, 'x'); spawn({child!r}).wait()"), "--timeout", seconds, code=124)
        if (box.out / "began").exists():
            break
    assert (box.out / "began").exists()
    assert f"longer than {seconds} s" in result.err and "still runs" not in result.err
    assert (box.read(T), box.read(M)) == ("# Plan\n", CONSTITUTION)


@pytest.mark.parametrize("code", [0, 1])
def test_something_that_outlives_the_command_lives_on_and_is_mentioned_after_a_failure(box, code):
    child = "while os.path.exists('../out/wait'): sleep(0.01)\nwrite('../out/lived')"
    (box.out / "wait").touch()
    command = py(f"spawn({child!r}); exit({code})")
    with subprocess.Popen(
        [SPK_SNAP, "wrap", "--", *command], cwd=box.root, stderr=subprocess.PIPE
    ) as process:
        try:
            assert process.wait(240) == code
        finally:
            (box.out / "wait").unlink()
        assert (b"still runs" in process.stderr.read()) == bool(code)
    wait_for((box.out / "lived").exists)


@pytest.mark.parametrize("how", ["keyboard", "kill"])
def test_an_interrupt_reaches_the_command_once_and_the_rollback_follows_its_exit(box, how):
    if how == "kill" and sys.platform != "linux":
        pytest.skip("only Linux says who sent a signal")
    with box.terminal("wrap", "--", sys.executable, "-c", PATIENT) as terminal:
        terminal.expect("ready")
        time.sleep(0.2)
        terminal.sendintr() if how == "keyboard" else terminal.kill(signal.SIGINT)
        terminal.expect("interrupts: 1")
        terminal.expect("rolled back")
        terminal.read()
    assert terminal.signalstatus == signal.SIGINT
    assert box.read(T) == "# Plan\n"


@posix_only
def test_interrupts_during_the_rollback_do_not_stop_it(box):
    for number in range(400):
        box.write(f"specs/many/{number}", str(number))
    before = box.picture()
    with box.terminal("wrap", "--", "sh", "-c", "rm -r specs; echo ready; exit 1") as terminal:
        terminal.expect("ready")
        while not (box / "specs/many/399").exists() and terminal.isalive():
            terminal.sendintr()
            time.sleep(0.005)
        terminal.read()
    assert box.picture() == before


def test_prompts_and_job_control_work(box):
    with box.terminal("--norc", "-i", program="bash", env={"PS1": "shell> "}) as shell:
        shell.expect("shell> ")
        shell.sendline(f"""{SPK_SNAP} wrap -- sh -c 'echo "na""me?"; read x; echo $x > specs/answer'""")
        shell.expect(r"name\?")
        shell.sendcontrol("z")
        shell.expect("Stopped")
        shell.sendline("fg")
        shell.expect("answer")
        shell.sendline("Ada")
        shell.expect("To go back")
        shell.sendline("exit")
    assert box.read("specs/answer") == "Ada\n"


def test_a_closed_terminal_does_not_stop_the_rollback(box):
    with box.terminal("wrap", "--", "sh", "-c", f"echo x > {T}; echo ready; sleep 60") as terminal:
        terminal.expect("ready")
        terminal.ptyproc.fileobj.close()
        wait_for(lambda: not terminal.isalive())
    assert box.read(T) == "# Plan\n"


def test_the_api_passes_the_interrupt_on_after_the_rollback(box):
    code = f"""
import os, signal, threading, time, spk_snap
def interrupt():
    while not os.path.exists('../ready'): time.sleep(0.01)
    signal.raise_signal(signal.SIGINT) if os.name == 'nt' else os.kill(os.getpid(), signal.SIGINT)
signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Thread(target=interrupt, daemon=True).start()
spk_snap.Project.open().run({py("write(T, 'x'); write('../ready'); sleep(3)")})
print('went on')
"""
    done = subprocess.run([sys.executable, "-c", code], cwd=box.root, capture_output=True, text=True)
    assert "KeyboardInterrupt" in done.stderr and not done.stdout
    assert box.read(T) == "# Plan\n"
    assert os.listdir(box.store / "runtime") == []


def test_the_callers_signal_handlers_are_as_before(box):
    before = {number: signal.getsignal(number) for number in signal.valid_signals()}
    box.api.run(py("exit(1)"))
    assert {number: signal.getsignal(number) for number in before} == before
