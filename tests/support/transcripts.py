"""Runs a transcript's commands and compares all that they do. See tests/transcripts/test_quick.py."""

import difflib
import json
import os
import re
import stat
import subprocess
from hashlib import sha256
from pathlib import Path

import pytest

from support.sandbox import SPK_SNAP

RECORD_FROM = os.environ.get("RECORD_TRANSCRIPTS_FROM")
MOST_LINES_SHOWN = 24
MOST_BYTES_SHOWN = 700

_FULL_ID = re.compile(r"\b0[0-9A-HJKMNP-TV-Z]{17}([0-9A-HJKMNP-TV-Z]{8})\b")
_OPEN_ID = re.compile(r"Began transaction (\w{8})")  # It has no record yet.
_SIZE = r"[\d.,]+ [KMG]?B"
_UNSTABLE = [
    (r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|\+00:00)", "<time>"),
    (r"\d{4}-\d\d-\d\d \d\d:\d\d", "YYYY-MM-DD hh:mm"),  # As wide as a time, so that tables stay aligned.
    (r"/projects/[0-9a-f]{16}/[0-9a-f]+-[0-9a-f]+", "/projects/<spare>"),
    (r"\(object [0-9a-f]{32}\)", "(object <id>)"),
    (r'"commit":"[0-9a-f]{40}"', '"commit":"<commit>"'),
    (r"\w{26}\.pack", "<name>.pack"),
    (rf"(store takes|Freed|free about) {_SIZE}", r"\1 <size>"),
    (r"\b\d+ packs?\b", "<n> packs"),
    (r'"(store_size|freed|packs)":\d+', r'"\1":"<n>"'),
]


def scenarios(folder):
    """Parametrizes a test with each transcript in this folder of tests/transcripts."""
    paths = sorted((Path(__file__).parents[1] / "transcripts" / folder).glob("*.txt"))
    return pytest.mark.parametrize("transcript", paths, ids=lambda path: path.stem)


def check(transcript, project, user_folder):
    """Run `transcript` in the folder `project`, and fail with a diff if anything differs."""
    expected = transcript.read_text(encoding="utf-8")
    actual = _Run(project, user_folder).play(expected)
    if RECORD_FROM:
        transcript.write_text(actual, encoding="utf-8")
    elif actual != expected:
        diff = difflib.unified_diff(
            expected.split("\n"), actual.split("\n"), str(transcript), "now", n=6, lineterm=""
        )
        pytest.fail("\n".join(diff), pytrace=False)


class _Run:
    def __init__(self, project, user_folder):
        self.project = project
        self.folders = {str(project.parent): "<tmp>", str(user_folder): "<user>"}
        self.known_ids = set()
        self.placeholders = {}
        programs = user_folder / "bin"
        programs.mkdir()
        (programs / "spk-snap").symlink_to(Path(RECORD_FROM or SPK_SNAP).absolute())
        self.env = {name: value for name, value in os.environ.items() if name not in ("COLUMNS", "LINES")}
        self.env |= {
            "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}",
            "SPK_SNAP_OFFLINE": "1",
            "PYTHONUTF8": "1",
            "LC_ALL": "C",
            "TZ": "UTC",
        }

    def play(self, transcript):
        lines = []
        for line in transcript.removesuffix("\n").split("\n"):
            if not line.startswith("  "):
                lines.append(line)
            if line.startswith("$ "):
                lines += [f"  {result}" for result in self._run(line[2:])]
        return "\n".join(lines) + "\n"

    def _run(self, command):
        for short_id, placeholder in self.placeholders.items():
            command = command.replace(placeholder, short_id)
        is_ours = re.search(r"(^| )spk-snap ", command)
        before = self._files() if is_ours else {}
        done = subprocess.run(
            ["bash", "-c", command],
            cwd=self.project,
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=300,
        )
        self._learn_ids()
        out, err = self._stable(done.stdout), self._stable(done.stderr)
        if "--json" in command and out.startswith("{") and out.count("\n") == 1:
            out = _lay_out(json.loads(out)) + "\n"
        results = _quote("|", out) + _quote("!", err)
        if done.returncode:
            results.append(f"exit {done.returncode}")
        if is_ours:
            results += self._changes(before, self._files())
        return results

    def _learn_ids(self):
        """A short id looks like any other word, so the ids are taken from the names of the records."""
        for folder in self.folders:
            for record in Path(folder).rglob("*.record"):
                self.known_ids.add(record.stem[-8:])

    def _placeholder(self, match):
        return self.placeholders.setdefault(match[0], f"SNAP{len(self.placeholders) + 1:04}")

    def _stable(self, data):
        text = data.decode(errors="backslashreplace")
        for folder, name in self.folders.items():
            text = text.replace(folder, name)
        for pattern, replacement in _UNSTABLE:
            text = re.sub(pattern, replacement, text)
        self.known_ids.update(_FULL_ID.findall(text), _OPEN_ID.findall(text))
        text = _FULL_ID.sub(r"FULL-\1", text)
        if self.known_ids:
            text = re.sub("|".join(self.known_ids), self._placeholder, text)
        return text

    def _files(self):
        """Modes and contents in and beside the project, except in ../out, .git and stores."""
        top = self.project.parent
        found = {}
        for folder, subfolders, files in os.walk(top):
            subfolders[:] = [
                name for name in subfolders if name != ".git" and Path(folder, name) != top / "out"
            ]
            for name in subfolders + files:
                path = Path(folder, name)
                shown = os.path.relpath(path, self.project)
                mode = f"{stat.S_IMODE(path.lstat().st_mode):o}"
                if path.is_symlink():
                    found[shown] = (f"-> {path.readlink()}", b"")
                elif path.is_dir():
                    found[f"{shown}/"] = (mode, b"")
                else:
                    found[shown] = (mode, path.read_bytes())
            subfolders[:] = [name for name in subfolders if name != ".snapshots"]
        return found

    def _changes(self, before, after):
        lines = []
        for path in sorted(before | after):
            if path not in after:
                lines.append(f"removed {path}")
            elif before.get(path) != after[path]:
                mode, data = after[path]
                heading = f"{'changed' if path in before else 'created'} {path} {mode}"
                text = self._stable(data)
                if text.count("\n") <= MOST_LINES_SHOWN and len(text) <= MOST_BYTES_SHOWN:
                    lines += [heading, *_quote("  :", text)]
                else:
                    lines.append(f"{heading} sha256:{_digest(path, text)}")
        return lines


def _digest(path, text):
    if path.endswith(".manifest.json"):  # Spec Kit lists files in the order that the disk gives them.
        text = json.dumps(json.loads(text), sort_keys=True)
    return sha256(text.encode()).hexdigest()[:12]


def _quote(mark, text):
    *lines, rest = text.replace("\r", "\\r").replace("\x1b", "\\e").split("\n")
    if rest:
        lines.append(f"{rest} (no newline)")
    return [f"{mark} {line}" if line else mark for line in lines]


def _holds_objects(value):
    items = value.values() if isinstance(value, dict) else value
    return any(
        bool(item) and (isinstance(item, dict) or (isinstance(item, list) and _holds_objects(item)))
        for item in items
    )


def _lay_out(value, indent=""):
    """JSON with each innermost object on a line of its own, so that a diff points to it."""
    if not isinstance(value, dict | list) or not _holds_objects(value):
        return json.dumps(value)
    inner = indent + "  "
    if isinstance(value, dict):
        items = [f"{inner}{json.dumps(key)}: {_lay_out(item, inner)}" for key, item in value.items()]
        return "{\n" + ",\n".join(items) + f"\n{indent}}}"
    items = [inner + _lay_out(item, inner) for item in value]
    return "[\n" + ",\n".join(items) + f"\n{indent}]"
