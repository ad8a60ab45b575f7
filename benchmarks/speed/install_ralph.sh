#!/bin/sh
# Installs ralph-tui, and the Bun that runs it, into .cache/ralph/.
set -eu

folder="$(cd "$(dirname "$0")/../.." && pwd)/.cache/ralph"
mkdir -p "$folder"
npm install --prefix "$folder" --ignore-scripts --no-audit --no-fund --no-package-lock ralph-tui@0.11.0 bun@1.5.0
