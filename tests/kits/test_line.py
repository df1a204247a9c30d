"""Lines that are known only by their hashes."""

from spk_snap.kits.line import (
    UNKNOWN_LINE,
    all_known,
    hashes_of,
    parse_lines,
    read_lines,
    readable,
    stored_lines,
    text_of,
    with_known_text,
    with_known_values,
    with_text_from,
)

UNKNOWN = hashes_of("Run the tests.")


def test_the_stored_form_is_that_of_earlier_releases():
    stored = "# Title\n\ue0000102030405060708\n\ue0000102030405060708/0a0b\n".encode()
    lines = read_lines(stored)
    assert lines == ["# Title", (b"\1\2\3\4", b"\5\6\7\x08", b""), (b"\1\2\3\4", b"\5\6\7\x08", b"\n\x0b")]
    assert stored_lines(lines) == stored and not all_known(lines)
    assert readable(stored.decode()).splitlines() == list(map(text_of, lines))
    assert text_of(lines[1]) == UNKNOWN_LINE


def test_known_lines_are_neither_copied_nor_hashed():
    lines = ["a\n", "b\n"]
    assert parse_lines(lines) is lines and all_known(lines)


def test_an_icon_of_the_users_is_no_stand_in():
    assert read_lines("\ue000 Done\n".encode()) == ["\ue000 Done"]


def test_an_unknown_line_takes_only_the_text_that_has_its_hash():
    assert with_known_text(["a", UNKNOWN], ["Run the tests"]) == ["a", UNKNOWN]
    assert with_known_text(["a", UNKNOWN], ["Run the tests."]) == ["a", "Run the tests."]
    assert with_known_values([hashes_of('  "a": 1')], ['    "a": 1,']) == ['  "a": 1']


def test_text_is_found_in_a_file_that_an_editor_cleaned_and_no_later_file_is_read():
    files = iter([b"other\n", b"a -> b\nend\n", b"not needed\n"])
    shipped = ["a \u2192 b", "", "end  "]
    assert with_text_from(list(map(hashes_of, shipped)), files) == shipped
    assert next(files) == b"not needed\n"
