//! MCP servers as one tool.
