//! Intent bundles: `bundles/<name>.json`, which bring skills into a message that calls for them.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use neo_core::{Conversation, Message, Note, Prompt, Turn, Words};
use neo_workspace::{Defaults, JsonFile};
use serde::Deserialize;

use crate::{Agents, Skills};

const MAX_ENTRIES: usize = 100;
/// A request is made at the start or the end of a message. The middle of a long one is a paste.
const HEARD_BYTES: usize = 1000;

/// An intent, and the skills and agents that serve it.
#[derive(Debug, Clone, Deserialize)]
#[serde(expecting = "an object with `name`, `triggers` and `skills`")]
pub struct Bundle {
    /// Its name, in lower case.
    pub name: String,
    triggers: Vec<String>,
    /// Phrases that rule it out.
    unless: Option<Vec<String>>,
    skills: Option<Vec<String>>,
    agents: Option<Vec<String>>,
}

/// Every bundle in force.
pub struct Bundles {
    by_name: BTreeMap<String, JsonFile<Bundle>>,
    defaults: Defaults,
}

impl Bundles {
    /// Reads the built-in bundles, the user's and the project's.
    pub fn load(defaults: &Defaults) -> Self {
        Self { by_name: defaults.json_files("bundles", Bundle::check), defaults: defaults.clone() }
    }

    /// The bundles that loaded, by name.
    pub fn iter(&self) -> impl Iterator<Item = &Bundle> {
        self.by_name.values().flatten()
    }

    /// What is wrong with each of the others.
    pub fn problems(&self) -> impl Iterator<Item = &String> {
        self.by_name.values().filter_map(|loaded| loaded.as_ref().err())
    }

    /// The bundle with the most triggers in `message`, and of several the first by name.
    pub fn for_message(&self, message: &str) -> Option<&Bundle> {
        let heard = neo_core::text::clip_middle(message, 2 * HEARD_BYTES);
        let words = Words::of(&heard);
        let scored = self.iter().map(|bundle| (bundle.hits(&words), bundle));
        let best = scored.filter(|(hits, _)| *hits > 0).min_by_key(|(hits, _)| Reverse(*hits));
        best.map(|(_, bundle)| bundle)
    }

    /// Adds what the matching bundle has to `prompt`, unless the user chose a command or a skill.
    /// Of its agents, it suggests those that are `on_offer`.
    pub fn apply(
        &self,
        prompt: &mut Prompt,
        skills: &Skills,
        on_offer: impl Fn(&str) -> bool,
        Turn { conversation, link, .. }: Turn<'_>,
    ) -> Option<Note> {
        let typed = prompt.as_typed();
        let is_command = prompt.typed.is_some() && typed.starts_with('/');
        if is_command || !skills.mentioned(typed).is_empty() {
            return None;
        }
        let bundle = self.for_message(typed)?;
        let heading = format!("\nbundle: {}\n", bundle.name);
        let (mut names, mut blocks, mut warnings) = (Vec::new(), String::new(), Vec::new());
        for name in bundle.skills.iter().flatten() {
            match skills.get(name).map(|skill| skill.block()) {
                Some(block) if blocks.contains(&block) || holds(conversation, &block) => {}
                Some(block) => {
                    names.push(name.as_str());
                    blocks += &block;
                }
                None => warnings.push(bundle.lacks("skill", name)),
            }
        }
        if blocks.is_empty() && holds(conversation, &heading) {
            return None;
        }
        let agents = bundle.agents.iter().flatten().map(String::as_str);
        let agents: Vec<&str> = agents.filter(|name| on_offer(name)).collect();
        warnings.into_iter().for_each(|warning| link.warn(warning));
        if names.is_empty() && agents.is_empty() {
            return None;
        }
        let preface = self.defaults.text("prompts/bundle.md");
        let mut note = preface.inspect_err(|error| link.warn(error.to_string())).ok()?;
        note += &heading;
        for (label, list) in [("skills", &names), ("agents", &agents)] {
            note.extend((!list.is_empty()).then(|| format!("{label}: {}\n", list.join(", "))));
        }
        link.inform(format!(
            "Using the bundle {}: {}",
            bundle.name,
            [names, agents].concat().join(", ")
        ));
        Skills::prefix(prompt, &blocks);
        Some(Note::new(note.trim_end()))
    }
}

impl Bundle {
    /// A complaint for each skill or agent that it names and that does not exist.
    pub fn loose_ends(&self, skills: &Skills, agents: &Agents) -> Vec<String> {
        let no_skill = self.skills.iter().flatten().filter(|name| skills.get(name).is_none());
        let no_agent = self.agents.iter().flatten().filter(|name| agents.get(name).is_err());
        let no_skill = no_skill.map(|name| self.lacks("skill", name));
        no_skill.chain(no_agent.map(|name| self.lacks("agent", name))).collect()
    }

    fn lacks(&self, kind: &str, name: &str) -> String {
        format!(
            "the bundle {} names the {kind} `{name}`, which `neo {kind}s` does not list",
            self.name
        )
    }

    fn hits(&self, words: &Words) -> usize {
        if self.unless.iter().flatten().any(|phrase| words.has(phrase)) {
            return 0;
        }
        self.triggers.iter().filter(|phrase| words.has(phrase)).count()
    }

    /// An error starts with the field at fault.
    fn check(&mut self) -> Result<(), String> {
        self.name = neo_core::text::one_line(&self.name, 64).to_lowercase();
        if self.name.is_empty() {
            return Err("name: it is empty".into());
        }
        if self.triggers.is_empty() {
            return Err("triggers: list at least one word or phrase".into());
        }
        let lists = [
            ("triggers", Some(&mut self.triggers)),
            ("unless", self.unless.as_mut()),
            ("skills", self.skills.as_mut()),
            ("agents", self.agents.as_mut()),
        ];
        for (field, list) in lists.into_iter().filter_map(|(field, list)| Some((field, list?))) {
            if list.len() > MAX_ENTRIES {
                return Err(format!("{field}: list {MAX_ENTRIES} at most"));
            }
            for (index, entry) in list.iter_mut().enumerate() {
                *entry = entry.trim().to_lowercase();
                if !entry.contains(char::is_alphanumeric) {
                    return Err(format!("{field}[{index}]: it needs a letter or a digit"));
                }
            }
        }
        if self.skills.iter().chain(&self.agents).all(Vec::is_empty) {
            return Err("skills: list a skill, or an agent under `agents`".into());
        }
        Ok(())
    }
}

/// Whether the model can still read `text` in an earlier message.
fn holds(conversation: &Conversation, text: &str) -> bool {
    conversation.messages().iter().any(|message| match message {
        Message::User(Prompt { text: earlier, .. }) | Message::Note(Note { text: earlier, .. }) => {
            earlier.contains(text)
        }
        Message::Step(_) => false,
    })
}
