//! `/neo:init`, and the one time that it is suggested.

use std::sync::{Arc, Once};

use neo_core::{Answer, BoxError, Layer, Link, Outcome, Preview, Question, Turn, async_trait};

use super::{Finding, Project, surveys};
use crate::{Brain, TRUST_TERMS};

/// A conversation this long holds something worth remembering.
const REQUESTS_BEFORE_INVITING: u64 = 30;

pub(super) async fn init(
    Project { brain, host }: &Project,
    made: Vec<String>,
    link: &Link,
) -> Result<Finding, BoxError> {
    link.inform("The brain is in .neo/brain");
    if !host.is_trusted() {
        let title = "Let Neo do these in this project?".into();
        let question = Question {
            title,
            preview: Some(Preview::Text(TRUST_TERMS.into())),
            ..Question::default()
        };
        if link.ask(question).await != Answer::No {
            host.trust()?;
        }
    }
    if link.is_cancelled() {
        return Ok(Finding::Answer("/neo:init carries on from here.".into()));
    }
    let exists = |name: &&str| brain.root.join(name).exists();
    let instructions: Vec<&str> = ["AGENTS.md", "CLAUDE.md"].into_iter().filter(exists).collect();
    let instructions =
        if instructions.is_empty() { "none".into() } else { instructions.join(", ") };
    let files = brain.aside(surveys::tree).await?;
    Ok(Finding::Facts(vec![
        ("made", made.join("\n")),
        ("instruction-files", instructions),
        ("files", files),
    ]))
}

/// The layer for a project with no brain. It tells the user of one once, and the model nothing.
pub struct Invitation {
    brain: Arc<Brain>,
    shown: Once,
}

impl Invitation {
    /// An invitation that has not been shown.
    pub fn new(brain: Arc<Brain>) -> Self {
        Self { brain, shown: Once::new() }
    }
}

#[async_trait]
impl Layer for Invitation {
    async fn after_turn(&self, _: &Outcome, turn: Turn<'_>) {
        if turn.conversation.spend().requests >= REQUESTS_BEFORE_INVITING && !self.brain.exists() {
            self.shown.call_once(|| {
                turn.link.inform("/neo:init lets Neo remember this project between sessions")
            });
        }
    }
}
