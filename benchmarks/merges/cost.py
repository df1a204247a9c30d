"""Time and peak memory of one merge: at the usual size of each kind of file, ten times that, and 2 MB."""

import os
import random
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

from spk_snap.kits.line import stored_lines
from spk_snap.merge.content import format_of, merge

# The text of one part of a file, and how many parts it usually has.
KINDS = {
    "Markdown": ("a.md", "## {name}\n\n{a}. {b}.\n\n- {c}\n- {d}\n\n", 40),
    "Markdown, base from a fingerprint": ("a.md", "## {name}\n\n{a}. {b}.\n\n- {c}\n- {d}\n\n", 40),
    "TOML": ("a.toml", '[{name}]\na = "{a}"\nb = "{b}"\n\n', 20),
    "YAML": ("a.yml", "{name}:\n- id: {c}\n  a: {a}\n  b: {b}\n", 20),
    "JSON": ("a.json", '"{name}": {{\n"a": "{a}",\n"b": "{b}"\n}},\n', 20),
    "Script": ("a.py", 'def {name}():\n    a = "{a}"\n    # {c}\n    b = "{b}"\n\n', 60),
}


def versions(label, parts, seed=0):
    """Each side changes a word in every third part, and both do in every ninth."""
    path, shape, _ = KINDS[label]
    rng, texts = random.Random(seed), ["", "", ""]
    for n in range(parts):
        words = {key: " ".join(f"w{rng.randrange(2000)}" for _ in range(12)) for key in "abcd"}
        ours = words | {"a": "mine " + words["a"]} if n % 3 == 0 else words
        theirs = words | {"b": words["b"] + " new"} if n % 9 < 3 else words
        for index, each in enumerate((words, ours, theirs)):
            texts[index] += shape.format(name=f"part{n}", **each)
    if label.endswith("fingerprint"):
        known = {*texts[1].split("\n"), *texts[2].split("\n")}
        hashes = format_of(path).normal.fingerprint
        texts[0] = stored_lines(x if x in known else hashes(x) for x in texts[0].splitlines()).decode()
    return [(f"{{\n{text[:-2]}\n}}\n" if path == "a.json" else text).encode() for text in texts]


def measure(label, parts):
    times = []
    for seed in range(3):  # Other words each time, as the merge remembers its last answer.
        arguments = (KINDS[label][0], *versions(label, parts, seed))
        start = time.process_time()
        merge(*arguments)
        times.append(time.process_time() - start)
    arguments = (KINDS[label][0], *versions(label, parts, seed=3))
    tracemalloc.start()
    merge(*arguments)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{min(times) * 1000:,.0f} ms, {peak / 1e6:.1f} MB"


def large(label, clashes):
    """The whole of a `wrap` in which one word changes on each side of 2 MB: far apart, or in one line."""
    path, shape, _ = KINDS[label]
    words = " ".join(["word"] * 8)
    size = len(shape.format(name="part", **dict.fromkeys("abcd", words)))
    parts = (
        shape.format(name=f"part{n}", **{key: f"{key}{n}x {words}" for key in "abcd"})
        for n in range(2_000_000 // size)
    )
    base = ("{\n" + "".join(parts).rstrip(",\n") + "\n}\n" if path == "a.json" else "".join(parts)).encode()
    with tempfile.TemporaryDirectory() as top:
        shipped, live = Path(top, "shipped"), Path(top, "project/.claude", path)
        live.parent.mkdir(parents=True)
        for data in (base, base.replace(b"a1000x" if clashes else b"b9000x", b"new")):
            if live.exists():
                live.write_bytes(base.replace(b"a1000x", b"mine"))
            shipped.write_bytes(data)
            child = subprocess.Popen(
                [sys.executable, "-m", "spk_snap", "wrap", "--", "cp", shipped, live],
                cwd=live.parents[1],
                env=os.environ | {"SPK_SNAP_STATE_DIR": f"{top}/state"},
                stderr=subprocess.DEVNULL,
            )
            _, child.returncode, used = os.wait4(child.pid, 0)
        assert b"mine" in live.read_bytes() and (b"new" in live.read_bytes()) != clashes
    return used.ru_utime + used.ru_stime, used.ru_maxrss / 1024


def main():
    # First, as a child inherits its parent's peak.
    print("| 2 MB of | Far apart | In one line |\n|---|--:|--:|")
    for label in ("Markdown", "JSON", "YAML"):
        best = (min(large(label, clashes) for _ in range(3)) for clashes in (False, True))
        print(f"| {label} | {' | '.join(f'{cpu:.2f} s, {peak:.0f} MB' for cpu, peak in best)} |", flush=True)
    print()
    print("| Kind | Usual size | Usual | Ten times |\n|---|--:|--:|--:|")
    for label, (*_, parts) in KINDS.items():
        cells = " | ".join(measure(label, parts * times) for times in (1, 10))
        print(f"| {label} | {len(versions(label, parts)[1]) / 1000:.0f} KB | {cells} |", flush=True)


if __name__ == "__main__":
    main()
