//! Taking a here-document out of a line, since the grammar misreads much that stands near one.

use super::Word;
use super::word::hides_substitution;

/// `source` with `/dev/null` in place of the here-document whose delimiter begins at `start`.
/// `None` if its body runs commands, or if there is any doubt of where that begins and ends.
pub(super) fn cut(source: &str, start: usize) -> Option<String> {
    let (before, after) = source.split_at_checked(start)?;
    let operator = before.trim_end_matches([' ', '\t']);
    let strips_tabs = operator.ends_with('-');
    let before = operator.strip_suffix(if strips_tabs { "<<-" } else { "<<" })?;
    let (line, following) = after.split_once('\n')?;
    let (written, rest) = line.split_at(line.find(is_separator).unwrap_or(line.len()));
    let word = Word::read(written)?;
    let delimiter = word.text().filter(|_| is_closed(rest))?;

    let is_quoted = written.contains(['\'', '"', '\\']);
    let mut lines = following.split('\n');
    loop {
        let line = lines.next()?;
        let line = if strips_tabs { line.trim_start_matches('\t') } else { line };
        if line == delimiter {
            return Some(format!("{before}</dev/null{rest}\n{}", Vec::from_iter(lines).join("\n")));
        }
        // Inside `$(`, bash ends the body at such a line too.
        let may_end = line.starts_with(delimiter) && line.contains(')');
        if may_end || !is_quoted && (line.ends_with('\\') || hides_substitution(line)) {
            return None;
        }
    }
}

fn is_separator(character: char) -> bool {
    " \t;&|<>()".contains(character)
}

/// Whether nothing in this end of a line can carry on into the next.
fn is_closed(text: &str) -> bool {
    let mut quote = None;
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        match (quote, character) {
            (Some(open), _) if open == character => quote = None,
            (Some('\''), _) => {}
            (_, '\\') if characters.next().is_none() => return false,
            (_, '`' | '(' | '[' | '{') => return false,
            (None, '\'' | '"') => quote = Some(character),
            _ => {}
        }
    }
    quote.is_none() && !text.contains("$'")
}
