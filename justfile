# List the recipes
default:
    @just --list

# Build the release binary, target/release/neo
build:
    cargo build --release

# Run every test
test:
    cargo test --workspace

# Run every test and show what each prints
test-verbose:
    cargo test --workspace -- --nocapture

# Run 2,000 steps among cut streams, rate limits, signals, kills and a full disk; Linux only
soak:
    cargo test --workspace --test sessions soak -- --ignored

# Test against other people's MCP servers and ACP clients; needs Node.js 22 and the network
interop:
    npm install --prefix target/interop --no-audit --no-fund --ignore-scripts --save-exact \
        acpx@0.19.1 \
        @modelcontextprotocol/server-everything@2026.8.31 \
        @modelcontextprotocol/server-filesystem@2026.8.31
    cargo test --workspace --test extensions interop -- --ignored

# Install `neo` into ~/.cargo/bin
install:
    cargo install --locked --path crates/neo-cli

# Format the code
fmt:
    cargo fmt --all

# Lint the code, tests included
lint:
    cargo clippy --workspace --all-targets -- -D warnings

# Regenerate the reference pages, the man page and the config schema
docs:
    cargo xtask docs

# Time the release binary; `just bench --peers` adds the other agents on PATH
bench *arguments:
    cargo xtask bench {{arguments}}

# Redraw the README's picture
screenshot: build
    cargo xtask screenshot

# Pack the crates into target/package
package:
    cargo package --workspace --exclude xtask

# Run all that CI runs
ci:
    .ci/run

# Remove build output
clean:
    cargo clean

# Print the version that a release build would be stamped with
print-version:
    @git describe --tags --always --dirty 2>/dev/null || echo dev
