import codecs

import pytest

from spk_snap.core.text.diff import only_adds
from spk_snap.core.text.lines import is_binary, restyle, same_text, spellings
from spk_snap.merge.content import has_markers, is_script, syntax_error

BOM = codecs.BOM_UTF8


@pytest.mark.parametrize("other", [b"a\r\nb\r\n", b"a\nb", BOM + b"a\r\nb\n", "a\r\nb".encode("utf-16")])
def test_style_is_not_text(other):
    assert same_text(b"a\nb\n", other)


@pytest.mark.parametrize("other", [b"a\nb\n\n", b"a \nb\n", b"a\rb\n", b"a\x0cb\n", b"", b"a\nb\n\0"])
def test_anything_else_is(other):
    assert not same_text(b"a\nb\n", other)


def test_restyle():
    assert restyle(b"a\n\xe9", BOM + b"x\r\n") == BOM + b"a\r\n\xe9"
    assert restyle(BOM + b"a\r\n", b"x\ny") == b"a\n"
    assert restyle(b"a\r\n", b"no ending to copy") == b"a\r\n"
    assert restyle(b"\0\n", b"x\r\n") == b"\0\n"
    assert restyle(b"\xe9\n", "x\n".encode("utf-16")) == b"\xe9\n"


def test_spellings_are_every_form_once():
    forms = list(spellings(b"a\r\nb\n"))
    assert forms[0] == b"a\r\nb\n"
    assert len(set(forms)) == len(forms) == 9
    assert {b"a\nb", BOM + b"a\r\nb\r\n"} < set(forms)


@pytest.mark.parametrize("data", [b"", b"\n", b"a\n\n", b"a\r", b"\0\n"])
def test_spellings_stay_the_same_text(data):
    assert all(same_text(data, form) for form in spellings(data))


def test_only_adds():
    assert only_adds(b"a\r\nb", b"x\na\ny\nb\nz\n")
    assert not only_adds(b"a\nb\n", b"b\na\n")
    assert not only_adds(b"a\na\n", b"a\n")
    assert not only_adds(b"\0\n", b"\0\nx\n")


def test_binary_and_script_detection():
    assert is_binary(b"x" * 10_000 + b"\0")
    assert is_binary(codecs.BOM_UTF16_LE + b"odd")
    assert not is_binary("é".encode("utf-16"))
    assert is_script("a/B.PS1", b"")
    assert is_script("hooks/pre", b"#!/bin/sh\n")
    assert not is_script("a.md", b"# title\n")


def test_markers():
    example = b"<<<<<<< HEAD\na\n=======\nb\n>>>>>>> main\n"
    assert has_markers(example)
    assert has_markers(b"a\r\n||||||| base\r\n")
    assert not has_markers(b"Title\n=======\n")
    assert not has_markers(example, b"", example)
    assert has_markers(example * 2, example, example)


@pytest.mark.parametrize(
    ("path", "good", "bad"),
    [
        ("a.json", b'{\n"a": 1}', b'{\n"a": 1,}'),
        (".vscode/settings.json", b'{// c\n"a": 1,}', b'{\n"a" 1}'),
        ("a.toml", b"a = 1\r\n", b"a = 1\nb = \n"),
        ("a.yml", b"a: !tag 1\n---\nb: \xe9\n", b"a: 1\nb: c: d\n"),
        ("a.md", b"---\na: 1\n---\nb: c: d\n", b"---\nb: c: d\n---\n"),
        ("a.py", b"a = '\\d'\n", b"a = 1\nb b\n"),
    ],
)
def test_syntax_errors_name_the_line(path, good, bad):
    assert syntax_error(path, BOM + good) is None
    assert "line 2" in syntax_error(path, bad)


@pytest.mark.parametrize("path", ["a.json", "a.jsonc", "a.toml", "a.yml", "a.py"])
def test_deep_nesting_is_an_error_not_a_crash(path):
    assert syntax_error(path, (b"a = " if path == "a.toml" else b"") + b"[" * 2000)
