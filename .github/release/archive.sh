#!/usr/bin/env bash
# Packs a built binary as <folder>/neo_<platform>.tar.gz, with its manual and completions.
#
#   archive.sh target/release/neo linux_amd64 dist
set -euo pipefail
binary=$1 platform=$2 folder=$3
root=$(dirname "$0")/../..

contents=$(mktemp -d)
trap 'rm -rf "$contents"' EXIT
install -m 0755 "$binary" "$contents/neo"
cp "$root"/{LICENSE,README.md,CHANGELOG.md,docs/neo.1} "$contents"
mkdir "$contents/completions"
for shell in bash zsh fish; do
  "$contents/neo" completions "$shell" >"$contents/completions/neo.$shell"
done

mkdir -p "$folder"
# COPYFILE_DISABLE keeps macOS from adding a ._ file for each one.
(cd "$contents" && COPYFILE_DISABLE=1 tar -czf - -- *) >"$folder/neo_$platform.tar.gz"
