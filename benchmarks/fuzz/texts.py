"""The targets that need no store: the user's own files, the lock, and the command line."""

from contextlib import suppress

import typer
from targets import Memory

from spk_snap.audit.normal.proof import is_reformatted
from spk_snap.cli import app, verbs
from spk_snap.cli.parameters import declared
from spk_snap.cli.reader import read
from spk_snap.core.errors import ConfigError
from spk_snap.core.store import nodes, trees
from spk_snap.core.text import lines
from spk_snap.core.text.diff import diff
from spk_snap.core.text.patterns import matcher
from spk_snap.core.worktree.names import LOCK_NAME
from spk_snap.kits import line as hashed
from spk_snap.kits.text import front_matter, jsonc
from spk_snap.merge.bases.lock import Entry, Lock
from spk_snap.merge.content import format_of, merge, syntax_error

#: For each format: a path, a base, and two changes to it, ours and theirs.
_FORMATS = {
    "markdown": (
        ".specify/templates/plan.md",
        "---\nname: plan\n---\n# Plan\n\n1. Read *it*.\n   - one\n2. Write.\n\n"
        "| a | b |\n|---|---|\n| 1 | 2 |\n\n"
        "## Run\n\n```sh\nmake\n```\n<!-- SPECKIT START -->\nx\n<!-- SPECKIT END -->\n",
        ("2. Write.", "2. Test.\n3. Write well."),
        ("Write", "Draft"),
    ),
    "json": ("a.json", '{\n  "a": [1, {"id": "x"}],\n  "b": {"c": null}\n}\n', ("1,", "2, 3,"), ("1", "4")),
    "yaml": (
        ".specify/a.yml",
        "a: &x {b: 1}\nhooks:\n  - id: one  # why\n    run: |\n      make\n  - *x\nc: 'd'\n",
        ("make", "make all"),
        ("run: |\n      make", "on: true\n    run: go"),
    ),
    "toml": (
        ".gemini/commands/a.toml",
        'a = [1, 2]\nprompt = """\n# One\ntwo\n"""\n\n[t.u]\nk = {x = 1}\n\n[[v]]\nid = "a"\n',
        ("x = 1", "x = 2"),
        ("x = 1", "x = 1, y = 3"),
    ),
    "shell": (
        "a.sh",
        "#!/bin/bash\nf() {\n  if x; then  # why\n    echo \"$(y '1')\"\n  fi\n}\ncat <<EOF\na\nEOF\n",
        ("if x", "if z"),
        ("x; then", "x && w; then"),
    ),
    "powershell": (
        "a.ps1",
        '<# c #>\nfunction F($a) {\n  if ($a) { "$(1)`"" }\n}\n$t = @\'\nx\n\'@\n',
        ("if ($a)", "if ($b)"),
        ("($a) { ", "($a -eq 1) { "),
    ),
}


def _three(data):
    """Up to three texts, with a form feed between them."""
    return (*data.split(b"\f"), None, None)[:3]


class Merges:
    """The input is ours, theirs and perhaps a base."""

    def __init__(self, name, _folder):
        self.path, self.base, *self.changes = _FORMATS[name]

    def seeds(self):
        texts = [*(self.base.replace(*change) for change in self.changes), self.base]
        return ["\f".join(texts).encode(), "\f".join(texts[:2]).encode()]

    def __call__(self, data):
        ours, theirs, base = _three(data)
        if theirs is None:
            return
        merged = merge(self.path, base, ours, theirs)
        if not merged.reason and syntax_error(self.path, merged.data):
            assert any(syntax_error(self.path, side) for side in (ours, theirs))
        merged.marked()
        merged.decided("theirs")


class NormalForms:
    """Two texts, as each format."""

    def __init__(self, _folder):
        self.forms = [format_of(path).normal for path, *_ in _FORMATS.values()]

    def seeds(self):
        return [f"{base}\f{base.replace('  ', '    ')}".encode() for _, base, *_ in _FORMATS.values()]

    def __call__(self, data):
        old, new, _ = map(lines.lines_of, _three(data))
        for form in self.forms:
            assert len(form.places(old)) == len(old)
            is_reformatted(old, new, form)
            hashed.read_lines(hashed.stored_lines([form.fingerprint(old[0] if old else "")]))
            with suppress(ValueError):
                form.load and form.load("\n".join(old))


class Texts:
    """Lines, front matter, commented JSON, exclude patterns and the diff."""

    def __init__(self, _folder):
        pass

    def seeds(self):
        text = '---\r\na: 1\r\n---\r\n**/x[a-z]*\n\f{"a": [1,], /* b */ "\\u00e9": {}} // c'
        return [text.encode(), text.encode("utf-16"), text.partition("\f")[2].encode()]

    def __call__(self, data):
        old, new, _ = map(lines.lines_of, _three(data))
        if text := lines.read(data):
            assert lines.same_text(text.rewrite(text.lines, text.final), data)
            head, body = front_matter.split(text.lines)
            assert head + body == text.lines
        with suppress(ValueError):
            jsonc.parse(lines.decode(data))
        with suppress(ConfigError):
            matcher(old)("a/b.md")
        rebuilt = list(old)
        for change in reversed(diff(old, new)):
            rebuilt[change.start : change.end] = new[change.new_start : change.new_end]
        assert rebuilt == new


class Locks:
    def __init__(self, _folder):
        pass

    @staticmethod
    def _view(data):
        objects = Memory()
        tree = {LOCK_NAME.encode(): nodes.store_bytes(objects, data, 0o644)}
        return trees.TreeView(objects, trees.store(objects, tree))

    def _written(self, lock):
        view = self._view(b"")
        node = trees.TreeView(view.objects, lock.into(view)).file(LOCK_NAME)
        return nodes.read(view.objects, node) if node else b""

    def seeds(self):
        lock = Lock()
        for kind, path in (("shipped", "a/é b.md"), ("rewrite", "b.md"), ("carried", "c.sh")):
            lock.put(Entry.of(kind, path, "1.2.3", b"# One\n\n- two\n"))
        return [self._written(lock)]

    def __call__(self, data):
        Lock.read(self._view(data))
        fields = (line.split()[:-1] for line in lines.lines_of(data))
        signed = (f"{text} {hashed.short_hash(text).hex()}" for text in map(" ".join, fields))
        lock = Lock.read(self._view(lines.joined(signed)))
        for entry in lock:
            lock.rewrite(entry.path)
            for line in lines.lines_of(entry.text([b"# One\n"])):
                hashed.hashes_of(line)
        lock.has_changed = True
        again = Lock.read(self._view(self._written(lock)))
        assert list(again) == list(lock) and not again.problem


class CommandLines:
    """The quick reader against typer. The input has one word on each line, and no verb is run."""

    def __init__(self, _folder):
        self.root = typer.main.get_command(app.app)

    def seeds(self):
        found = [b"-C\nd\nlog\n-pSx\n--\n-a"]
        for name in verbs.NAMES:
            verb = verbs.load(name)
            for word, run in verb.verbs.items() if isinstance(verb, verbs.Group) else [("", verb)]:
                given = (
                    [*each.names[:1], *["2"] * (each.type is not bool)] for each in declared(run).values()
                )
                found.append(
                    "\n".join([name, *word.split(), *(w for words in given for w in words)]).encode()
                )
        return found

    def _by_typer(self, words):
        settings = {"help_option_names": []}
        with suppress(typer.TyperException, IndexError):
            top = context = self.root.make_context("spk-snap", list(words), **settings)
            while hasattr(context.command, "commands"):
                rest = [*context._protected_args, *context.args]
                name, command, rest = context.command.resolve_command(context, rest)
                context = command.make_context(name, rest, parent=context, **settings)
            return top.params["directory"], context.params
        return None

    def __call__(self, data):
        words = data.decode(errors="surrogateescape").split("\n")
        if any(word.startswith("--version") or "-completion" in word for word in words):
            return  # Typer would act on these while it reads.
        quick, slow = read(words), self._by_typer(words)
        assert bool(quick) == bool(slow)
        if quick:
            run, directory, values = quick
            lists = {key: list(slow[1][key] or ()) for key, each in declared(run).items() if each.many}
            assert repr((directory, sorted(values.items()))) == repr(
                (slow[0], sorted((slow[1] | lists).items()))
            )


TARGETS = {
    "lock": Locks,
    "arguments": CommandLines,
    "text": Texts,
    "normal": NormalForms,
    **{name: lambda folder, name=name: Merges(name, folder) for name in _FORMATS},
}
