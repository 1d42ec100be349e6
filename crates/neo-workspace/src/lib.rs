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
mod program;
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
pub use program::find_program;
pub use resolve::{is_absence, real_path, resolve};
pub use root::find_root;
pub use text::{ReadError, decode_text, read_text, read_text_within, read_yaml};
pub use workspace::{PathError, Workspace};
pub use yaml::parse_yaml;
