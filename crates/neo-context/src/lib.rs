//! What Neo tells the model: its instructions, its surroundings, the project's own rules, and the
//! skills, phases and agent prompts that users write.

mod agents;
mod bundles;
mod catalogue;
mod frontmatter;
mod phases;
mod project_instructions;
mod prompts;
mod skill;
mod skills;
mod surroundings;

pub use agents::{AgentDefinition, Agents, ModelChoice, UnknownAgent};
pub use bundles::{Bundle, Bundles};
pub use catalogue::Problem;
pub use phases::{PhaseError, PhaseSettings, Phases};
pub use project_instructions::ProjectInstructions;
pub use prompts::{child_instructions, compaction, instructions};
pub use skill::Skill;
pub use skills::Skills;
pub use surroundings::Surroundings;
