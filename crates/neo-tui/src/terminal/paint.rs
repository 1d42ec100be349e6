//! Turning a styled line into bytes.

use std::fmt::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use neo_core::text::inert;
use percent_encoding::{AsciiSet, CONTROLS, percent_encode};
use ratatui_core::style::{Color, Modifier, Style};

use crate::rows::Line;
use crate::{Look, theme};

const UNSAFE_IN_PATHS: &AsciiSet = &CONTROLS.add(b' ').add(b'%').add(b'#').add(b'?');

pub struct Painter {
    pub look: Look,
    /// What relative paths are linked against.
    pub cwd: PathBuf,
}

impl Painter {
    /// No text reaches the terminal but through here, so none of it can act as a command.
    pub fn text(&self, text: &str, out: &mut String) {
        let text = inert(text);
        let shown = text.chars().map(|character| if character == '\n' { ' ' } else { character });
        if self.look.utf8 { out.extend(shown) } else { out.extend(shown.map(theme::ascii)) }
    }

    pub fn line(&self, line: &Line, out: &mut String) {
        for span in line.spans.iter().filter(|span| !span.content.is_empty()) {
            let codes = self.codes(span.style);
            let linked = self.look.links && span.style.add_modifier.contains(theme::LINK);
            let target = linked.then(|| self.target(&span.content)).flatten();
            if let Some(target) = &target {
                write!(out, "\x1b]8;;{target}\x1b\\").ok();
            }
            if codes.is_empty() {
                self.text(&span.content, out);
            } else {
                write!(out, "\x1b[{}m", codes.join(";")).ok();
                self.text(&span.content, out);
                out.push_str("\x1b[m");
            }
            if target.is_some() {
                out.push_str("\x1b]8;;\x1b\\");
            }
        }
    }

    fn codes(&self, style: Style) -> Vec<&'static str> {
        const MODIFIERS: [(Modifier, &str); 5] = [
            (Modifier::BOLD, "1"),
            (Modifier::DIM, "2"),
            (Modifier::ITALIC, "3"),
            (Modifier::REVERSED, "7"),
            (Modifier::CROSSED_OUT, "9"),
        ];
        let colour = match style.fg.filter(|_| self.look.colour) {
            Some(Color::Red) => Some("31"),
            Some(Color::Green) => Some("32"),
            Some(Color::Yellow) => Some("33"),
            Some(Color::Magenta) => Some("35"),
            Some(Color::Cyan) => Some("36"),
            _ => None,
        };
        let set = MODIFIERS.iter().filter(|(modifier, _)| style.add_modifier.contains(*modifier));
        set.map(|(_, code)| *code).chain(colour).collect()
    }

    /// A link always leads where its text says.
    fn target(&self, text: &str) -> Option<String> {
        if text.starts_with("https://") || text.starts_with("http://") {
            return Some(percent_encode(text.as_bytes(), CONTROLS).to_string());
        }
        let path = Some(self.cwd.join(text)).filter(|path| path.exists())?;
        Some(format!("file://{}", percent_encode(path.as_os_str().as_bytes(), UNSAFE_IN_PATHS)))
    }
}
