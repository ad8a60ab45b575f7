#!/bin/sh
# Runs a command in a network namespace of its own, which has loopback and nothing else. Linux only.
set -eu
PATH="$PATH:/usr/sbin:/sbin" exec unshare --map-root-user --net sh -c 'ip link set lo up && exec "$@"' sh "$@"
