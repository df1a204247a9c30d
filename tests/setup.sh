# Sourced by the scripts that need the project's .venv: makes it, and keeps it current.
venv="$PWD/.venv"
[ -d "$venv" ] || "${PYTHON:-$(command -v python3 || command -v python)}" -m venv "$venv"
[ -d "$venv/bin" ] && bin="$venv/bin" || bin="$venv/Scripts"
if ! cmp -s pyproject.toml "$venv/installed.toml"; then
    "$bin/python" -m pip install -qq --disable-pip-version-check --editable '.[dev]'
    cp pyproject.toml "$venv/installed.toml"
fi
