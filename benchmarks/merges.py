"""Time and peak memory of one merge, at the usual size of each kind of file and at ten times that."""

import json
import random
import resource
import subprocess
import sys
import time
import tracemalloc

from spk_snap.merge.formats import merge
from spk_snap.text.hashed import hashes_of, stand_in

# The text of one part of a file, and how many parts it usually has.
KINDS = {
    "Markdown": ("a.md", "prose", "## {name}\n\n{a}. {b}.\n\n- {c}\n- {d}\n\n", 40),
    "Markdown, base from a fingerprint": ("a.md", "prose", "## {name}\n\n{a}. {b}.\n\n- {c}\n- {d}\n\n", 40),
    "TOML": ("a.toml", "settings", '[{name}]\na = "{a}"\nb = "{b}"\n\n', 20),
    "YAML": ("a.yml", "settings", "{name}:\n- id: {c}\n  a: {a}\n  b: {b}\n", 20),
    "JSON": ("a.json", "settings", '"{name}": {{\n"a": "{a}",\n"b": "{b}"\n}},\n', 20),
    "Script": ("a.py", "script", 'def {name}():\n    a = "{a}"\n    # {c}\n    b = "{b}"\n\n', 60),
}


def versions(label, parts):
    """Each side changes a word in every third part, and both do in every ninth."""
    path, _, shape, _ = KINDS[label]
    rng, texts = random.Random(1), ["", "", ""]
    for n in range(parts):
        words = {key: " ".join(f"w{rng.randrange(2000)}" for _ in range(12)) for key in "abcd"}
        ours = words | {"a": "mine " + words["a"]} if n % 3 == 0 else words
        theirs = words | {"b": words["b"] + " new"} if n % 9 < 3 else words
        for index, each in enumerate((words, ours, theirs)):
            texts[index] += shape.format(name=f"part{n}", **each)
    if label.endswith("fingerprint"):
        known = {*texts[1].split("\n"), *texts[2].split("\n")}
        texts[0] = "\n".join(x if x in known else stand_in(hashes_of(x)) for x in texts[0].split("\n"))
    return [(f"{{\n{text}}}\n" if path == "a.json" else text).encode() for text in texts]


def measure(label, parts):
    arguments = (*KINDS[label][:2], *versions(label, parts))
    times = []
    for _ in range(3):
        start = time.process_time()
        assert merge(*arguments).conflict is None
        times.append(time.process_time() - start)
    tracemalloc.start()
    merge(*arguments)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{min(times) * 1000:,.0f} ms, {peak / 1e6:.1f} MB"


def long_string(name):
    """The whole process's peak, with a 5 MB string in a settings file."""
    value = json.dumps("a line\n" * 625_000)
    shape = {"json": '{{"s": {}, "a": {}, "b": {}}}\n', "toml": "s = {}\na = {}\nb = {}\n"}[name]
    sides = [shape.format(value, a, b).encode() for a, b in ((1, 1), (2, 1), (1, 2))]
    assert merge(f"a.{name}", "settings", *sides).conflict is None
    print(
        f"A 5 MB string in {name.upper()}: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB"
    )


def main():
    print("| Kind | Usual size | Usual | Ten times |\n|---|--:|--:|--:|")
    for label, (*_, parts) in KINDS.items():
        cells = " | ".join(measure(label, parts * times) for times in (1, 10))
        print(f"| {label} | {len(versions(label, parts)[1]) / 1000:.0f} KB | {cells} |", flush=True)


if __name__ == "__main__":
    if sys.argv[1:]:
        long_string(sys.argv[1])
    else:
        # First, as a child inherits its parent's peak.
        for name in ("json", "toml"):
            subprocess.run([sys.executable, __file__, name], check=True)
        main()
