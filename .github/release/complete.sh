#!/usr/bin/env bash
# Adds the rest of a release to a folder of archives: checksums, the config schema, and an installer
# that knows the repository's address.
#
#   complete.sh dist https://example.com/owner/neo
set -euo pipefail
folder=$1 repository=$2
root=$(dirname "$0")/../..

cp "$root/docs/neo.schema.json" "$folder"
assignment=$(printf 'home_repository=%q' "$repository") \
  awk '/^home_repository=/ { $0 = ENVIRON["assignment"] } 1' "$root/install.sh" >"$folder/install.sh"
cd "$folder"
shasum -a 256 neo_*.tar.gz install.sh neo.schema.json >checksums.txt
