//! What Neo tells the model: its instructions, its surroundings and the project's own rules.

mod project_instructions;
mod prompts;
mod surroundings;

pub use project_instructions::ProjectInstructions;
pub use prompts::{compaction, instructions};
pub use surroundings::Surroundings;
