"""The instruction files that agents read in any folder. The hook asks, so this loads nothing."""

INSTRUCTION_NAMES = frozenset((
    "AGENTS.md", "AGENTS.override.md", "CLAUDE.md", "CLAUDE.local.md", "GEMINI.md", "QWEN.md", ".cursorrules",
    ".windsurfrules",
))  # fmt: skip
_REMOVALS = ("rm -", "git clean", "Remove-Item")


def may_reach_instructions(tool_input: str) -> bool:
    """Whether an agent's tool names such a file, or may remove a whole folder."""
    return any(word in tool_input for word in (*INSTRUCTION_NAMES, *_REMOVALS))
