#!/bin/sh
# Installs two versions of OpenClaw, its Codex plugin, and the Node that the newer one needs, into .cache/agents/.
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

# OpenClaw runs its Codex harness only if it has installed the plugin itself. The tests have it do so with no network,
# from an npm cache that is filled here.
plugin=@openclaw/codex@2026.9.5
folder="$agents/openclaw-codex"
if [ ! -e "$folder/registry" ]; then
    mkdir -p "$folder"
    export PATH="$node/bin:$PATH" npm_config_cache="$folder/npm-cache"
    npm view "$plugin" version
    npm install --prefix "$folder/trial" --ignore-scripts --no-audit --no-fund --legacy-peer-deps "$plugin"
    rm -r "$folder/trial"
    npm config get registry >"$folder/registry"
fi
