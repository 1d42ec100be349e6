#!/usr/bin/env bash
# Installs Neo. Run it with --help for the options.
set -euo pipefail

# The release workflow writes its own repository's address here, in the copy that it publishes.
home_repository=""
# Empty when the script is piped in.
this_script=${BASH_SOURCE[0]-}

usage() {
  cat <<'USAGE'
Installs Neo from a release, or builds it with cargo where no release fits.

Usage: install.sh [options]

  --version <tag>      The release to install, such as v0.1.0 [default: the latest]
  --bin-dir <folder>   Where to put `neo` [default: ~/.local/bin]
  --repository <url>   Whose releases to use [default: the one that published this script;
                       the copy in a checkout builds that checkout]
  --from-source        Build with cargo even if there is an archive
  --no-api-key-check   Do not warn when no API key is set
  -h, --help           Print this
USAGE
}

say() { printf '%s\n' "$*" >&2; }
has() { command -v "$1" >/dev/null; }

fail() {
  say "error: $*"
  exit 1
}

misuse() {
  say "error: $*; see --help"
  exit 2
}

parse_options() {
  version="" bin_dir="${HOME:+$HOME/.local/bin}" repository=$home_repository
  from_source=false check_key=true
  while [ $# -gt 0 ]; do
    case $1 in
      --version=* | --bin-dir=* | --repository=*)
        set -- "${1%%=*}" "${1#*=}" "${@:2}"
        continue
        ;;
      --version | --bin-dir | --repository)
        case ${2-} in "" | -*) misuse "$1 needs a value" ;; esac
        case $1 in
          --version) version=$2 ;;
          --bin-dir) bin_dir=$2 ;;
          --repository) repository=${2%/} repository=${repository%.git} ;;
        esac
        shift
        ;;
      --from-source) from_source=true ;;
      --no-api-key-check) check_key=false ;;
      -h | --help) usage && exit ;;
      *) misuse "unknown option $1" ;;
    esac
    shift
  done

  case $version in
    latest) version="" ;;
    *[!A-Za-z0-9.+_-]*) misuse "$version is not a tag such as v0.1.0" ;;
    [0-9]*) version=v$version ;;
  esac
  case $bin_dir in
    "") misuse "HOME is not set, so give --bin-dir" ;;
    # The shell leaves the tilde of --bin-dir=~/bin alone.
    \~ | \~/*) bin_dir=$HOME${bin_dir#\~} ;;
    /*) ;;
    *) bin_dir=$PWD/$bin_dir ;;
  esac
}

# Prints the name of this machine's archive. Fails if releases have none for it.
archive_name() {
  local system processor
  case $(uname -s) in
    Linux) system=linux ;;
    Darwin) system=darwin ;;
    *) return 1 ;;
  esac
  case $(uname -m) in
    x86_64 | amd64) processor=amd64 ;;
    aarch64 | arm64) processor=arm64 ;;
    *) return 1 ;;
  esac
  echo "neo_${system}_$processor.tar.gz"
}

# Downloads the release's file $1 into the scratch folder.
download() {
  local url=$repository/releases/latest/download/$1
  [ -z "$version" ] || url=$repository/releases/download/$version/$1
  if has curl; then
    curl --fail --silent --show-error --location --output "$scratch/$1" --url "$url"
  elif has wget; then
    wget -q -O "$scratch/$1" -- "$url"
  else
    fail "downloading needs curl or wget; install one of them"
  fi
}

sha256() {
  if has sha256sum; then sha256sum; else shasum -a 256; fi | cut -d ' ' -f 1
}

# Leaves a verified binary at $scratch/bin/neo, or nothing if the release has none for this machine.
unpack_release() {
  local archive expected
  archive=$(archive_name) || return 0
  download checksums.txt ||
    fail "cannot get release ${version:-latest} from $repository; check the tag and the network, or pass --from-source"
  expected=$(tr -d '\r*' <"$scratch/checksums.txt" | awk -v name="$archive" '$2 == name { print tolower($1) }')
  if [ -z "$expected" ]; then
    download "$archive" 2>/dev/null || return 0
    fail "checksums.txt does not list $archive, so it cannot be verified; nothing was installed"
  fi
  download "$archive" || fail "cannot download $archive; try again"
  [ "$(sha256 <"$scratch/$archive")" = "$expected" ] ||
    fail "$archive does not match its checksum; nothing was installed"
  mkdir "$scratch/bin"
  tar -xzf "$scratch/$archive" -C "$scratch/bin" neo || fail "cannot unpack neo from $archive"
}

# Leaves a binary at $scratch/bin/neo. The arguments tell cargo where the source is.
build() {
  has cargo || fail "building Neo needs cargo; install Rust from https://rustup.rs and try again"
  say "Building Neo with cargo, which takes some minutes."
  # With its folder on PATH, cargo does not tell the user to add the scratch folder there.
  PATH=$PATH:$scratch/bin cargo install --locked --force --root "$scratch" "$@" neo-cli </dev/null ||
    fail "the build failed; nothing was installed"
}

build_checkout() {
  local checkout
  checkout=$(dirname "${this_script:-/}")
  [ -f "$checkout/crates/neo-cli/Cargo.toml" ] ||
    misuse "this copy of the script is from no release and in no checkout, so give --repository"
  [ -z "$version" ] || misuse "--version picks a release, so it needs --repository"
  build --path "$checkout/crates/neo-cli"
}

build_repository() {
  if [ -z "$version" ]; then
    has git || fail "finding the latest release needs git; install it, or give --version"
    git ls-remote --refs --tags --sort=version:refname -- "$repository" 'v*' >"$scratch/tags" </dev/null ||
      fail "cannot list the tags of $repository"
    version=$(sed -n 's|.*refs/tags/\(v[0-9.]*\)$|\1|p' "$scratch/tags" | tail -n 1)
  fi
  NEO_BUILD_VERSION=$version build --git "$repository" ${version:+--tag "$version"}
}

# Puts the binary in place in one step, so that a running or working Neo is never half replaced.
# Fails if there is none, or if it does not run here, as with another C library.
place() {
  [ -f "$scratch/bin/neo" ] || return 1
  { mkdir -p "$bin_dir" && install -m 0755 "$scratch/bin/neo" "$staged"; } ||
    fail "cannot write to $bin_dir; choose another folder with --bin-dir"
  installed=$("$staged" version </dev/null) || return 1
  mv -f "$staged" "$bin_dir/neo" || fail "cannot replace $bin_dir/neo"
}

advise() {
  local found
  found=$(command -v neo) || true
  if [ -z "$found" ]; then
    say "warning: $bin_dir is not on your PATH; add this to your shell's start-up file:"
    say "  export PATH=$(printf %q "$bin_dir"):\$PATH"
  elif ! [ "$found" -ef "$bin_dir/neo" ]; then
    say "warning: \`neo\` still runs $found; remove that, or put $bin_dir before it on your PATH"
  fi
  if $check_key && [ -z "${ANTHROPIC_API_KEY-}${OPENAI_API_KEY-}${OPENROUTER_API_KEY-}${GOOGLE_API_KEY-}" ]; then
    say "warning: no API key is set; run \`neo\` to choose a provider, or export one such as ANTHROPIC_API_KEY"
  fi
}

main() {
  parse_options "$@"
  [ ! -d "$bin_dir/neo" ] || fail "$bin_dir/neo is a folder; choose another place with --bin-dir"
  scratch=$(mktemp -d) staged=$bin_dir/.neo-install-$$
  trap 'rm -rf "$scratch" "$staged"' EXIT

  [ -z "$repository" ] || $from_source || unpack_release
  if ! place; then
    [ -z "$repository" ] || $from_source || say "No archive runs on this machine ($(uname -sm))."
    if [ -n "$repository" ]; then build_repository; else build_checkout; fi
    place || fail "the binary that cargo built does not run; nothing was installed"
  fi
  echo "Installed $installed as $bin_dir/neo"
  advise
}

# Last, so that a download that is cut short runs nothing.
main "$@"
