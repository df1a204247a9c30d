"""Gives the fingerprints' lines their normal forms anew: python benchmarks/fingerprints/forms.py CLONE DIR…

Run it after a change to a normal form. That needs each line's text, which is looked for in the history of
CLONE, a clone of Spec Kit, and in the files below each DIR, such as installed releases and their projects.
A line is taken only if it has the fingerprint's hash. One that is not found has no normal form, so that a
formatter's work on it counts as an edit.
"""

import json
import re
import subprocess
import sys
from collections import defaultdict
from functools import cache
from itertools import product
from pathlib import Path

from pack import pack, unpack

from spk_snap.core.text.lines import lines_of
from spk_snap.kits.fingerprints import file_of, fingerprints
from spk_snap.kits.kit import spec_kit
from spk_snap.kits.line import short_hash
from spk_snap.merge.content import format_of

SOURCES = ("templates", "scripts", "memory", "extensions", "workflows")
SCRIPT = re.compile(r"\s*(?:sh|ps|py): (\S*scripts/.+)")
COMMAND = re.compile(r"__SPECKIT_COMMAND_(\w+?)__|/speckit\.([a-z.-]*[a-z])")
CALLS = [("/speckit.", "."), ("/speckit-", "-"), ("$speckit-", "-"), ("/skill:speckit-", "-")]


def history(clone):
    """Every version of the files that releases are made from."""
    git = ["git", "-C", clone]
    log = subprocess.check_output(
        [*git, "log", "--tags", "--format=", "--raw", "--no-abbrev", "--", *SOURCES]
    )
    for blob in {line.split()[3] for line in log.splitlines() if line.startswith(b":")}:
        yield subprocess.run([*git, "cat-file", "blob", blob], capture_output=True).stdout


def filled_in(line, scripts):
    """What the releases may have made of a template's line."""
    calls = (
        COMMAND.sub(lambda found, a=a, b=b: a + re.sub("[_.]", b, (found[1] or found[2]).lower()), line)
        for a, b in CALLS
    )
    for text, script, arguments in product(
        {line, *calls}, scripts, ("$ARGUMENTS", "{{args}}", "{{parameters}}")
    ):
        text = re.sub(r"\{(AGENT_)?SCRIPT\}", lambda _, script=script: script, text).replace(
            "{ARGS}", arguments
        )
        for each in {text, text.replace("$ARGUMENTS", arguments)}:
            yield each
            for pattern in (r"/?(memory|scripts|templates)/", r"(?<![\w./])/?(memory|scripts|templates)/"):
                yield re.sub(pattern, r".specify/\1/", each)


def candidates(files):
    """A line that names a script is filled in with those of the files that have the line."""
    scripts = defaultdict(set)
    for lines in map(lines_of, files):
        named = {found[1] for line in lines if (found := SCRIPT.fullmatch(line))}
        for line in lines:
            scripts[line] |= named if "SCRIPT}" in line else {""}
    for line, named in scripts.items():
        for text in {line, *filled_in(line, named)}:
            yield from (text, "  " + text, text.replace("\\", "\\\\"))
        if line.startswith("description: "):
            yield "description: " + json.dumps(line[13:].strip('"'), ensure_ascii=False)


def main(clone, *folders):
    table = fingerprints(spec_kit())
    files = (path for folder in folders for path in Path(folder).rglob("*") if path.is_file())
    lines = candidates([*history(clone), *(path.read_bytes() for path in files)])
    texts = {hashed: line for line in lines if (hashed := short_hash(line)) in table.hashes}

    @cache
    def with_form(hashes, normal):
        found = normal.fingerprint(texts.get(hashes.line, ""))
        return found if found[:2] == hashes[:2] else hashes._replace(form=b"")

    installs = {}
    for (path, hashes), versions in unpack(table).items():
        normal = format_of(path).normal
        installs[path, tuple(with_form(each, normal) for each in hashes)] = versions
    Path(file_of(spec_kit())).write_bytes(pack(installs, table.releases))
    every = [bool(each.form) for _, hashes in installs for each in hashes]
    print(
        f"{len(texts):,} of {len(table.hashes):,} distinct lines found, {sum(every) / len(every):.1%} of all"
    )


if __name__ == "__main__":
    main(*sys.argv[1:]) if sys.argv[1:] else sys.exit(__doc__)
