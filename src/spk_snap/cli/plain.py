"""The plain forms: those that run often, and are spared typer, whose import takes longer than they do."""

#: For each command: its module in `actions`, and its form. A word in brackets may be left out.
FORMS = {
    "conflicts": ("conflicts", "[--json]"),
    "wrap": ("wrap", "--"),
    "upgrade": ("upgrade", "[--yes] [--json]"),
}
_KEYWORDS = {"--json": "as_json", "--stat": "stat", "--yes": "yes", "--": "command"}


class Arguments:
    """A command line, taken apart as far as it can be without knowing each option."""

    def __init__(self, words: list[str]) -> None:
        self.directory: str | None = None
        self.command = ""
        #: The words before the command that are not its folder, such as `--help`.
        self._leading: list[str] = []
        self._words: list[str] = []
        self.flags: dict[str, object] = {}
        rest = iter(words)
        for word in rest:
            if word == "--":
                self.flags[word] = list(rest)
            elif self.command and word.startswith("-"):
                self.flags[word] = True
            elif self.command:
                self._words.append(word)
            elif word == "-C":
                self.directory = next(rest, None)
            elif word.startswith("-") and word not in FORMS:
                self._leading.append(word)
            else:
                self.command = word

    def plain_call(self) -> tuple[str, dict[str, object]] | None:
        """The module in `actions` and the keywords for its `run`, if this is a plain form."""
        if self._leading or self.command not in FORMS:
            return None
        module, form = FORMS[self.command]
        parts = [part.strip("[]") for part in form.split()]
        names = [part for part in parts if part.isupper()]
        given = dict(zip(names, self._words, strict=False)) | self.flags
        needed = [part for part in form.split() if not part.startswith("[")]
        if len(self._words) > len(names) or given.keys() - parts or not all(map(given.get, needed)):
            return None
        return module, {_KEYWORDS.get(part, part.lower()): value for part, value in given.items()}
