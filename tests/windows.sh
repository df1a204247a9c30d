#!/bin/sh
# Runs the tests with Windows CPython under Wine. Arguments go to pytest; `core` picks those that CI runs.
set -eu
cd "$(dirname "$0")/.."
. tests/wine.sh

if [ "$*" = core ]; then
    set -- tests/api/test_powershell.py tests/core/store/test_across_systems.py tests/core/system/test_windows_files.py \
        tests/core/system/test_windows_commands.py::test_a_check_keeps_its_quotes \
        tests/core/transaction/test_signals.py::test_a_timeout_stops_the_command_and_all_that_it_started \
        tests/core/transaction/test_recovery.py::test_the_next_command_restores_the_project \
        tests/core/transaction/test_recovery.py::test_the_command_and_its_children_end_with_the_wrapper
fi

ACROSS_SYSTEMS=$(mktemp -d)
export ACROSS_SYSTEMS
trap 'rm -rf "$ACROSS_SYSTEMS"' EXIT
across() { "$bin/python" -m pytest -q tests/core/store/test_across_systems.py -k "$1"; }

across can_be_sent
(
    ACROSS_SYSTEMS="Z:$ACROSS_SYSTEMS"
    windows python -m pytest -q -n auto --dist worksteal -p no:cacheprovider "$@"
)
if [ -d "$ACROSS_SYSTEMS/back" ]; then
    across comes_back
fi
if [ -d "$ACROSS_SYSTEMS/scripts" ]; then
    if command -v pwsh > /dev/null; then
        POWERSHELL_TELEMETRY_OPTOUT=1 POWERSHELL_UPDATECHECK=Off \
            pwsh -NoProfile -File tests/support/parse.ps1 "$ACROSS_SYSTEMS/scripts"
    else
        echo "There is no pwsh, so the upgraded PowerShell scripts were not parsed."
    fi
fi
