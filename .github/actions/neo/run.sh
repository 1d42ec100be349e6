#!/usr/bin/env bash
# Runs the prompt, and hands the result to later steps.
set -euo pipefail

options=(--json)
while read -r flag value; do
  case $flag in
    "") ;;
    --*=*) options+=("$flag${value:+ $value}") ;;
    --?*) options+=("$flag${value:+=$value}") ;;
    *) echo "error: each line of \`options\` must start with a flag, such as --mode" >&2 && exit 2 ;;
  esac
done <<<"${NEO_ACTION_OPTIONS//$'\r'/}"

# The runner obeys lines such as ::error:: in a log, and a line of its own ends an output. The model
# cannot write this one, because it cannot know it.
fence=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
report=$(mktemp "$RUNNER_TEMP/neo-report.XXXXXX")
echo "::stop-commands::$fence"
status=0
"$NEO_ACTION_BINARY" run "${options[@]}" <<<"$NEO_ACTION_PROMPT" 2>&1 >"$report" || status=$?
answer=$(jq -r '.final // empty' "$report")
printf '%s\n' "$answer" "::$fence::"

printf '%s\n' "report=$report" "answer<<$fence" "$answer" "$fence" >>"$GITHUB_OUTPUT"
exit "$status"
