"""Runs command lines in one process with little memory and time, and prints what each did as JSON."""

import json
import os
import shlex
import sys
import tempfile

from spk_snap.cli.dispatch import dispatch

if sys.platform == "linux":  # Other systems lack these limits, or do not enforce them.
    import resource

    resource.setrlimit(resource.RLIMIT_AS, (512 << 20, 512 << 20))
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
    resource.setrlimit(resource.RLIMIT_FSIZE, (64 << 20, 64 << 20))

results, report = [], os.dup(1)
for command in json.loads(sys.argv[1]):
    with tempfile.TemporaryFile() as said:
        os.dup2(said.fileno(), 1)
        os.dup2(said.fileno(), 2)
        code = dispatch(shlex.split(command))
        sys.stdout.flush()
        said.seek(0)
        results.append((code, said.read(1 << 20).decode(errors="replace")))
with open(report, "w") as file:
    json.dump(results, file)
