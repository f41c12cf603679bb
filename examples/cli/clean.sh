#!/bin/bash
# Refuted: the name in the last line is misspelt, so it is unset.
OUT_DIR=build/out
mkdir -p "$OUT_DIR"
rm -rf "$OUTDIR"/*
