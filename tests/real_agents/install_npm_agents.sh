#!/bin/sh
# Installs the Codex CLI, and OpenCode as an ACP agent, into .cache/agents/.
set -eu

agents="$(cd "$(dirname "$0")/../.." && pwd)/.cache/agents"

install() {
    folder="$agents/$1"
    [ "$(cat "$folder/installed" 2>/dev/null)" = "$2" ] && return
    mkdir -p "$folder"
    npm install --prefix "$folder" --ignore-scripts --no-audit --no-fund "$2"
    echo "$2" >"$folder/installed"
}

install codex @openai/codex@0.177.4
install opencode opencode-ai@1.19.5
