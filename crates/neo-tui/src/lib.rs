//! Neo's terminal front end.
//!
//! [`chat`] is a client of the engine like any other: events in, commands out. It knows nothing of
//! providers, tools or storage, and a slash command needs no code here.
//!
//! Finished lines, the *record*, go once into the terminal's own scrollback. Only the *live area*
//! below them is redrawn: work in flight, any question, the composer and the footer.

mod app;
mod approval;
mod chat;
mod composer;
mod dialog;
mod editor;
mod footer;
mod help;
mod key;
mod markdown;
mod options;
mod pager;
mod picker;
mod record;
mod rows;
mod spinner;
mod steps;
mod terminal;
#[cfg(test)]
mod tests;
mod theme;
mod turn;

pub use app::OWN_COMMANDS;
pub use chat::chat;
pub use dialog::{Dialog, Item, Waiting};
pub use options::{Ended, ImageLoader, Look, Options, Redact, Stop};
