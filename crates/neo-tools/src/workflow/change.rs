//! What one `workflow` call does to the checklist.

use neo_core::text::one_line;
use neo_core::{Checklist, ChecklistItem, ItemState};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

const MAX_ITEMS: usize = 100;
const MAX_TEXT_CHARS: usize = 300;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Change {
    action: Action,
    title: Option<String>,
    /// For create, which replaces the list
    items: Option<Vec<NewItem>>,
    /// The step to start, complete, fail or skip
    #[schemars(with = "Option<String>")]
    id: Option<Id>,
    /// A few words on the result or reason
    detail: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Action {
    Create,
    Start,
    Complete,
    Fail,
    Skip,
    Clear,
}

#[derive(Deserialize, JsonSchema)]
struct NewItem {
    #[schemars(with = "String")]
    id: Id,
    text: String,
}

/// Models that number their steps often send the number itself.
#[derive(Deserialize)]
#[serde(from = "Value")]
struct Id(String);

impl From<Value> for Id {
    fn from(value: Value) -> Self {
        Self(value.as_str().map_or_else(|| tidy(&value.to_string()), tidy))
    }
}

impl Change {
    pub(super) fn subject(&self) -> String {
        let id = self.id.as_ref().map(|Id(id)| id.clone());
        id.or_else(|| filled(self.title.as_deref())).unwrap_or_default()
    }

    /// Makes the change, or else says why not and leaves `checklist` as it was.
    pub(super) fn apply(self, checklist: &mut Checklist) -> Result<(), String> {
        let state = match self.action {
            Action::Create => return self.create().map(|created| *checklist = created),
            Action::Clear => {
                *checklist = Checklist::default();
                return Ok(());
            }
            Action::Start => ItemState::Running,
            Action::Complete => ItemState::Done,
            Action::Fail => ItemState::Failed,
            Action::Skip => ItemState::Skipped,
        };
        let items = &mut checklist.items;
        let wanted = self.id.as_ref().map(|Id(id)| id);
        if let Some(item) = items.iter_mut().find(|item| Some(&item.id) == wanted) {
            (item.state, item.detail) = (state, filled(self.detail.as_deref()));
            return Ok(());
        }
        if items.is_empty() {
            return Err("There is no checklist. Create one first.".into());
        }
        let ids: Vec<&str> = items.iter().map(|item| item.id.as_str()).collect();
        Err(format!("`id` must name a step: {}.", ids.join(", ")))
    }

    fn create(self) -> Result<Checklist, String> {
        let wanted = self.items.unwrap_or_default();
        if !(1..=MAX_ITEMS).contains(&wanted.len()) {
            return Err(format!("`items` must hold 1 to {MAX_ITEMS} steps."));
        }
        let mut items: Vec<ChecklistItem> = Vec::new();
        for NewItem { id: Id(id), text } in wanted {
            let text = tidy(&text);
            if id.is_empty() || text.is_empty() || items.iter().any(|other| other.id == id) {
                return Err(format!("Step {} needs a text and an id of its own.", items.len() + 1));
            }
            items.push(ChecklistItem { id, text, state: ItemState::Pending, detail: None });
        }
        Ok(Checklist { title: filled(self.title.as_deref()), items })
    }
}

fn tidy(text: &str) -> String {
    one_line(text, MAX_TEXT_CHARS)
}

fn filled(text: Option<&str>) -> Option<String> {
    text.map(tidy).filter(|text| !text.is_empty())
}
