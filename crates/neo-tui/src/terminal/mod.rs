//! The terminal itself: its modes, its keys and the bytes that draw on it.

mod console;
mod paint;
mod screen;

pub use console::Console;
pub use screen::{Frame, Screen, Size};
