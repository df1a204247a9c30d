"""A kill, and a full disk, at every system call that changes the file system."""

import re
from collections import Counter

from subject import Subject, Tally

# "?" lets strace pass over a call that this architecture lacks.
CALLS = (
    "write,fsync,?rename,?renameat,renameat2,?link,linkat,?unlink,unlinkat,"
    "?mkdir,mkdirat,?rmdir,?chmod,fchmodat,?symlink,symlinkat"
)


def count_calls(subject, arguments, log):
    """Run undisturbed. Without -f, strace leaves the wrapped command alone."""
    subject.learn(subject.run(arguments, ["strace", "-o", log, "-e", f"trace={CALLS}"]))
    return Counter(re.findall(r"^(\w+)\(", log.read_text(), re.MULTILINE))


def injecting(call, fault, number, log):
    return ["strace", "-o", log, "-e", f"trace={call}", "-e", f"inject={call}:{fault}:when={number}"]


def was_hit(log):
    return bool(re.search(r"\(INJECTED\)|killed by SIGKILL", log.read_text()))


def run(folder, operations, fault):
    subject, log, tally = Subject(folder / "base"), folder / "strace.log", Tally(f"strace {fault}")
    subject.build()
    subject.save()
    for name, arguments in operations.items():
        subject.reset()
        subject.run(arguments)  # A first run may write bytecode, and those calls must not be counted.
        subject.reset()
        for call, total in count_calls(subject, arguments, log).items():
            for number in range(1, total + 1):
                subject.reset()
                done = subject.run(arguments, injecting(call, fault, number, log))
                problem = subject.problem(done) if was_hit(log) else "the fault was never injected"
                tally.add(f"{name} {call} {number}", problem)
        print(f"  after {name}, {tally}", flush=True)
    return tally
