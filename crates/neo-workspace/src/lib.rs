//! What several of Neo's crates need from the disk.

pub mod atomic;
mod defaults;
pub mod dependencies;
pub mod diff;
pub mod excerpt;
pub mod git;
mod glob;
mod json_files;
mod resolve;
mod root;
pub mod state;
mod text;
mod workspace;
mod yaml;

pub use defaults::{Defaults, Definition, Source};
pub use glob::split_glob;
pub use json_files::JsonFile;
pub use resolve::resolve;
pub use root::find_root;
pub use text::{ReadError, read_text, read_text_within};
pub use workspace::{PathError, Workspace};
pub use yaml::parse_yaml;
