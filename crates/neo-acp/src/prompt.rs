//! An editor's blocks of content as one message.

use std::path::Path;

use agent_client_protocol::Result;
use agent_client_protocol::v1::schema::{ContentBlock, EmbeddedResourceResource, ImageContent};
use neo_core::text::code_block;
use neo_core::{Image, Prompt};
use neo_workspace::real_path;
use neo_workspace::threads::try_blocking;
use url::Url;

use crate::LoadImage;
use crate::editor::invalid;

/// A mention stays in its place as `@path`. What the editor sent of its content follows the
/// message, and is no part of what the user typed.
pub(crate) async fn read(blocks: Vec<ContentBlock>, cwd: &Path, load: LoadImage) -> Result<Prompt> {
    let (mut typed, mut attached, mut encoded) = (String::new(), String::new(), Vec::new());
    for block in blocks {
        match block {
            ContentBlock::Text(block) => join(&mut typed, &block.text),
            ContentBlock::Image(block) => encoded.push(block.data),
            ContentBlock::ResourceLink(link) => join(&mut typed, &mention(&link.uri, cwd)),
            ContentBlock::Resource(embedded) => match embedded.resource {
                EmbeddedResourceResource::TextResourceContents(file) => {
                    let name = mention(&file.uri, cwd);
                    join(&mut typed, &name);
                    attached += &format!("\n\n{name}:\n{}", code_block("", &file.text));
                }
                EmbeddedResourceResource::BlobResourceContents(file) => {
                    join(&mut typed, &mention(&file.uri, cwd));
                    let is_image = file.mime_type.is_some_and(|kind| kind.starts_with("image/"));
                    encoded.extend(is_image.then_some(file.blob));
                }
                _ => {}
            },
            _ => {
                return Err(invalid(
                    "Neo takes text, files and images; remove the other attachment",
                ));
            }
        }
    }
    let mut images = Vec::new();
    for (base64, number) in encoded.into_iter().zip(1..) {
        let unusable = |error| invalid(format!("cannot use image {number}: {error}"));
        images.push(try_blocking(move || load(&base64)).await.map_err(unusable)?);
    }
    let text = typed.clone() + &attached;
    Ok(Prompt { text, typed: (!attached.is_empty()).then_some(typed), images })
}

/// Some editors cut one line into blocks around each mention, and others send separate passages.
fn join(message: &mut String, next: &str) {
    let ends_word =
        message.ends_with(|last: char| !last.is_whitespace() && !"([\"'".contains(last));
    if ends_word && next.starts_with(|first: char| first.is_alphanumeric() || first == '@') {
        message.push(' ');
    }
    message.push_str(next);
}

/// A file by its path from `cwd`, with any range of lines, and anything else by its address.
fn mention(uri: &str, cwd: &Path) -> String {
    let file = Url::parse(uri).ok().filter(|url| url.scheme() == "file").and_then(|url| {
        let path = real_path(&url.to_file_path().ok()?);
        let inside = path.strip_prefix(cwd).ok().filter(|rest| !rest.as_os_str().is_empty());
        let lines = url.fragment().map(|lines| format!("#{lines}")).unwrap_or_default();
        Some(format!("{}{lines}", inside.unwrap_or(&path).display()))
    });
    format!("@{}", file.as_deref().unwrap_or(uri))
}

pub(crate) fn block(image: Image) -> ContentBlock {
    ContentBlock::Image(ImageContent::new(image.base64, image.format.media_type()))
}
