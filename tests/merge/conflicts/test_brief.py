"""Only the hunks of a conflict, placed in the live file; and conflicts that an earlier release wrote."""

from support.conflicts import SCRIPT, SKILL, TWO_FILES, clash

from spk_snap.merge import content

FILLER = "".join(f"Line {n} stays.\n" for n in range(300))


def test_a_hunk_has_its_line_in_the_live_file_its_heading_and_the_lines_around_it(box):
    shape = "{}# Rules\n\n" + FILLER + "\n## Colour\n\nUse {}.\n\nEnd.\n"
    clash(
        box, {SKILL: (shape.format("", "red"), shape.format("", "green"), shape.format("New.\n\n", "blue"))}
    )
    box.write(SKILL, "Added since.\n" + box.read(SKILL))
    listed = box.run("conflicts", "--brief", "--json", code=3).out
    [hunk] = box.api.conflicts(brief=True)[0].hunks
    assert len(listed) < 1000 < len(FILLER)
    assert box.read(SKILL).splitlines()[hunk.line - 1] == "Use green."
    assert (hunk.key, hunk.why) == ("Colour", "both sides changed this")
    assert (hunk.before, hunk.after) == ("Line 299 stays.\n\n## Colour\n\n", "\nEnd.\n")
    assert f"Colour, line {hunk.line}\n" in box.run("conflicts", code=3).out
    assert box.api.conflicts()[0].hunks[0].line == hunk.line - 3
    text = box.run("conflicts", "--brief", code=3).out
    assert f"hunk 1 of 1, at line {hunk.line}, Colour" in text
    assert "ours:\n|Use green.\ntheirs:\n|Use blue.\n" in text


def test_in_a_script_the_line_is_that_of_upstreams_code(box):
    base, ours, theirs = TWO_FILES[SCRIPT]
    clash(box, {SCRIPT: (base, ours, theirs.replace("\n", "\nnew\nnewer\n", 1))})
    live = box.read(SCRIPT).splitlines(keepends=True)
    hunks = box.api.conflicts(brief=True)[0].hunks
    assert hunks and all("".join(live[hunk.line - 1 :]).startswith(hunk.theirs) for hunk in hunks)


def test_a_conflict_that_merges_by_now_says_so_and_either_side_gives_the_merge(box, monkeypatch):
    def as_an_earlier_release(*arguments):
        return content.Result(arguments[2], content.Reason("both-changed", "both changed"))

    with monkeypatch.context() as patched:
        patched.setattr(content, "merge", as_an_earlier_release)
        clash(box, {SKILL: ("a\n\nb\n", "mine\n\nb\n", "a\n\nnew\n")})
    [conflict] = box.api.conflicts()
    assert (conflict.live, conflict.hunks) == ("ours", []) and "any more" in conflict.reason
    box.api.resolve(SKILL, "ours")
    assert (box.read(SKILL), box.api.conflicts()) == ("mine\n\nnew\n", [])
