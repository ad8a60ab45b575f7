#!/bin/sh
# Installs two versions of OpenClaw, and the Node that the newer one needs, into .cache/agents/.
set -eu

agents="$(cd "$(dirname "$0")/../.." && pwd)/.cache/agents"
node="$agents/openclaw-node"

if [ ! -x "$node/bin/node" ]; then
    if ! command -v micromamba >/dev/null; then
        echo "OpenClaw's tests take Node from conda-forge. Install micromamba, and run this again." >&2
        exit 1
    fi
    micromamba create --quiet --yes --prefix "$node" --channel conda-forge 'nodejs>=24.16,<25'
fi

for version in 2026.3.24 2026.9.6; do
    folder="$agents/openclaw-$version"
    [ -e "$folder/installed" ] && continue
    mkdir -p "$folder"
    PATH="$node/bin:$PATH" npm install --prefix "$folder" --ignore-scripts --no-audit --no-fund "openclaw@$version"
    touch "$folder/installed"
done
