#!/bin/sh
# Installs aider into .cache/aider/. It pins its own dependencies, and needs Python 3.10 to 3.12.
set -eu

folder="$(cd "$(dirname "$0")/../.." && pwd)/.cache/aider"
[ -x "$folder/bin/aider" ] && exit
"${PYTHON:-python3}" -m venv "$folder"
"$folder/bin/pip" install -q aider-chat==0.86.2
