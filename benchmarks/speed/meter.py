"""Runs commands one after another, and prints their seconds, their CPU seconds and their peak memory.

It is a small process of its own, since a child inherits its parent's peak.
"""

import json
import os
import sys
import time

commands, payload = json.loads(sys.argv[1])
cpu, peak, start = 0.0, 0, time.perf_counter()
for command in commands:
    reading, writing = os.pipe()
    os.write(writing, payload.encode())
    os.close(writing)
    streams = [(os.POSIX_SPAWN_DUP2, reading, 0), (os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    _, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ, file_actions=streams), 0)
    cpu, peak = cpu + usage.ru_utime + usage.ru_stime, max(peak, usage.ru_maxrss)
    if status:
        break
peak *= 1 if sys.platform == "darwin" else 1024
print(json.dumps([os.waitstatus_to_exitcode(status), time.perf_counter() - start, cpu, peak]))
