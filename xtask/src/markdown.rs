//! Writing Markdown.

use pulldown_cmark::{Event, Parser};

pub(crate) fn table<const N: usize>(
    heading: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let line = |cells: [String; N]| {
        format!(
            "| {} |\n",
            cells.map(|cell| cell.replace('|', "\\|").replace('\n', " ")).join(" | ")
        )
    };
    [heading.map(String::from), heading.map(|_| "---".into())]
        .into_iter()
        .chain(rows)
        .map(line)
        .collect()
}

/// A doc comment on one line, for a place from which its links would lead nowhere.
pub(crate) fn unlinked(comment: &str) -> String {
    let mut line = String::new();
    let keep_name = |_| Some(("".into(), "".into()));
    let options = pulldown_cmark::Options::empty();
    for event in Parser::new_with_broken_link_callback(comment, options, Some(keep_name)) {
        match event {
            Event::Text(text) => line += &text,
            Event::Code(code) => line += &format!("`{code}`"),
            Event::SoftBreak | Event::Start(pulldown_cmark::Tag::Paragraph) => line.push(' '),
            _ => {}
        }
    }
    line.trim().into()
}
