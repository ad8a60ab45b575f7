#!/bin/sh
# Installs unstall's first release, from its commit, into .cache/first-release/. It is a baseline that never changes.
set -eu

cd "$(dirname "$0")/.."
commit=6274d42f25870ec88ee9e7ed944a9e98ea224985
folder=.cache/first-release
[ -x "$folder/bin/unstall" ] && exit
"${PYTHON:-python3}" -m venv "$folder"
mkdir -p "$folder/source"
git archive "$commit" | tar -x -C "$folder/source"
"$folder/bin/pip" install -q -c "$folder/source/constraints.txt" "$folder/source"
