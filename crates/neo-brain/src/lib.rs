//! Project memory in plain Markdown, and the rules that the specialists who keep it work under.
//!
//! A [`Brain`] is the folder `.neo/brain` and what can be done with it without a model. Everything
//! else here is a layer, a tool or a slash command around one:
//!
//! - the main agent gets [`Memory`], and in a chat [`Custodian`], [`Planner`] and the [`commands`];
//! - any agent that edits gets [`Guardrails`], [`Formatter`] and [`FailTwice`];
//! - every child gets a [`Ledger`], and by its role a [`Jail`], a [`FileScope`] or a [`Reviewer`]
//!   with a [`BurdenOfProof`].

mod brain;
mod checkpoint;
mod commands;
mod commit;
mod custodian;
mod delegation;
mod disk;
mod entries;
mod formatter;
mod guardrails;
mod host;
mod ledger;
mod lessons;
mod markdown;
mod memory;
mod plan;
mod recall;
mod repo;
mod roles;
mod status;
mod writes;

pub use brain::{Brain, Error};
pub use commands::{Invitation, commands};
pub use custodian::Custodian;
pub use formatter::Formatter;
pub use guardrails::Guardrails;
pub use host::{Host, TRUST_TERMS};
pub use ledger::Ledger;
pub use lessons::Scan;
pub use memory::Memory;
pub use plan::Planner;
pub use recall::Recollection;
pub use roles::{BurdenOfProof, DisposableCopy, FailTwice, FileScope, Jail, Reviewer};

/// The main agent of a project that has a brain.
pub const ORCHESTRATOR: &str = "neo";
/// The specialist that keeps the brain.
pub const KEEPER: &str = "neo-shadow";
/// The specialist that implements one task.
const IMPLEMENTER: &str = "trinity";
/// The specialist that reviews.
pub const REVIEWER: &str = "smith";

/// The tools that put a question of their own to the user, whatever the permission mode.
pub const TOOLS_THAT_ASK: [&str; 4] =
    [plan::PROPOSE, commands::ADD_SKILL, commands::EDIT_PROMPT, commands::INSTALL_SKILL];
