#!/usr/bin/env bash
# Prints a release's Homebrew formula. It is no cask, because macOS quarantines an unsigned cask.
#
#   formula.sh dist/checksums.txt https://example.com/owner/neo v0.1.0
set -euo pipefail
checksums=$1 repository=$2 tag=$3

download() {
  local archive=neo_$2.tar.gz checksum
  checksum=$(awk -v name="$archive" '$2 == name { print $1 }' "$checksums")
  cat <<RUBY
    $1 do
      url "$repository/releases/download/$tag/$archive"
      sha256 "${checksum:?$checksums does not list $archive}"
    end
RUBY
}

macos=$(download on_arm darwin_arm64 && download on_intel darwin_amd64)
linux=$(download on_arm linux_arm64 && download on_intel linux_amd64)
cat <<RUBY
class Neo < Formula
  desc "Fast coding agent for the terminal"
  homepage "$repository"
  version "${tag#v}"
  license "MIT"

  on_macos do
$macos
  end

  on_linux do
$linux
  end

  def install
    bin.install "neo"
    man1.install "neo.1"
    bash_completion.install "completions/neo.bash" => "neo"
    zsh_completion.install "completions/neo.zsh" => "_neo"
    fish_completion.install "completions/neo.fish"
  end

  test do
    assert_match version.to_s, shell_output("#{bin}/neo version")
  end
end
RUBY
