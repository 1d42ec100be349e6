//! What several of Neo's crates need from the disk, and threads to do that work on.

mod defaults;
pub mod dependencies;
pub mod diff;
pub mod excerpt;
pub mod git;
mod glob;
mod hash;
mod json_files;
pub mod private;
mod resolve;
mod root;
pub mod state;
mod text;
pub mod threads;
mod workspace;
mod yaml;

pub use defaults::{Defaults, Definition, Source};
pub use glob::split_glob;
pub use hash::sha256_hex;
pub use json_files::{JsonFile, null_as_default};
pub use resolve::resolve;
pub use root::find_root;
pub use text::{ReadError, read_text, read_text_within};
pub use workspace::{PathError, Workspace};
pub use yaml::parse_yaml;
