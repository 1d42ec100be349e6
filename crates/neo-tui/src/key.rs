//! Keys, with the differences between terminals taken out.

use crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Key {
    Char(char),
    Ctrl(char),
    Alt(char),
    Bare(Named),
    Shifted(Named),
    CtrlAnd(Named),
    AltAnd(Named),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Named {
    Enter,
    Esc,
    Tab,
    Backspace,
    Delete,
    Up,
    Down,
    Left,
    Right,
    Home,
    End,
    PageUp,
    PageDown,
}

/// What the user did.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Input {
    Key(Key),
    Paste(String),
    Focus(bool),
}

impl Input {
    /// `None` for a resize too, since every frame looks at the size.
    pub fn from_event(event: Event) -> Option<Self> {
        match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => Key::new(key).map(Self::Key),
            Event::Paste(text) => Some(Self::Paste(text)),
            Event::FocusGained => Some(Self::Focus(true)),
            Event::FocusLost => Some(Self::Focus(false)),
            _ => None,
        }
    }

    /// Applies this to a one-line field, and says whether it was meant for one.
    pub fn edit(&self, field: &mut String) -> bool {
        match self {
            Self::Key(Key::Char(character)) => field.push(*character),
            Self::Key(Key::Bare(Named::Backspace)) => drop(field.pop()),
            Self::Key(Key::Ctrl('u' | 'w')) => field.clear(),
            Self::Paste(text) => field.push_str(&neo_core::text::one_line(text, 4096)),
            Self::Key(_) | Self::Focus(_) => return false,
        }
        true
    }
}

impl Key {
    fn new(KeyEvent { code, modifiers, .. }: KeyEvent) -> Option<Self> {
        let holds = |modifier| modifiers.contains(modifier);
        let (ctrl, alt) = (holds(KeyModifiers::CONTROL), holds(KeyModifiers::ALT));
        let named = match code {
            _ if holds(KeyModifiers::SUPER) => return None,
            KeyCode::Char(character) => {
                return Some(match (ctrl, alt, character) {
                    (true, _, 'h') => Self::Bare(Named::Backspace),
                    (true, _, 'p') => Self::Bare(Named::Up),
                    (true, _, 'n') => Self::Bare(Named::Down),
                    // With unambiguous keys these no longer arrive as the keys they stand for.
                    (true, _, '[') => Self::Bare(Named::Esc),
                    (true, _, 'm') => Self::Bare(Named::Enter),
                    (true, _, '7' | '-' | '/') => Self::Ctrl('_'),
                    (true, _, _) => Self::Ctrl(character),
                    (_, true, _) => Self::Alt(character),
                    _ => Self::Char(character),
                });
            }
            KeyCode::BackTab => return Some(Self::Shifted(Named::Tab)),
            KeyCode::Enter => Named::Enter,
            KeyCode::Esc => Named::Esc,
            KeyCode::Tab => Named::Tab,
            KeyCode::Backspace => Named::Backspace,
            KeyCode::Delete => Named::Delete,
            KeyCode::Up => Named::Up,
            KeyCode::Down => Named::Down,
            KeyCode::Left => Named::Left,
            KeyCode::Right => Named::Right,
            KeyCode::Home => Named::Home,
            KeyCode::End => Named::End,
            KeyCode::PageUp => Named::PageUp,
            KeyCode::PageDown => Named::PageDown,
            _ => return None,
        };
        Some(match named {
            _ if ctrl => Self::CtrlAnd(named),
            _ if alt => Self::AltAnd(named),
            Named::Enter | Named::Tab if holds(KeyModifiers::SHIFT) => Self::Shifted(named),
            _ => Self::Bare(named),
        })
    }
}
