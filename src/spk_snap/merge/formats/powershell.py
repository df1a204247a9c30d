"""Whether a PowerShell script parses."""

import re

from spk_snap.core.system.programs import capture, own_environment

# It parses its input, and runs none of it.
_PARSE = (
    "$found = $null; $source = [IO.StreamReader]::new([Console]::OpenStandardInput()).ReadToEnd();"
    "$null = [Management.Automation.Language.Parser]::ParseInput($source, [ref]$null, [ref]$found);"
    "if ($found) { 'line {0}: {1}' -f $found[0].Extent.StartLineNumber, $found[0].Message; exit 2 }"
)
_QUIET = {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}

_TOKEN = re.compile(
    r"""<\#.*?\#> | \#[^\n]* | @(['"])\n.*?\n\1@ | '[^']*' | "(?:[^"`]++|`.)*+" | `.
    | (?P<mark> \bparam\s*\( | \bfunction\s+[\w:-]+\s*\( | \$\w+ | [][(){},] )""",
    re.VERBOSE | re.DOTALL | re.IGNORECASE,
)


def powershell_error(source: str) -> str | None:
    if problem := _repeated_parameter(source):
        return problem
    command = ["pwsh", "-NoProfile", "-NonInteractive", "-Command", _PARSE]
    done = capture(command, env=own_environment() | _QUIET, stdin=source.encode(), timeout=30)
    return done.stdout.decode(errors="replace").strip() if done and done.returncode == 2 else None


def _repeated_parameter(source: str) -> str | None:
    """The fault that merging by lines makes most easily, found where there is no pwsh too."""
    opened: list[set[str] | None] = []  # for each open bracket: its names, if it lists parameters
    expected = False
    for token in _TOKEN.finditer(source):
        mark, names = (token["mark"] or "").lower(), opened[-1] if opened else None
        if mark.endswith(("(", "[", "{")):
            opened.append(set() if len(mark) > 1 else None)
            expected = expected or len(mark) > 1
        elif mark in (")", "]", "}"):
            del opened[-1:]
        elif names is not None and mark == ",":
            expected = True
        elif names is not None and mark and expected:
            if mark in names:
                line = source.count("\n", 0, token.start()) + 1
                return f"line {line}: the parameter {token[0]} is repeated"
            names.add(mark)
            expected = False
    return None
