//! Emphasis, code and links within a line.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd, TextMergeStream};
use ratatui_core::style::{Modifier, Style};

use crate::rows::{Line, Span};
use crate::theme::{ACCENT, LINK, QUIET, quiet, span};

/// Stands before the text while it is parsed, so that nothing in it can begin a block.
const LEAD: &str = "x ";

pub fn parse(text: &str, base: Style) -> Line {
    let source = format!("{LEAD}{}", text.replace('\r', "␍"));
    let mut spans: Vec<Span> = Vec::new();
    let mut styles = vec![base];
    let mut links = Vec::new();
    let mut is_first = true;
    for event in TextMergeStream::new(Parser::new_ext(&source, Options::ENABLE_STRIKETHROUGH)) {
        let style = styles.last().copied().unwrap_or(base);
        match event {
            Event::Text(text) => {
                let lead = if std::mem::take(&mut is_first) { LEAD.len() } else { 0 };
                push_text(text.get(lead..).unwrap_or_default(), style, &mut spans);
            }
            // Models break the lines of a table's cell this way.
            Event::InlineHtml(tag) if matches!(&*tag, "<br>" | "<br/>" | "<br />") => {
                spans.push(span(" ", style));
            }
            Event::InlineHtml(text) => spans.push(span(text, style)),
            Event::Code(code) => spans.push(span(code, style.patch(ACCENT))),
            Event::Start(Tag::Strong) => styles.push(style.add_modifier(Modifier::BOLD)),
            Event::Start(Tag::Emphasis) => styles.push(style.add_modifier(Modifier::ITALIC)),
            Event::Start(Tag::Strikethrough) => {
                styles.push(style.add_modifier(Modifier::CROSSED_OUT));
            }
            Event::End(TagEnd::Strong | TagEnd::Emphasis | TagEnd::Strikethrough) => {
                styles.pop();
            }
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                links.push(dest_url);
            }
            Event::End(TagEnd::Link | TagEnd::Image) => {
                // The target is spelled out, so that a link cannot lead where it does not say.
                let label = spans.last().map(|span| &*span.content);
                if let Some(target) = links.pop().filter(|target| label != Some(target)) {
                    spans.extend([quiet(" ("), span(target, QUIET.add_modifier(LINK)), quiet(")")]);
                }
            }
            _ => {}
        }
    }
    spans.into()
}

/// Adds plain text, with its URLs as links.
fn push_text(mut text: &str, style: Style, spans: &mut Vec<Span>) {
    let find_url = |text: &str| {
        let has_scheme =
            |at: &usize| ["://", "s://"].iter().any(|end| text[at + 4..].starts_with(end));
        text.match_indices("http").map(|(at, _)| at).find(has_scheme)
    };
    while let Some(start) = find_url(text) {
        let word = text[start..].split(char::is_whitespace).next().unwrap_or_default();
        let url = word.trim_end_matches(['.', ',', ';', ':', '!', '?', ')', '"', '\'']);
        spans.extend([span(&text[..start], style), span(url, style.add_modifier(LINK))]);
        text = &text[start + url.len()..];
    }
    spans.extend((!text.is_empty()).then(|| span(text, style)));
}
