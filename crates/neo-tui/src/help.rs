//! The commands that the chat runs itself, and the lists of commands and keys.

use neo_core::SlashSpec;
use unicode_width::UnicodeWidthStr;

use crate::rows::{self, Line};
use crate::theme::{quiet, strong};

/// Only keys that every terminal reports. Their better-known twins are in the manual.
const KEYS: [(&str, &str); 14] = [
    ("enter", "send, or steer a turn"),
    ("ctrl+j", "new line"),
    ("ctrl+x enter", "queue a follow-up"),
    ("esc", "stop the turn"),
    ("esc esc", "rewind"),
    ("shift+tab", "change mode"),
    ("up, ctrl+r", "history, and search it"),
    ("ctrl+g", "edit in your editor"),
    ("ctrl+_", "undo an edit"),
    ("ctrl+o", "show all, unfolded"),
    ("tab", "complete, or show steps"),
    ("ctrl+l", "clear the screen"),
    ("ctrl+z", "suspend"),
    ("ctrl+c", "stop, clear, then quit"),
];

pub fn own_commands() -> [SlashSpec; 3] {
    [
        SlashSpec::new("help", "", "List the commands and keys"),
        SlashSpec::new("copy", "", "Copy the last reply, or code from it"),
        SlashSpec::new("quit", "", "Save and leave"),
    ]
}

pub fn commands(commands: &[SlashSpec], width: usize) -> Vec<Line> {
    let usage = |command: &SlashSpec| format!("/{} {}", command.name, command.args);
    let widths = commands.iter().map(|command| usage(command).width() + 1);
    let column = widths.filter(|needed| *needed <= width / 3).max().unwrap_or(0);
    let rows = commands.iter().flat_map(|command| {
        let description = quiet(&command.description).into();
        match usage(command) {
            usage if usage.width() < column => {
                rows::hang(&strong(format!("{usage:column$}")), [description], width)
            }
            usage => {
                let below = rows::hang(&quiet(" ".repeat(column.max(2))), [description], width);
                [strong(usage.trim_end()).into()].into_iter().chain(below).collect()
            }
        }
    });
    rows.collect()
}

/// The keys, in two columns where they fit.
pub fn keys(width: usize) -> Vec<Line> {
    let per_row = if width >= 76 { 2 } else { 1 };
    let row = |pairs: &[(&str, &str)]| {
        let cells = pairs.iter().enumerate().flat_map(|(index, (key, action))| {
            let padded = if index + 1 < pairs.len() { 25 } else { 0 };
            [strong(format!("{key:13}")), quiet(format!("{action:padded$}"))]
        });
        cells.collect()
    };
    KEYS.chunks(per_row).map(row).collect()
}
