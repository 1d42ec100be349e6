//! Looking for whole words and phrases in what a user wrote.

/// The prose of a message, in lower case. Code in backticks is left out, and a name such as
/// `src/review.rs` or `front-end` is one word.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Words(Vec<Word>);

#[derive(Debug, Clone, PartialEq, Eq)]
struct Word {
    text: String,
    opens_sentence: bool,
}

impl Words {
    /// Splits `text`.
    pub fn of(text: &str) -> Self {
        let text = crate::text::composed(text).to_lowercase().replace('’', "'");
        let prose = text.split("```").step_by(2).flat_map(|part| part.split('`').step_by(2));
        let mut words = Vec::new();
        for line in prose.collect::<Vec<_>>().join(" \u{fffc} ").lines() {
            let mut opens_sentence = true;
            for chunk in line.split_whitespace().flat_map(pieces) {
                let word = chunk.trim_matches(|c: char| !c.is_alphanumeric() && c != '\u{fffc}');
                if !word.is_empty() {
                    words.push(Word { text: word.into(), opens_sentence });
                    opens_sentence = false;
                }
                opens_sentence |= chunk.ends_with(['.', '!', '?', '。', '！', '？']);
            }
        }
        Self(words)
    }

    /// The words, in order. Each piece of code is one U+FFFC, so that no phrase spans it.
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|word| word.text.as_str())
    }

    /// Whether the words of `phrase` occur in a row within one sentence. After a leading `^` they
    /// must open it.
    pub fn has(&self, phrase: &str) -> bool {
        let must_open = phrase.trim_start().starts_with('^');
        let Self(wanted) = Self::of(phrase);
        let matches = |run: &[Word]| {
            let is_same = |(ours, theirs): (&Word, &Word)| ours.text == theirs.text;
            run.iter().zip(&wanted).all(is_same)
                && (run[0].opens_sentence || !must_open)
                && !run[1..].iter().any(|word| word.opens_sentence)
        };
        !wanted.is_empty() && self.0.windows(wanted.len()).any(matches)
    }
}

/// Chinese and Japanese put no space between words, so each of their characters stands alone.
fn pieces(chunk: &str) -> impl Iterator<Item = &str> {
    let is_unspaced = |c: char| matches!(c, '\u{3000}'..='\u{9fff}' | '\u{ff01}'..='\u{ff1f}');
    chunk.split_inclusive(is_unspaced).flat_map(move |piece| {
        let before = piece.strip_suffix(is_unspaced).unwrap_or(piece);
        [before, &piece[before.len()..]]
    })
}
