#!/bin/bash
# Proved: the trap deletes only the folder that mktemp made.
set -euo pipefail
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
cp -r docs README.md "$stage"
tar -czf docs.tar.gz -C "$stage" .
