//! The model's list of steps, as front ends show it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The steps of a task. One with no items is not shown.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Checklist {
    /// What the steps are for.
    pub title: Option<String>,
    /// The steps, in order.
    pub items: Vec<ChecklistItem>,
}

impl Checklist {
    /// The verb in the label of a call that only changes the checklist. Front ends show the list in
    /// place of such a call.
    pub const VERB: &str = "steps";
}

/// One step of a [`Checklist`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ChecklistItem {
    /// What the model calls it.
    pub id: String,
    /// What is to be done.
    pub text: String,
    /// How far it has come.
    pub state: ItemState,
    /// The model's remark on that.
    pub detail: Option<String>,
}

/// How far a step has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum ItemState {
    Pending,
    Running,
    Done,
    Failed,
    Skipped,
}
