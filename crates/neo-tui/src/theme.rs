//! The few styles that Neo uses. Only ANSI colours that show on both light and dark themes.

use ratatui_core::style::{Color, Modifier, Style};

use crate::rows::Span;

pub const PLAIN: Style = Style::new();
pub const QUIET: Style = Style::new().add_modifier(Modifier::DIM);
pub const STRONG: Style = Style::new().add_modifier(Modifier::BOLD);
pub const ACCENT: Style = Style::new().fg(Color::Cyan);
pub const GOOD: Style = Style::new().fg(Color::Green);
pub const BAD: Style = Style::new().fg(Color::Red);
/// For marks only: yellow words are hard to read on a light theme.
pub const ATTENTION: Style = Style::new().fg(Color::Yellow);
pub const KEYWORD: Style = Style::new().fg(Color::Magenta);

/// Marks a span whose text is a URL or a path. Styles have no room for a link, and nothing blinks.
pub const LINK: Modifier = Modifier::RAPID_BLINK;

pub fn span(text: impl Into<String>, style: Style) -> Span {
    Span::styled(text.into(), style)
}

pub fn plain(text: impl Into<String>) -> Span {
    span(text, PLAIN)
}

pub fn quiet(text: impl Into<String>) -> Span {
    span(text, QUIET)
}

pub fn strong(text: impl Into<String>) -> Span {
    span(text, STRONG)
}

pub fn accent(text: impl Into<String>) -> Span {
    span(text, ACCENT)
}

/// The stand-in for one of Neo's marks on a terminal without UTF-8. Both are one column wide.
pub fn ascii(mark: char) -> char {
    match mark {
        '✓' => '+',
        '✗' => 'x',
        '›' | '↳' | '→' => '>',
        '↶' => '<',
        '▌' | '│' | '⠋' | '⠼' => '|',
        '·' | '─' | '⠹' | '⠦' => '-',
        '⠙' | '⠴' | '⠇' => '/',
        '⠸' | '⠧' | '⠏' => '\\',
        '…' | '░' => '.',
        '∴' => ':',
        '■' | '█' => '#',
        '•' => '*',
        '○' => 'o',
        '\u{2400}'..='\u{241f}' => '^',
        '\u{fffd}' => '?',
        other => other,
    }
}
