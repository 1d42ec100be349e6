//! Giving agents the MCP servers.

use std::sync::Arc;

use neo_core::{BoxError, Image};
use neo_mcp::{Fitter, McpTool};
use neo_tools::Jobs;

use super::workshop::Workshop;

impl Workshop {
    /// The `mcp` tool for the agent that has these `jobs`, if there is a server for it to reach.
    pub(super) fn mcp_tool(&self, jobs: &Arc<Jobs>) -> anyhow::Result<Option<McpTool>> {
        let Some(servers) = self.mcp.clone().filter(|servers| servers.count() > 0) else {
            return Ok(None);
        };
        let fitter = Arc::new(LikeOwnTools(jobs.clone()));
        Ok(Some(McpTool::new(servers, fitter, &self.defaults)?))
    }
}

/// Shortens text as `bash` does, and scales images as `read_file` does.
struct LikeOwnTools(Arc<Jobs>);

impl Fitter for LikeOwnTools {
    fn text(&self, text: String) -> String {
        self.0.shorten(text)
    }

    fn image(&self, base64: &str) -> Result<Image, BoxError> {
        Ok(neo_tools::decode_image(base64)?)
    }
}
