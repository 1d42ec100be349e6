//! Matching what was typed against a name.

/// How well a name matches. The lesser is the better.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    Exact,
    Prefix,
    Within,
    /// The letters are there in order, over this many bytes.
    Scattered(usize),
}

/// `text` without its letter case, and with as many characters as before.
pub fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    text.chars().map(|letter| letter.to_lowercase().next().unwrap_or(letter)).collect()
}

/// Both are [`fold`]ed.
pub fn rank(query: &str, text: &str) -> Option<Rank> {
    let (mut start, mut end) = (None, 0);
    for letter in query.chars() {
        let at = end + text[end..].find(letter)?;
        (start, end) = (start.or(Some(at)), at + letter.len_utf8());
    }
    Some(match end - start.unwrap_or(0) {
        _ if text.len() == query.len() => Rank::Exact,
        _ if end == query.len() => Rank::Prefix,
        span if span == query.len() || text.contains(query) => Rank::Within,
        span => Rank::Scattered(span),
    })
}

/// The positions of the characters of `text` that match `query`.
pub fn marks(query: &str, text: &str) -> Vec<usize> {
    let (query, text) = (fold(query), fold(text));
    if let Some(at) = text.rfind(&query) {
        let start = text[..at].chars().count();
        return (start..start + query.chars().count()).collect();
    }
    let mut letters = text.chars().enumerate();
    let find = |wanted| letters.find(|(_, letter)| *letter == wanted).map(|(at, _)| at);
    query.chars().map(find).collect::<Option<_>>().unwrap_or_default()
}
