"""The instruction files that agents read in any folder. The hook asks, so this loads nothing."""

INSTRUCTION_NAMES = frozenset((
    "AGENTS.md", "AGENTS.override.md", "CLAUDE.md", "CLAUDE.local.md", "GEMINI.md", "QWEN.md", ".cursorrules",
    ".windsurfrules",
))  # fmt: skip
