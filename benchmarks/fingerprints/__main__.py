"""Adds releases of Spec Kit from PyPI to the fingerprints: python benchmarks/fingerprints 1.2.4

It needs uv, and takes about a minute for each release. Releases before 0.9.4 are on no index. They were
measured from Spec Kit's tags, will never change, and are carried over from the file as it is.
"""

import json
import os
import subprocess
import sys
from functools import cache
from pathlib import Path

from pack import pack, unpack

from spk_snap.core.text.lines import lines_of
from spk_snap.kits.fingerprints import file_of, fingerprints
from spk_snap.kits.kit import is_bookkeeping, listed_kind, spec_kit
from spk_snap.kits.launchers import scratch
from spk_snap.merge.content import format_of

#: They are made for each project, so no one text is the shipped one.
VARYING = (".specify/extensions.yml",)
CATALOGS = ("", "INTEGRATION_", "PRESET_", "WORKFLOW_", "STEP_")


@cache
def hashed(line, normal):
    return normal.fingerprint(line)


def fingerprint(path, text):
    return tuple(hashed(line, format_of(path).normal) for line in lines_of(text.encode()))


def is_wanted(path):
    return not (is_bookkeeping(path) or path in VARYING or listed_kind(path) == "instructions")


def measure(version):
    """Each path and text that this release installs."""
    run = ["uv", "run", "--quiet", "--no-project", "--with", f"specify-cli=={version}", "python"]
    with scratch() as (folder, env):
        env |= {f"SPECKIT_{kind}CATALOG_URL": "http://127.0.0.1:9/" for kind in CATALOGS}
        script = os.fspath(Path(__file__).with_name("install_all.py").resolve())
        done = subprocess.run(
            [*run, script], cwd=folder, env=env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, check=True
        )
    return [file for line in done.stdout.splitlines() for file in json.loads(line)["files"]]


def add(installs, version, files):
    for path, text in files:
        if is_wanted(path):
            installs.setdefault((path, fingerprint(path, text)), set()).add(version)


def main(versions):
    if not versions:
        sys.exit(__doc__)
    table = fingerprints(spec_kit())
    installs = unpack(table)
    for version in versions:
        add(installs, version, measure(version))
    data = pack(installs, dict.fromkeys([*table.releases, *versions]))
    Path(file_of(spec_kit())).write_bytes(data)
    print(f"{len(installs):,} files of {len({*table.releases, *versions})} releases, in {len(data):,} bytes")


if __name__ == "__main__":
    main(sys.argv[1:])
