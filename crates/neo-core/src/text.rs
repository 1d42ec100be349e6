//! Bounding and disarming text that came from a model, a tool or a file.

use std::borrow::Cow;
use std::time::Duration;

/// Keeps both ends of `text`, at most `max_bytes` together, around a line that says what was cut.
pub fn clip_middle(text: &str, max_bytes: usize) -> Cow<'_, str> {
    if text.len() <= max_bytes {
        return text.into();
    }
    let head = &text[..text.floor_char_boundary(max_bytes / 2)];
    let tail = &text[text.ceil_char_boundary(text.len() - max_bytes / 2)..];
    let cut = text.len() - head.len() - tail.len();
    format!("{head}\n[{cut} of {} bytes cut here]\n{tail}", text.len()).into()
}

/// `text` with its whitespace collapsed, in at most `max_chars` characters, a closing `…` included.
pub fn one_line(text: &str, max_chars: usize) -> String {
    let max_bytes = max_chars.saturating_add(2).saturating_mul(size_of::<char>());
    let mut line = String::with_capacity(text.len().min(max_bytes));
    for word in text.split_whitespace() {
        if line.len() > max_bytes {
            break;
        }
        line.extend((!line.is_empty()).then_some(' '));
        line += &word[..word.floor_char_boundary(max_bytes)];
    }
    if line.chars().nth(max_chars).is_some() {
        line = line.chars().take(max_chars.saturating_sub(1)).chain(['…']).collect();
    }
    line
}

/// `text` in Unicode's composed form, so that an `é` matches however it was typed.
pub fn composed(text: &str) -> Cow<'_, str> {
    icu_normalizer::ComposingNormalizerBorrowed::new_nfc().normalize(text)
}

/// `text` made safe for a terminal: whatever could move the cursor, start an escape sequence or
/// reorder a line is shown as a visible symbol. Newlines and tabs stay.
pub fn inert(text: &str) -> Cow<'_, str> {
    if !text.chars().any(|character| visible_form(character).is_some()) {
        return text.into();
    }
    text.replace("\r\n", "\n").chars().map(|c| visible_form(c).unwrap_or(c)).collect()
}

fn visible_form(character: char) -> Option<char> {
    const CONTROL_PICTURES: u32 = 0x2400;
    match character {
        '\n' | '\t' => None,
        '\0'..='\x1f' => char::from_u32(CONTROL_PICTURES + u32::from(character)),
        '\x7f'..='\u{9f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => Some('\u{fffd}'),
        _ => None,
    }
}

/// `text` as a Markdown code block, which nothing in it can close.
pub fn code_block(language: &str, text: &str) -> String {
    let fence = backticks(text, 3);
    format!("{fence}{language}\n{}\n{fence}", text.trim_end())
}

/// A line of `text` as Markdown code, which nothing in it can close.
pub fn code_span(text: &str) -> String {
    let (quote, space) = (backticks(text, 1), if text.contains('`') { " " } else { "" });
    format!("{quote}{space}{text}{space}{quote}")
}

/// A run of at least `fewest` backticks that is longer than any in `text`.
fn backticks(text: &str, fewest: usize) -> String {
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(fewest.max(longest + 1))
}

/// A count with its noun, such as `1 file` or `3 files`.
pub fn count(number: usize, singular: &str, plural: &str) -> String {
    format!("{number} {}", if number == 1 { singular } else { plural })
}

/// A number of tokens, rounded for reading: `850`, `62k` or `1.5M`.
pub fn tokens(number: u64) -> String {
    match number {
        ..1_000 => number.to_string(),
        1_000..999_500 => format!("{}k", (number + 500) / 1_000),
        _ => format!("{}M", (number as f64 / 100_000.0).round() / 10.0),
    }
}

/// A length of time, such as `41s` or `1m 12s`.
pub fn clock(time: Duration) -> String {
    match time.as_secs() {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m {}s", seconds / 60, seconds % 60),
        seconds => format!("{}h {}m", seconds / 3600, seconds / 60 % 60),
    }
}

/// As [`clock`], with tenths where they matter.
pub fn timing(time: Duration) -> String {
    if time.as_secs() < 10 { format!("{:.1}s", time.as_secs_f32()) } else { clock(time) }
}

/// A cost that is known and not nothing.
pub fn cost(dollars: Option<f64>) -> Option<String> {
    let dollars = dollars.filter(|dollars| *dollars > 0.0)?;
    Some(if dollars < 0.005 { "<$0.01".into() } else { format!("${dollars:.2}") })
}
