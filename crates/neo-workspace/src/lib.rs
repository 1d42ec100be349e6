//! What several of Neo's crates need from the disk.

pub mod atomic;
mod defaults;
pub mod git;
mod root;
mod text;

pub use defaults::{Defaults, Definition, Source};
pub use root::find_root;
pub use text::{ReadError, read_text, read_text_within};
