"""Extensions' files are in no manifest, and Spec Kit rewrites them at every turn."""

import os

import pytest
from support import twelve
from support.sandbox import posix_only

GIT = ".specify/extensions/git"
OWN_SKILL = ".claude/skills/speckit-house-review/SKILL.md"
OWN_EXTENSION = """\
schema_version: "1.0"
extension: {id: house, name: House, version: "1.0.0", description: House rules}
requires: {speckit_version: ">=0.1.0"}
provides:
  commands:
    - {name: speckit.house.review, file: commands/review.md}
"""


def test_extensions_are_updated_and_their_edits_stay(edited):
    edited.append(f"{GIT}/scripts/bash/auto-commit.sh", "# our rule\n")
    edited.write(f"{GIT}/notes.md", "Ours.\n")
    edited.write(".specify/extensions.yml", "# our hooks\n" + edited.read(".specify/extensions.yml"))
    edited.replace(".specify/extensions.yml", "enabled: true", "enabled: false")
    assert "the git extension" in edited.run("upgrade", "--yes").out
    assert "behind" not in edited.run("upgrade", "--yes", "--extensions").text
    assert {edit.release for edit in edited.api.edits(paths=".specify/workflows")} == {"1.2.3"}
    assert 'version: "1.0.1"' in edited.read(f"{GIT}/extension.yml")
    assert twelve.lost(edited) == []
    assert {note.action for note in edited.api.report().notes} == {"merged", "kept"}
    assert all(os.access(script, os.X_OK) for script in edited.root.glob(".specify/scripts/bash/*"))
    assert edited.read(f"{GIT}/scripts/bash/auto-commit.sh").endswith("# our rule\n")
    assert edited.read(f"{GIT}/notes.md") == "Ours.\n"
    hooks = edited.read(".specify/extensions.yml")
    assert hooks.startswith("# our hooks\n") and hooks.count("enabled: false") == 1


def test_skills_of_an_older_or_a_third_partys_extension_have_bases(empty, speckits, on_path):
    """Spec Kit alone took this project from 0.9.4 to 1.0.1, and left its extensions as they were."""
    box = speckits.install(empty, "0.9.4", "claude")
    box.write("../out/house/extension.yml", OWN_EXTENSION)
    box.write("../out/house/commands/review.md", "---\ndescription: Review\n---\n\nReview the plan.\n")
    speckits.specify("1.0.1", box.root, "extension", "add", "--dev", "../out/house")
    speckits.specify("1.0.1", box.root, "integration", "upgrade", "claude", "--force")
    shipped = box.read(OWN_SKILL)
    (box / OWN_SKILL).unlink()  # `--dev` makes a link where a catalog's extension has a file.
    box.write(OWN_SKILL, shipped + "\nAsk a second person.\n")
    box.append(twelve.COMMIT_SKILL, "\nSign every commit.\n")
    on_path("1.2.3")
    notes = {note.path: note.action for note in box.api.upgrade().notes}
    assert notes.keys() == {OWN_SKILL, twelve.COMMIT_SKILL} and set(notes.values()) <= {"merged", "kept"}
    assert "Ask a second person." in box.read(OWN_SKILL)
    assert "Sign every commit." in box.read(twelve.COMMIT_SKILL)


SOURCE = f"{GIT}/commands/speckit.git.validate.md"
RENDERED = ".claude/skills/speckit-git-validate/SKILL.md"
RULE = "## Prerequisites\n\nNever validate on main.\n"


def edit_source_and_skill(box):
    for path in (SOURCE, RENDERED):
        newline = "\r\n" if "\r\n" in box.read(path) else "\n"
        box.replace(path, f"## Prerequisites{newline}", RULE.replace("\n", newline))


def copies_of_the_rule(box):
    return [box.read(path).replace("\r\n", "\n").count(RULE) for path in (SOURCE, RENDERED)]


@pytest.mark.parametrize(
    "lines",
    [
        ["upgrade --yes --extensions"],
        ["upgrade --yes", "upgrade --yes --extensions"],
        ["wrap -- specify extension add git --force"],
    ],
)
def test_an_edit_in_a_source_stays_in_what_is_rendered_from_it(fresh, lines):
    edit_source_and_skill(fresh)
    for line in lines:
        fresh.run(*line.split())
    assert RENDERED in {note.path for note in fresh.api.report().notes}
    assert copies_of_the_rule(fresh) == [1, 1]
    fresh.run("upgrade", "--yes")
    assert copies_of_the_rule(fresh) == [1, 1]


def test_carry_brings_back_a_sources_edit_to_what_is_rendered_from_it(fresh, speckits):
    edit_source_and_skill(fresh)
    fresh.api.checkpoint("ours")
    speckits.specify("1.2.3", fresh.root, "extension", "add", "git", "--force")
    fresh.run("carry", "--from", "ours", "--yes")
    assert copies_of_the_rule(fresh) == [1, 1]


@posix_only  # `--dev` makes links.
def test_a_command_is_named_if_its_source_has_no_base(empty, speckits, on_path):
    box, source = speckits.install(empty, "1.2.3", "claude"), "commands/review.md"
    on_path("1.2.3")
    box.write("../out/house/extension.yml", OWN_EXTENSION)
    box.write(f"../out/house/{source}", "---\ndescription: Review\n---\n\nReview the plan.\n")
    add = ["extension", "add", "--dev", "../out/house", "--force"]
    speckits.specify("1.2.3", box.root, *add)
    rendered = box.read(OWN_SKILL)
    (box / OWN_SKILL).unlink()
    box.write(OWN_SKILL, rendered + "\nAsk a second person.\n")
    box.append(f".specify/extensions/house/{source}", "\nAsk a second person.\n")
    notes = {note.path for note in box.api.run(["specify", *add]).report.notes}
    assert notes >= {OWN_SKILL, f".specify/extensions/house/{source}"}
