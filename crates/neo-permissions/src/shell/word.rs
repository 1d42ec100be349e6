//! Taking the quotes off a word, and putting them on.

use std::borrow::Cow;

/// One argument of a command.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Word {
    /// Exactly this text.
    Text(String),
    /// The files that this glob matches.
    Glob(String),
    /// Whatever a variable, substitution or brace expansion gives when the line runs.
    Unknown,
}

impl Word {
    /// What bash makes of `source`, or `None` if that is not one whole word.
    pub fn read(source: &str) -> Option<Self> {
        let mut text = String::new();
        let mut quote = None;
        let (mut is_glob, mut in_braces, mut lists_choices) = (false, false, false);
        let mut chars = source.chars().peekable();
        while let Some(character) = chars.next() {
            let next = chars.peek().copied();
            match (quote, character) {
                (Some(open), _) if open == character => quote = None,
                (Some('\''), _) => text.push(character),
                (Some(_), '\\') if !next.is_some_and(|next| "$`\"\\\n".contains(next)) => {
                    text.push('\\');
                }
                (_, '\\') => text.extend(Some(chars.next()?).filter(|&escaped| escaped != '\n')),
                (Some(_), '$') if matches!(next, Some('"' | ' ' | '|' | ')')) => text.push('$'),
                (_, '$' | '`') | (None, '(') => return Some(Self::Unknown),
                (None, '<' | '>') if next == Some('(') => return Some(Self::Unknown),
                (None, '}') if lists_choices => return Some(Self::Unknown),
                (None, ' ' | '\t' | '\n' | ';' | '&' | '|' | '<' | '>' | ')') => return None,
                (None, '\'' | '"') => quote = Some(character),
                (None, _) => {
                    is_glob |= "*?[".contains(character);
                    in_braces |= character == '{';
                    let separates = character == ',' || character == '.' && next == Some('.');
                    lists_choices |= in_braces && separates;
                    text.push(character);
                }
                (Some(_), _) => text.push(character),
            }
        }
        let is_other_home = source.starts_with('~') && text != "~" && !text.starts_with("~/");
        quote.is_none().then_some(match (is_other_home, is_glob) {
            (true, _) => Self::Unknown,
            (false, true) => Self::Glob(text),
            (false, false) => Self::Text(text),
        })
    }

    pub fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    pub fn is_flag(&self) -> bool {
        self.text().is_some_and(|text| text.starts_with('-'))
    }
}

/// `text` as one shell word.
pub(crate) fn quote(text: &str) -> Cow<'_, str> {
    if is_bare(text) { text.into() } else { format!("'{}'", text.replace('\'', r"'\''")).into() }
}

/// Whether `text` means only itself to a shell, even without quotes.
pub(crate) fn is_bare(text: &str) -> bool {
    !text.is_empty()
        && !text.starts_with('=')
        && text.chars().all(|c| c.is_alphanumeric() || "_-+=.,:/@%".contains(c))
}

/// Whether `text` would run a command if it stood in double quotes.
pub(super) fn hides_substitution(text: &str) -> bool {
    let mut chars = text.chars().peekable();
    while let Some(character) = chars.next() {
        match character {
            '\\' => drop(chars.next()),
            '`' => return true,
            '$' if chars.peek() == Some(&'(') => return true,
            _ => {}
        }
    }
    false
}
