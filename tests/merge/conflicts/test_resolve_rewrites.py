"""What `resolve` says about a rewrite, which has no conflict but lacks upstream's changes."""

import pytest
from support.sandbox import T

from spk_snap import NotFoundError, RefusedError


def command(name, line):
    return f"---\nname: {name}\n---\n" + "".join(f"{line} {number}.\n" for number in range(30))


@pytest.fixture
def behind(empty, kit):
    kit.install("2.0.0", {T: command("tasks", "Step")})
    empty.api.checkpoint()
    empty.write(T, command("tasks", "Mach es so, Schritt"))
    kit.release("3.0.0", {T: command("tasks", "Step") + "A new step.\n"})
    empty.api.upgrade()
    return empty


def test_another_commands_text_is_named_or_refused(behind):
    other = command('"plan"', "Plane").encode()
    with pytest.raises(RefusedError, match="another command, plan"):
        behind.api.resolve(T, content=other, strict=True)
    assert "another command" in behind.api.resolve(T, content=other).message
    behind.api.undo()
    assert not behind.api.resolve(T, content=command('"tasks"', "Neu").encode(), strict=True).message


def test_a_folder_names_the_rewrites_in_it(behind):
    with pytest.raises(NotFoundError) as refused:
        behind.api.resolve(".specify", "ours")
    assert refused.value.hint.endswith(T)
