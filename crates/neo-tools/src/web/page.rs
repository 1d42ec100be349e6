//! A response on its way to the model.

use std::num::NonZeroUsize;

use encoding_rs::{Encoding, UTF_8};
use mime::Mime;
use neo_core::{BoxError, ToolResult};
use reqwest::header::CONTENT_TYPE;
use reqwest::{Response, StatusCode};
use url::Url;

use super::html;
use crate::PAGE_BYTES;

const MAX_DOWNLOAD_MIB: usize = 5;
const MAX_DOWNLOAD_BYTES: usize = MAX_DOWNLOAD_MIB * 1024 * 1024;
/// An error page says what it has to say at its start.
const MAX_ERROR_BYTES: usize = 2_000;

pub(super) struct Download {
    url: Url,
    status: StatusCode,
    media_type: Mime,
    body: Vec<u8>,
}

impl Download {
    pub(super) async fn read(mut response: Response) -> Result<Self, BoxError> {
        let declared = response.headers().get(CONTENT_TYPE);
        let media_type = declared.and_then(|value| value.to_str().ok()?.parse().ok());
        let media_type = media_type.unwrap_or(mime::TEXT_PLAIN);
        let mut body = Vec::new();
        while body.len() <= MAX_DOWNLOAD_BYTES
            && let Some(chunk) = response.chunk().await?
        {
            body.extend_from_slice(&chunk);
        }
        Ok(Self { url: response.url().clone(), status: response.status(), media_type, body })
    }

    /// One `part` of the page's text, with notes on what else there is.
    pub(super) fn present(self, asked: &Url, part: NonZeroUsize) -> Result<ToolResult, BoxError> {
        let text = self.text()?;
        if !self.status.is_success() {
            let start = &text[..text.floor_char_boundary(MAX_ERROR_BYTES)];
            let failed =
                ToolResult::failed(format!("[{} from {}]\n{start}", self.status, self.url));
            return Ok(failed.with_summary(self.status.to_string()));
        }
        let parts = parts(&text);
        let (part, total) = (part.get(), parts.len());
        let wanted = parts.get(part - 1).ok_or_else(|| format!("The last part is {total}."))?;
        let mut lines = Vec::new();
        if self.url[..url::Position::AfterQuery] != asked[..url::Position::AfterQuery] {
            lines.push(format!("[Redirected to {}]", self.url));
        }
        lines.push(match wanted.trim() {
            "" => "[The page has no text. It may need JavaScript.]".into(),
            _ => wanted.trim_end().into(),
        });
        if part < total {
            lines.push(format!("[Part {part} of {total}. For more, set part to {}.]", part + 1));
        } else if self.body.len() > MAX_DOWNLOAD_BYTES {
            lines.push(format!("[Only the first {MAX_DOWNLOAD_MIB} MiB were downloaded.]"));
        }
        let summary = format!("{} kB", wanted.len().div_ceil(1000));
        Ok(ToolResult::ok(lines.join("\n")).with_summary(summary))
    }

    fn text(&self) -> Result<String, BoxError> {
        let charset = self.media_type.get_param(mime::CHARSET);
        let encoding = charset.and_then(|name| Encoding::for_label(name.as_str().as_bytes()));
        let kept = &self.body[..self.body.len().min(MAX_DOWNLOAD_BYTES)];
        let (text, ..) = encoding.unwrap_or(UTF_8).decode(kept);
        match self.media_type.essence_str() {
            "text/html" | "application/xhtml+xml" => html::to_markdown(&text),
            kind if text.contains('\0') => {
                Err(format!("{} is {kind}, which cannot be read as text.", self.url).into())
            }
            _ => Ok(text.into_owned()),
        }
    }
}

/// `text` in at least one piece, each cut at a line end where there is one nearby.
fn parts(mut text: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    while text.len() > PAGE_BYTES {
        let limit = text.floor_char_boundary(PAGE_BYTES);
        let line_end = text[..limit].rfind('\n').filter(|end| *end > PAGE_BYTES / 2);
        let (part, rest) = text.split_at(line_end.map_or(limit, |end| end + 1));
        parts.push(part);
        text = rest;
    }
    parts.push(text);
    parts
}
