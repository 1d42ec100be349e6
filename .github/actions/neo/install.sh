#!/usr/bin/env bash
# Installs the release that was asked for, or that the action is taken from. An action that is taken
# from a branch or a commit builds its own source.
set -euo pipefail

version=$NEO_ACTION_VERSION
if [ -z "$version" ] && [[ $NEO_ACTION_REF == v[0-9]* ]]; then
  version=$NEO_ACTION_REF
fi

folder=$RUNNER_TEMP/neo-${version:-source}
if [ ! -x "$folder/neo" ]; then
  options=(--bin-dir "$folder" --no-api-key-check)
  [ -z "$version" ] || options+=(--repository "$NEO_ACTION_REPOSITORY" --version "$version")
  PATH=$folder:$PATH "$(dirname "$0")/../../../install.sh" "${options[@]}"
fi
echo "binary=$folder/neo" >>"$GITHUB_OUTPUT"
