#!/usr/bin/env bash
# Prints a release's notes: its section of the changelog, and how to install it.
#
#   notes.sh CHANGELOG.md https://example.com/owner/neo v0.1.0
set -euo pipefail
changelog=$1 repository=$2 tag=$3

changes=$(awk -v tag="$tag" '{ sub(/\r$/, "") } /^## / { inside = $2 == tag || "v" $2 == tag; next } inside' "$changelog")
if [ -z "$changes" ]; then
  echo "error: $changelog has no section \"## ${tag#v}\"; write one and tag again" >&2
  exit 1
fi

# The notes are not shown beside the files that they link to.
sed -E "s|\]\(([^):#]+)([)#])|]($repository/blob/$tag/\1\2|g" <<<"$changes"
cat <<NOTES

## Install

\`\`\`sh
curl -fsSL $repository/releases/download/$tag/install.sh | bash -s -- --version $tag
\`\`\`
NOTES
