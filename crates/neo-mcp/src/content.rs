//! From a server's result to what the model is sent.

use neo_core::{BoxError, Image, ToolResult, ToolStatus};
use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};

const MAX_IMAGES: usize = 8;

/// Fits what servers send to what a model can take. Both methods may block.
pub trait Fitter: Send + Sync {
    /// `text` whole if it is short, and otherwise its gist.
    fn text(&self, text: String) -> String;

    /// The image that `base64` holds, in a form that every provider accepts.
    fn image(&self, base64: &str) -> Result<Image, BoxError>;
}

/// The result with its images fitted, and its text still whole.
pub(crate) fn read(result: CallToolResult, fitter: &dyn Fitter) -> ToolResult {
    let (mut lines, mut images) = (Vec::new(), Vec::new());
    // Servers repeat their structured result as text, for clients that read only that.
    let has_text = result.content.iter().any(|block| matches!(block, ContentBlock::Text(_)));
    lines.extend(result.structured_content.filter(|_| !has_text).map(|value| value.to_string()));
    let mut attach = |base64: &str| {
        if images.len() == MAX_IMAGES {
            return format!("[An image was left out: a result can hold {MAX_IMAGES}.]");
        }
        match fitter.image(base64) {
            Ok(image) => {
                images.push(image);
                format!("[Image {}]", images.len())
            }
            Err(error) => format!("[An image was left out: {error}.]"),
        }
    };
    lines.extend(result.content.into_iter().map(|block| match block {
        ContentBlock::Text(block) => block.text,
        ContentBlock::Image(image) => attach(&image.data),
        ContentBlock::ResourceLink(link) => format!("[Link to {}: {}]", link.name, link.uri),
        ContentBlock::Resource(embedded) => match embedded.resource {
            ResourceContents::TextResourceContents { uri, text, .. } => format!("[{uri}]\n{text}"),
            ResourceContents::BlobResourceContents { mime_type: Some(kind), blob, .. }
                if kind.starts_with("image/") =>
            {
                attach(&blob)
            }
            ResourceContents::BlobResourceContents { uri, .. } => {
                format!("[{uri} was left out: it is binary data.]")
            }
            _ => "[A resource was left out.]".into(),
        },
        _ => "[Content that is neither text nor an image was left out.]".into(),
    }));
    let status = if result.is_error == Some(true) { ToolStatus::Failed } else { ToolStatus::Ok };
    ToolResult { images, ..ToolResult::new(status, lines.join("\n")) }
}
