# Every address comes from the repository that this runs in, so a fork releases as itself.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  REPOSITORY: ${{ github.server_url }}/${{ github.repository }}
  TAG: ${{ github.ref_name }}

jobs:
  check:
    uses: ./.github/workflows/ci.yml

  build:
    strategy:
      matrix:
        include:
          # A binary needs a C library as new as its builder's, and the container's is older.
          - { platform: linux_amd64, os: ubuntu-24.04, container: "rust:1-bookworm" }
          - { platform: linux_arm64, os: ubuntu-24.04-arm, container: "rust:1-bookworm" }
          - { platform: darwin_amd64, os: macos-15-intel }
          - { platform: darwin_arm64, os: macos-15 }
    runs-on: ${{ matrix.os }}
    container: ${{ matrix.container }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - name: Check that the crates and the changelog have the tag's version
        run: |
          grep -qxF "version = \"${TAG#v}\"" Cargo.toml ||
            { echo "::error::Cargo.toml does not have the version ${TAG#v}" && exit 1; }
          .github/release/notes.sh CHANGELOG.md "$REPOSITORY" "$TAG"
      - uses: ./.github/actions/rust
      - name: List the start-up functions as this compiler names them
        if: matrix.platform == 'linux_amd64'
        continue-on-error: true
        run: NEO_BUILD_VERSION=$TAG cargo xtask layout
      - run: NEO_BUILD_VERSION=$TAG cargo build --release --locked --package neo-cli
      - run: .github/release/archive.sh target/release/neo "$PLATFORM" dist
        env:
          PLATFORM: ${{ matrix.platform }}
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.platform }}
          path: dist/*
          if-no-files-found: error

  publish:
    needs: [check, build]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    env:
      IS_PRERELEASE: ${{ contains(github.ref_name, '-') }}
      HAS_TAP: ${{ secrets.HOMEBREW_TAP_GITHUB_TOKEN != '' }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v7
        with:
          path: dist
          merge-multiple: true
      - run: .github/release/complete.sh dist "$REPOSITORY"
      - run: .github/release/notes.sh CHANGELOG.md "$REPOSITORY" "$TAG" >notes.md
      - run: gh release create "$TAG" dist/* --verify-tag --title "Neo $TAG" --notes-file notes.md --prerelease="$IS_PRERELEASE"
        env:
          GH_TOKEN: ${{ github.token }}
      - name: Update the Homebrew tap
        if: env.HAS_TAP == 'true' && env.IS_PRERELEASE == 'false'
        env:
          GH_TOKEN: ${{ secrets.HOMEBREW_TAP_GITHUB_TOKEN }}
        run: |
          gh auth setup-git
          gh repo clone "$GITHUB_REPOSITORY_OWNER/homebrew-tap" tap
          mkdir -p tap/Formula
          .github/release/formula.sh dist/checksums.txt "$REPOSITORY" "$TAG" >tap/Formula/neo.rb
          git -C tap add Formula/neo.rb
          git -C tap -c user.name='github-actions[bot]' -c user.email='github-actions[bot]@users.noreply.github.com' \
            commit --message "Update neo to $TAG"
          git -C tap push origin HEAD
