import pytest
from support.merging import TOML_SETTINGS, by_words, clashing, clean, merged

DB = '[mcp_servers.db]\ncommand = "db"\n'
HOOK = '[[hooks.Stop]]\nmatcher = "*"\n\n[[hooks.Stop.hooks]]\ncommand = "kit stop"\n'
PROMPT = 'description = "Plan"\n\nprompt = """\n## Always\n\n- test it. Then ship it.\n"""\n'
RECIPE = "title: Plan\nprompt: |\n  ## Always\n\n  - test it. Then ship it.\n"


def hook(command, enabled="true", more="", indent="  "):
    lines = ["- extension: git", f"  command: {command}", f"  enabled: {enabled}", *more.splitlines()]
    return "".join(f"{indent}{line}\n" for line in lines)


WORD_MERGES = {
    "a TOML prompt is Markdown": (
        "a.toml",
        PROMPT,
        PROMPT.replace("test it.", "test it twice.").replace('\n"""\n', '\n- lint\n"""\n'),
        PROMPT.replace("ship", "release").replace('\n"""\n', '\n\n## Never\n"""\n'),
        PROMPT.replace("test it.", "test it twice.")
        .replace("ship", "release")
        .replace('\n"""\n', '\n- lint\n\n## Never\n"""\n'),
    ),
    "a YAML prompt is Markdown": (
        "a.yaml",
        RECIPE,
        RECIPE.replace("test it.", "test it twice.") + "  - lint\n",
        RECIPE.replace("ship", "release") + "\n  ## Never\n",
        RECIPE.replace("test it.", "test it twice.").replace("ship", "release") + "  - lint\n\n  ## Never\n",
    ),
}

MERGES = {
    "a key stays in its table": (
        "a.toml",
        DB,
        DB + "enabled = false\n",
        DB + "\n[web]\nx = 1\n",
        DB + "enabled = false\n\n[web]\nx = 1\n",
    ),
    "a key stays above the tables": (
        "a.toml",
        "a = 1\n",
        "a = 1\n\n[mine]\n",
        "a = 1\nb = 2\n",
        "a = 1\nb = 2\n\n[mine]\n",
    ),
    "a hook block moves to the end": ("a.toml", HOOK, f"{HOOK}\n{DB}", f"{DB}\n{HOOK}", f"{HOOK}\n{DB}"),
    "a hook is replaced": (
        "a.toml",
        HOOK,
        f"{HOOK}\n{DB}",
        f"{DB}\n{HOOK}".replace("stop", "end"),
        f"{HOOK}\n{DB}".replace("stop", "end"),
    ),
    "both edit one element": (
        "a.toml",
        HOOK,
        HOOK + "timeout = 5\n",
        HOOK.replace('"*"', '"*"\nnew = 1'),
        HOOK.replace('"*"', '"*"\nnew = 1') + "timeout = 5\n",
    ),
    "comments stay on a changed value": (
        "a.toml",
        'a = "#1"\n',
        '# why\na = "#1"  # mine\n',
        "a = 2\n",
        "# why\na = 2  # mine\n",
    ),
    "comments outlive their key": (
        "a.yml",
        "a: 1\nb: 1\n",
        "a: 1\n# why\nb: 1 # mine\n",
        "a: 1\n",
        "a: 1\n# why\n# mine\n",
    ),
    "other quotes are no edit": ("a.yml", "a: 'x'\nb: 1\n", 'a: "x"\nb: 2\n', "a: y\nb: 1\n", "a: y\nb: 2\n"),
    "new keys take the user's indentation": (
        "a.yml",
        "a:\n  b: 1\n",
        "a:\n    b: 2\n",
        "a:\n  b: 1\n  c:\n    d: 1\n",
        "a:\n    b: 2\n    c:\n      d: 1\n",
    ),
    "a new first key goes below the header": (
        "a.yml",
        "a: 1\n",
        "# Ours\n---\na: 2\n",
        "z: 0\na: 1\n",
        "# Ours\n---\nz: 0\na: 2\n",
    ),
    "both add to a list": (
        "a.yml",
        "on:\n- a\n",
        "on:\n  - a\n  - mine\n",
        "on:\n- a\n- new\n",
        "on:\n  - a\n  - mine\n  - new\n",
    ),
    "hooks are reordered and gain a key": (
        "extensions.yml",
        "hooks:\n  before:\n" + hook("init") + hook("commit") + "  after:\n" + hook("commit"),
        "hooks:\n  before:\n"
        + hook("init")
        + "  # too noisy\n"
        + hook("commit", "false # ours")
        + "  after:\n"
        + hook("commit"),
        "hooks:\n  after:\n"
        + hook("commit", more="  priority: 10")
        + "  before:\n"
        + hook("commit", more="  priority: 10")
        + hook("init", more="  priority: 10"),
        "hooks:\n  after:\n"
        + hook("commit", more="  priority: 10")
        + "  before:\n  # too noisy\n"
        + hook("commit", "false # ours", "  priority: 10")
        + hook("init", more="  priority: 10"),
    ),
    "aliases merge by lines": (
        "a.yml",
        "a: &x 1\nb: *x\nc: 1\n",
        "a: &x 2\nb: *x\nc: 1\n",
        "a: &x 1\nb: *x\nc: 2\n",
        "a: &x 2\nb: *x\nc: 2\n",
    ),
    "upstream's comments around a table arrive": (
        "a.jsonc",
        '{\n "a": 1,\n "b": 1\n}\n',
        '{\n "a": 2,\n "b": 1\n}\n',
        '// top\n{\n "a": 1,\n "b": 2\n}\n// end\n',
        '// top\n{\n "a": 2,\n "b": 2\n}\n// end\n',
    ),
    "a new comment stays above an old one": (
        "a.yml",
        "# old\na: 1\nb: 1\n",
        "# mine\n# old\na: 2\nb: 1\n",
        "# old\na: 1\nb: 2\n",
        "# mine\n# old\na: 2\nb: 2\n",
    ),
    "empty elements of two arrays": (
        "a.toml",
        "a = 1\n",
        "a = 1\n[[x]]\n",
        "a = 1\n[[y]]\n",
        "a = 1\n[[x]]\n[[y]]\n",
    ),
    "any JSON file": (
        "a.json",
        '{\n "a": 1,\n "b": 1\n}\n',
        '{\n "a": 2,\n "b": 1\n}\n',
        '{\n "a": 1,\n "b": 2\n}\n',
        '{\n "a": 2,\n "b": 2\n}\n',
    ),
}


@pytest.mark.parametrize("case", WORD_MERGES)
def test_merges_by_words(case):
    *arguments, expected = WORD_MERGES[case]
    assert by_words(*arguments) == expected


@pytest.mark.parametrize("case", MERGES)
def test_merges(case):
    *arguments, expected = MERGES[case]
    assert clean(*arguments) == expected


@pytest.mark.parametrize(
    ("path", "shape", "key"),
    [
        ("a.toml", "[t]\nx = 0\nk = {}\n", "t.k"),
        ("a.yml", "t:\n  x: 0\n  k: {}\n", "t.k"),
        ("a.yml", "t:\n- id: one\n  k: {}\n", "t.one.k"),
        ("a.yml", "args:\n- run\n- x{}\n", "args"),
        ("a.json", '{{"t": {{\n"k": {},\n"x": 0}}}}\n', "t.k"),
    ],
)
def test_both_changing_a_key_conflicts(path, shape, key):
    base, ours, theirs = (shape.format(value) for value in (1, 2, 3))
    result = clashing(path, base, ours, theirs)
    assert (result.data.decode(), [hunk.key for hunk in result.hunks]) == (ours, [key])


def test_settings_that_do_not_parse_are_named():
    result = clashing(TOML_SETTINGS, "a = 1\n", "a = one\n", "a = 1\n\n[t]\n")
    assert result.reason.text.startswith("your file is not valid TOML")
    assert result.data == b"a = one\n"


def test_a_trailing_blank_that_a_formatter_took_is_no_edit():
    assert clean("a.yml", "a: 1\nb: \n  c: 1\n", "a: 2\nb:\n  c: 1\n", "n: 1\na: 1\n") == "n: 1\na: 2\n"


def test_a_clash_in_the_front_matter_of_a_prompt_is_a_hunk():
    shape = "prompt: |\n  ---\n  model: {0}\n  ---\n  Go.\nx: {0}\n"
    result = merged("a.yml", *map(shape.format, "abc"))
    assert (len(result.hunks), result.decided("theirs").data.decode()) == (2, shape.format("c"))


def test_a_long_file_merges_around_its_changes():
    shape = "".join(f"k{n}: {{}}\n" if n in (5, 6, 400, 800) else f"k{n}: 0\n" for n in range(900)).format
    result = merged("a.yml", shape(0, 0, 0, 0), shape(1, 0, 1, 0), shape(0, 2, 2, 2))
    assert (result.data.decode(), [hunk.line for hunk in result.hunks]) == (shape(1, 2, 1, 2), [401])


def test_a_sign_is_an_edit():
    assert clashing("a.yml", "a: 1\n", "a: -1\n", "a: 2\n").data == b"a: -1\n"


def test_an_edited_element_that_upstream_removed_conflicts():
    assert clashing("a.toml", DB + HOOK, DB + HOOK + "timeout = 5\n", DB).hunks[0].key == "hooks.Stop"


def test_settings_need_no_base():
    ours = f'model = "mine"\n\n{HOOK}\n{DB}'
    assert clean(TOML_SETTINGS, None, ours, f'model = "x"\n\n{DB}\n{HOOK}') == ours
    assert clean(TOML_SETTINGS, None, DB, f"{DB}\n{HOOK}") == f"{DB}\n{HOOK}"


def test_a_base_that_a_stand_in_breaks_merges_by_lines():
    shape = "{}  1,\n]\nb = {}\n\nc = {}\n"
    sides = shape.format("old = [\n", 1, 1), shape.format("a = [\n", 2, 1), shape.format("a = [\n", 1, 2)
    assert clean("a.toml", *sides) == shape.format("a = [\n", 2, 2)
    shape = '{{\n"{}": {{\n"a": 1\n}},\n"b": {},\n"x": 0,\n"c": {}\n}}\n'
    sides = shape.format("old", 1, 1), shape.format("new", 2, 1), shape.format("new", 1, 2)
    assert clean("a.json", *sides) == shape.format("new", 2, 2)


@pytest.mark.parametrize("approved", ['"bash/": true', '"bash/": true,\n    "python/": true'])
def test_a_setting_that_the_user_deleted_stays_out(approved):
    shape = '{{\n  "chat.promptFilesRecommendations": {{\n    "speckit.plan": true{}\n  }}{}\n}}\n'
    key = ',\n  "chat.tools.terminal.autoApprove": {{\n    {}\n  }}'.format
    base, new = shape.format("", key('"bash/": true')), ',\n    "speckit.tasks": true'
    result = merged(".vscode/settings.json", base, shape.format("", ""), shape.format(new, key(approved)))
    assert result.data.decode() == shape.format(new, "")
    assert bool(result.reason) == ("python" in approved)


def test_a_value_that_was_wrapped_anew_is_no_edit_where_the_base_has_only_hashes():
    base = "a: one two three four\nb: 1\nc: 1\n"
    ours, theirs = "a: one two\n  three four\nb: 1\nc: 2\n", base.replace("four", "five")
    assert clean("a.yml", base, ours, theirs) == theirs.replace("c: 1", "c: 2")
