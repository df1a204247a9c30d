"""Time and peak memory of one merge: at the usual size of each kind of file, ten times that, and 2 MB."""

import random
import resource
import subprocess
import sys
import time
import tracemalloc

from spk_snap.merge.formats import format_of, merge
from spk_snap.text.hashed import stand_in

# The text of one part of a file, and how many parts it usually has.
KINDS = {
    "Markdown": ("a.md", "prose", "## {name}\n\n{a}. {b}.\n\n- {c}\n- {d}\n\n", 40),
    "Markdown, base from a fingerprint": ("a.md", "prose", "## {name}\n\n{a}. {b}.\n\n- {c}\n- {d}\n\n", 40),
    "TOML": ("a.toml", "settings", '[{name}]\na = "{a}"\nb = "{b}"\n\n', 20),
    "YAML": ("a.yml", "settings", "{name}:\n- id: {c}\n  a: {a}\n  b: {b}\n", 20),
    "JSON": ("a.json", "settings", '"{name}": {{\n"a": "{a}",\n"b": "{b}"\n}},\n', 20),
    "Script": ("a.py", "script", 'def {name}():\n    a = "{a}"\n    # {c}\n    b = "{b}"\n\n', 60),
}


def versions(label, parts, seed=0):
    """Each side changes a word in every third part, and both do in every ninth."""
    path, _, shape, _ = KINDS[label]
    rng, texts = random.Random(seed), ["", "", ""]
    for n in range(parts):
        words = {key: " ".join(f"w{rng.randrange(2000)}" for _ in range(12)) for key in "abcd"}
        ours = words | {"a": "mine " + words["a"]} if n % 3 == 0 else words
        theirs = words | {"b": words["b"] + " new"} if n % 9 < 3 else words
        for index, each in enumerate((words, ours, theirs)):
            texts[index] += shape.format(name=f"part{n}", **each)
    if label.endswith("fingerprint"):
        known = {*texts[1].split("\n"), *texts[2].split("\n")}
        texts[0] = "\n".join(
            x if x in known else stand_in(format_of(path).normal.fingerprint(x)) for x in texts[0].split("\n")
        )
    return [(f"{{\n{text[:-2]}\n}}\n" if path == "a.json" else text).encode() for text in texts]


def measure(label, parts):
    times = []
    for seed in range(3):  # Other words each time, as the check of syntax remembers its answers.
        arguments = (*KINDS[label][:2], *versions(label, parts, seed))
        start = time.process_time()
        merge(*arguments)
        times.append(time.process_time() - start)
    tracemalloc.start()
    merge(*arguments)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{min(times) * 1000:,.0f} ms, {peak / 1e6:.1f} MB"


def large(label, clashes):
    """One word changes on each side of 2 MB: in parts far apart, or in one line. It prints its table cell."""
    path, kind, shape, _ = KINDS[label]
    words = " ".join(["word"] * 8)
    size = len(shape.format(name="part", **dict.fromkeys("abcd", words)))
    parts = (
        shape.format(name=f"part{n}", **{key: f"{key}{n}x {words}" for key in "abcd"})
        for n in range(2_000_000 // size)
    )
    base = ("{\n" + "".join(parts).rstrip(",\n") + "\n}\n" if path == "a.json" else "".join(parts)).encode()
    sides = base.replace(b"a1000x", b"mine"), base.replace(b"a1000x" if clashes else b"b9000x", b"new")
    start = time.process_time()
    assert bool(merge(path, kind, base, *sides).conflict) == clashes
    seconds, peak = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{seconds:.2f} s, {peak:.0f} MB", end="")


def main():
    print("| Kind | Usual size | Usual | Ten times |\n|---|--:|--:|--:|")
    for label, (*_, parts) in KINDS.items():
        cells = " | ".join(measure(label, parts * times) for times in (1, 10))
        print(f"| {label} | {len(versions(label, parts)[1]) / 1000:.0f} KB | {cells} |", flush=True)


if __name__ == "__main__":
    if sys.argv[1:]:
        large(sys.argv[1], sys.argv[2] == "clash")
    else:
        # First, as a child inherits its parent's peak.
        print("| 2 MB of | Far apart | In one line |\n|---|--:|--:|")
        for label in ("Markdown", "JSON", "YAML"):
            runs = ([sys.executable, __file__, label, how] for how in ("apart", "clash"))
            print(f"| {label} | {' | '.join(subprocess.check_output(run, text=True) for run in runs)} |")
        print()
        main()
