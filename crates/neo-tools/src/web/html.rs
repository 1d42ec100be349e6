//! HTML as Markdown.

use std::time::{Duration, Instant};

use htmd::element_handler::Handlers;
use htmd::options::{BulletListMarker, NestingDepthLimit, Options};
use htmd::{Element, HtmlToMarkdown};
use html5ever::tendril::TendrilSink;
use markup5ever_rcdom::RcDom;
use neo_core::BoxError;

const PARSE_LIMIT: Duration = Duration::from_secs(2);
const PIECE_BYTES: usize = 4096;
const MAX_NESTING: usize = 200;
const UNREAD_TAGS: [&str; 7] = ["script", "style", "svg", "template", "iframe", "noscript", "nav"];

pub(super) fn to_markdown(html: &str) -> Result<String, BoxError> {
    let page = parse(html).ok_or("The page's HTML is nested too deeply to be read.")?;
    let options = Options {
        bullet_list_marker: BulletListMarker::Dash,
        ul_bullet_spacing: 1,
        ol_number_spacing: 1,
        pad_table_cells: false,
        bare_pre_as_code_block: true,
        nesting_depth_limit: NestingDepthLimit::Omit(MAX_NESTING),
        ..Options::default()
    };
    // An image's address may be the whole image, and the model cannot open it either way.
    let alt_text =
        |_: &dyn Handlers, image: &Element| Some(image.node.attr("alt")?.to_string().into());
    let converter = HtmlToMarkdown::builder().options(options).skip_tags(UNREAD_TAGS.into());
    Ok(converter.add_handler(vec!["img"], alt_text).build().convert(&page.document)?)
}

/// Parsing takes time in the square of the nesting, and the converter's own cannot be stopped.
fn parse(html: &str) -> Option<RcDom> {
    let mut parser = html5ever::parse_document(RcDom::default(), Default::default()).from_utf8();
    let started = Instant::now();
    for piece in html.as_bytes().chunks(PIECE_BYTES) {
        if started.elapsed() > PARSE_LIMIT {
            return None;
        }
        parser.process(piece.into());
    }
    Some(parser.finish())
}
