"""`show --markdown`: a pull request's body, in which nobody's text becomes markup."""

from markdown_it import MarkdownIt
from msgspec.structs import replace
from support.conflicts import SCRIPT, SKILL, TWO_FILES, clash

from spk_snap import Change, Note
from spk_snap.api.upgrade.pull_request import markdown
from spk_snap.merge.conflicts.file_names import conflict_file


def test_it_leads_with_the_edits_that_are_not_in_force(box):
    body = clash(box, TWO_FILES).run("show", "--markdown").out
    first, second = [line for line in body.splitlines() if line.startswith("- ")]
    assert first.startswith(f"- `{SCRIPT}`: **your edit is not in force") and conflict_file(SCRIPT) in first
    assert SKILL in second and "3 hunks" in second and "2 conflicts" in body
    assert box.json("show", "--markdown") == {"markdown": body}


def test_names_and_messages_stay_text(box):
    box.api.checkpoint()
    odd = "`a`` <img src=x> **b** [c](d) @team fixes #1 www.e.org :+1: $f$ |\n\n# g \x1b</details>"
    report = box.api.report()
    report = replace(
        report,
        snapshot=replace(report.snapshot, message=odd),
        notes=[Note("kept", odd, odd)],
        changes=[Change("x" + odd, "added", "file")],
    )
    blocks = MarkdownIt().parse(markdown(report, []))
    spans = [span for block in blocks for span in block.children or ()]
    assert {span.type for span in spans} == {"text", "code_inline"}
    assert not set("".join(span.content for span in spans if span.type == "text")) & set("`<*[@#$|.+\x1b")
    assert [block.tag for block in blocks if block.type == "heading_open"] == ["h2", "h3"]
    assert odd.encode("unicode_escape").decode() in [span.content for span in spans]


def test_it_fits_a_pull_request(box):
    box.api.checkpoint()
    changes = [Change(f"specs/{number:040}", "added", "file") for number in range(5000)]
    body = markdown(replace(box.api.report(), changes=changes), [])
    assert 50_000 < len(body) < 65_536 and "left out" in body


def test_without_a_ref_it_reports_the_command_that_a_resolve_follows(box):
    title = clash(box, TWO_FILES).run("show", "--markdown").out.splitlines()[0]
    box.api.resolve(SCRIPT, "ours")
    body = box.run("show", "--markdown").out
    assert body.splitlines()[0] == title and "1 conflict to decide" in body
    assert "not in force" not in body and "Conflicts to decide" not in body
    assert box.run("show", "last", "--markdown").out.splitlines()[0] != title
    box.api.checkpoint("later")
    assert box.run("show", "--markdown").out.startswith("## later")
