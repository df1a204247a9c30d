"""Fuzz the parsers, one at a time: `pip install atheris`, then `python benchmarks/fuzz/run.py [TARGET...]`.

A fault does not end a run. The first input for each distinct one is kept, and the exit code is 1.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import traceback
from pathlib import Path

# Escapes and extremes that mutation alone would seldom spell.
WORDS = (
    rb"\\ud800", rb"\\udc80", rb"\\uD800", rb"\\u0000", rb"../", rb".git", rb"1e999", rb"NaN", rb"null",
    rb"99999999999999999999999", rb"-1", rb"[]", rb"{}", rb"/*", rb"//", rb"\"outside\":{}", rb"GNU.sparse.",
)  # fmt: skip


def every_target():
    import targets
    import texts

    return targets.TARGETS | texts.TARGETS


def fuzz(name, seconds, folder, findings):
    import atheris

    with atheris.instrument_imports(include=["spk_snap", "tarfile"]):
        target = every_target()[name](folder)
        corpus = folder / "corpus"
        corpus.mkdir()
        for number, seed in enumerate(target.seeds()):
            (corpus / str(number)).write_bytes(seed)
            target(seed)

    def attempt(data):
        try:
            target(data)
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            kept = findings / f"{name}-{type(error).__name__}-{Path(frame.filename).stem}-{frame.lineno}"
            if not kept.exists():
                kept.write_bytes(data)
                kept.with_suffix(".txt").write_text(traceback.format_exc(), errors="backslashreplace")

    (folder / "words").write_bytes(b"".join(b'"%s"\n' % word for word in WORDS))
    options = [
        f"-max_total_time={seconds}",
        f"-dict={folder / 'words'}",
        f"-artifact_prefix={findings}/{name}-",
    ]
    atheris.Setup([name, *options, "-seed=1", "-timeout=20", "-rss_limit_mb=1024", str(corpus)], attempt)
    atheris.Fuzz()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*")
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--findings", type=Path, default=Path("fuzz-findings"))
    parser.add_argument("--in-folder", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.in_folder:
        return fuzz(options.targets[0], options.seconds, options.in_folder, options.findings)
    options.findings.mkdir(parents=True, exist_ok=True)
    failed = False
    for name in options.targets or every_target():
        with tempfile.TemporaryDirectory() as folder:  # libFuzzer ends its process, so each gets its own.
            flags = [
                f"--seconds={options.seconds}",
                f"--findings={options.findings}",
                f"--in-folder={folder}",
            ]
            env = {**os.environ, "SPK_SNAP_STATE_DIR": os.path.join(folder, "state")}
            env.pop("SPK_SNAP_STORE", None)
            done = subprocess.run([sys.executable, __file__, name, *flags], env=env, capture_output=True)
        log = done.stderr.decode(errors="replace")
        runs = re.search(r"Done (\d+) runs", log)
        faults = [each for each in options.findings.glob(f"{name}-*") if not each.suffix]
        print(
            f"{name:10} {int(runs[1]):>10,} inputs, {len(faults)} faults" if runs else log[-2000:], flush=True
        )
        failed |= bool(faults) or not runs
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
