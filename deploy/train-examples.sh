#!/usr/bin/env bash
# Trains the models of examples/ into a folder: train-examples.sh FOLDER [BIN]
set -euo pipefail
root=$(dirname "$0")/..
bin=${2:-$root/build/bin}

mkdir -p "$1"
"$bin/chaintag" train "$root/examples/entities/train.txt" --model "$1/entities.ctag" \
  --example "Ada Lovelace flew from London to Paris."
"$bin/chaintag" train "$root/examples/chinese-words/train.txt" --format segmented --model "$1/chinese-words.ctag" \
  --example 我们明天去上海。
"$bin/chaintag" train "$root/examples/photos/train.jsonl" --model "$1/photos.ctag"
