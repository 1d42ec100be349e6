//! Finding the sessions in which something was said.
//!
//! Files are scanned as raw bytes for the query in its JSON spelling. Only what matches is parsed,
//! to make sure that the hit is in a message and not, say, in a key or the system prompt.

use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{Searcher, SearcherBuilder, Sink, SinkMatch};
use neo_core::{Entry, Message, Part};
use neo_workspace::threads;
use regex::{Regex, RegexBuilder};

use crate::catalog::Format;
use crate::record::Record;
use crate::{Error, Listed, Listing, SessionId, Sessions, go};

const CONTEXT_CHARS: usize = 48;

impl Sessions {
    /// The sessions whose messages or tool results hold `query`, in any letter case.
    pub fn search(&self, query: &str) -> Result<Listing, Error> {
        let query = Query::new(query).ok_or(Error::QueryTooLong)?;
        let scratch = || (SearcherBuilder::new().line_number(false).build(), query.clone());
        let found = threads::map_with(&self.ids()?, scratch, |(searcher, query), (id, format)| {
            let hit = self.first_hit(id, *format, query, searcher).transpose()?;
            Some(hit.and_then(|hit| Ok(Listed { hit: Some(hit), ..self.listed(id, *format)? })))
        });
        Ok(found.into_iter().flatten().collect())
    }

    fn first_hit(
        &self,
        id: &SessionId,
        format: Format,
        query: &Query,
        searcher: &mut Searcher,
    ) -> Result<Option<String>, Error> {
        let path = if format == Format::Go { self.go_path(id) } else { self.log_path(id) };
        let (mut hit, mut may_match) = (None, false);
        let on_line = Lines(|line: &[u8]| {
            may_match = true;
            if let Some(Record::Node(node)) = Record::parse(line)
                && let Entry::Message(message) = &*node.entry
            {
                hit = query.hit_in(message);
            }
            format == Format::Log && hit.is_none()
        });
        searcher.search_path(&query.encoded, &path, on_line).map_err(Error::at(&path))?;
        match format {
            Format::Go if may_match => {
                Ok(go::messages(&path)?.iter().find_map(|message| query.hit_in(message)))
            }
            // A file that cannot be read at all is worth a warning, not a silent miss.
            Format::Go => go::summary(&path).map(|_| None),
            Format::Log => Ok(hit),
        }
    }
}

#[derive(Clone)]
struct Query {
    /// Finds it in text.
    plain: Regex,
    /// Finds it in JSON.
    encoded: RegexMatcher,
}

impl Query {
    fn new(query: &str) -> Option<Self> {
        let plain = RegexBuilder::new(&regex::escape(query)).case_insensitive(true).build();
        let encoded = RegexMatcherBuilder::new()
            .case_insensitive(true)
            .line_terminator(Some(b'\n'))
            .build(&query.chars().map(json_pattern).collect::<String>());
        Some(Self { plain: plain.ok()?, encoded: encoded.ok()? })
    }

    fn hit_in(&self, message: &Message) -> Option<String> {
        match message {
            Message::User(prompt) => self.excerpt(prompt.as_typed()),
            Message::Note(_) => None,
            Message::Step(step) => step.parts.iter().find_map(|part| match part {
                Part::Text { text, .. } => self.excerpt(text),
                Part::Thinking { .. } => None,
                Part::Tool(used) => self.excerpt(&used.result.text),
            }),
        }
    }

    fn excerpt(&self, text: &str) -> Option<String> {
        let hit = self.plain.find(text)?;
        let before = text[..hit.start()].char_indices().rev().take(CONTEXT_CHARS);
        let start = before.last().map_or(hit.start(), |(index, _)| index);
        let after = text[hit.end()..].char_indices().nth(CONTEXT_CHARS);
        let end = after.map_or(text.len(), |(index, _)| hit.end() + index);
        let words: Vec<&str> = text[start..end].split_whitespace().collect();
        let dots = |is_cut| if is_cut { "..." } else { "" };
        Some([dots(start > 0), &words.join(" "), dots(end < text.len())].concat())
    }
}

/// A pattern for the ways in which either implementation spells a character in a JSON string.
fn json_pattern(character: char) -> String {
    let quoted = serde_json::Value::from(character.to_string()).to_string();
    let ours = regex::escape(&quoted[1..quoted.len() - 1]);
    match character {
        '<' | '>' | '&' | '\u{2028}' | '\u{2029}' | '\x08' | '\x0c' => {
            format!(r"(?:{ours}|\\u{:04x})", u32::from(character))
        }
        _ => ours,
    }
}

/// Shows each matching line to a function, for as long as that returns `true`.
struct Lines<F>(F);

impl<F: FnMut(&[u8]) -> bool> Sink for Lines<F> {
    type Error = std::io::Error;

    fn matched(&mut self, _: &Searcher, found: &SinkMatch<'_>) -> std::io::Result<bool> {
        Ok((self.0)(found.bytes()))
    }
}
