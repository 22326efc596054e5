#!/usr/bin/env bash
# manual.sh PROGRAM: runs the `sh` blocks of the README and the worked pages, in a folder that looks like a
# built checkout. The lines that call setup.sh are left to .ci/run, which calls this test through them.
set -euo pipefail
source_dir=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
ln -s "$(dirname "$1")" build
ln -s "$source_dir/meshes" "$source_dir/problems" .
for page in README.md docs/tutorial.md docs/knowing.md docs/images.md docs/uncertainty.md; do
  awk '/^```/ { inside = $0 == "```sh"; next } inside && !/^\.\/setup\.sh/' "$source_dir/$page" >commands
  grep -q sourcefit commands
  bash -euo pipefail commands
done
