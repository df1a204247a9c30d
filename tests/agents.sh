#!/bin/sh
# Installs real coding agents into .venv, and runs our hooks with them. `claude` picks Claude Code alone.
set -eu
cd "$(dirname "$0")/.."
. tests/setup.sh

packages="@anthropic-ai/claude-code@2.1.358"
if [ "$*" != claude ]; then
    # Qwen Code needs a newer Node.js than many systems have.
    packages="$packages @openai/codex@0.177.4 @google/gemini-cli@0.72.0 @qwen-code/qwen-code@0.24.4"
    packages="$packages opencode-ai@1.19.5 node@22"
fi
npm install --silent --no-save --prefix "$venv/agents" $packages
SPK_SNAP_AGENTS="$venv/agents/node_modules/.bin" exec sh tests/run.sh tests/cli/test_real_agents.py
