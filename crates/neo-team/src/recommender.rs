//! Telling from a prompt's words whether a team suits it.

use std::collections::HashSet;

use neo_core::Words;
use neo_workspace::Defaults;
use serde::Deserialize;

const MANY_FILES: usize = 5;
/// A longer prompt is mostly something pasted.
const MAX_BYTES: usize = 16_000;

/// `team/recommender.json`: lists of phrases.
#[derive(Deserialize)]
struct Signs {
    /// What opens a plain question.
    questions: Vec<String>,
    /// What marks a task as small, or the user as wanting no team.
    against: Vec<String>,
    layers: Vec<Vec<String>>,
    /// Ways to name both ends outright. Each needs a phrase from every one of its lists.
    full_stack: Vec<Vec<Vec<String>>>,
    /// What a number may count.
    files: Vec<String>,
    /// The numbers in words that are large enough.
    many: Vec<String>,
    everywhere: Vec<String>,
    /// The first that fits is recommended.
    teams: Vec<Candidate>,
}

#[derive(Deserialize)]
struct Candidate {
    template: String,
    intent: Vec<String>,
    /// Any of these makes the task large enough for it.
    sizes: Vec<Size>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Size {
    Files,
    Layers,
    /// Enough for a word as common as "add": one end alone often mentions the other.
    FullStack,
    Everywhere,
}

/// The name of the template that suits `prompt`, if any does.
pub(crate) fn recommend(prompt: &str, defaults: &Defaults) -> Option<String> {
    if prompt.len() > MAX_BYTES || prompt.trim_start().starts_with(['/', '!', '$']) {
        return None;
    }
    let signs: Signs = serde_json::from_str(&defaults.text("team/recommender.json").ok()?).ok()?;
    let words = Words::of(prompt);
    let has_any = |phrases: &Vec<String>| phrases.iter().any(|phrase| words.has(phrase));
    let opening = words.iter().next()?;
    if signs.questions.iter().any(|word| word == opening) || has_any(&signs.against) {
        return None;
    }
    let layers = signs.layers.iter().filter(|it| has_any(it)).count();
    let is_full_stack = signs.full_stack.iter().any(|parts| parts.iter().all(has_any));
    let is_large = |size: &Size| match size {
        Size::Files => named_files(prompt) >= MANY_FILES || counts_many_files(&words, &signs),
        Size::Layers => is_full_stack || layers >= 2,
        Size::FullStack => is_full_stack || layers >= 3,
        Size::Everywhere => has_any(&signs.everywhere),
    };
    let fitting =
        signs.teams.iter().find(|team| has_any(&team.intent) && team.sizes.iter().any(is_large));
    fitting.map(|team| team.template.clone())
}

/// Blocks of code, addresses and the `file:line` of a trace name nothing to work on.
fn named_files(prompt: &str) -> usize {
    let is_file = |word: &&str| {
        word.rsplit_once('.').is_some_and(|(stem, extension)| {
            !word.contains([':', '(', '"'])
                && stem.len() > 1
                && (1..=6).contains(&extension.len())
                && extension.bytes().all(|byte| byte.is_ascii_lowercase())
        })
    };
    let words = prompt.split("```").step_by(2).flat_map(str::split_whitespace);
    let words = words.map(|word| word.trim_matches(['`', '@', ',', '.', ';', '(', ')', '\'']));
    words.filter(is_file).collect::<HashSet<_>>().len()
}

/// As in "12 files" or "twenty old test files".
fn counts_many_files(words: &Words, signs: &Signs) -> bool {
    let words: Vec<&str> = words.iter().collect();
    let is_in = |list: &[String], word: &str| list.iter().any(|known| known == word);
    words.iter().enumerate().any(|(at, word)| {
        (word.parse().is_ok_and(|number: usize| number >= MANY_FILES) || is_in(&signs.many, word))
            && words[at + 1..].iter().take(3).any(|word| is_in(&signs.files, word))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn team(prompt: &str) -> Option<String> {
        recommend(prompt, &Defaults::default())
    }

    #[test]
    fn ordinary_prompts_draw_nothing() {
        let near_misses = [
            "How do the front end and the back end share types?",
            "Can you explain how we migrate the whole codebase?",
            "Fix the typo in the API docs for the UI",
            "The UI shows a 500 from the API",
            "Implement the /health endpoint",
            "Add an index to the database",
            "Add a spinner to the UI while the API call runs",
            "Make the server log each request",
            "Implement the endpoint from the schema in openapi.yaml",
            "Add a button that works everywhere",
            "Remove the unused import everywhere",
            "Migrate this test to pytest",
            "Update a.rs, b.rs and c.rs",
            "Update the version in Cargo.toml from 1.2.3 to 1.2.4",
            "Change the limit to 10 and rerun",
            "Refactor the 3 files that parse dates",
            "Debug this: at aa.js:1 at bb.js:2 at cc.js:3 at dd.js:4 at ee.js:5",
            "Update it to pass:\n```\naa.rs bb.rs cc.rs dd.rs ee.rs\n```",
            "Build the front end and the back end by yourself",
            "/review the front end and the back end",
            "$plan a feature with a front end and a back end",
            "",
        ];
        for prompt in neo_testkit::ordinary_prompts().chain(near_misses) {
            assert_eq!(team(prompt), None, "{prompt}");
        }
    }

    #[test]
    fn large_tasks_draw_the_team_that_suits_them() {
        for (expected, prompt) in [
            ("fullstack-build", "Add a feature with a front end, a back end and a security review"),
            ("fullstack-build", "Build user profiles: a React page, API endpoints and new tables"),
            ("fullstack-build", "Can you implement comments, full-stack?"),
            ("fullstack-build", "I need a billing feature. It needs a UI and a backend."),
            ("fullstack-build", "Implement login with frontend, backend and security review"),
            ("migration", "Migrate the whole codebase from moment to date-fns"),
            ("migration", "Convert all components to TypeScript"),
            ("migration", "Refactor the 12 handler files to return errors"),
            (
                "migration",
                "Update `user.rs`, `cart.rs`, order.rs, tax.rs and @src/pay.rs to the new logger",
            ),
            (
                "fullstack-build",
                "add profiles with a frontend page, backend API and a security review",
            ),
            ("fullstack-build", "I want a full-stack todo app with login"),
            (
                "fullstack-build",
                "Implement billing: webhooks on the server, a screen and the schema",
            ),
            ("fullstack-build", "Create an admin area in Vue, and the Django views behind it"),
            ("migration", "We need to replace moment with date-fns, it's about 80 files"),
            ("migration", "convert every test in the project from mocha to vitest"),
            ("review-panel", "do a thorough review of the entire repo"),
            ("review-panel", "Review these twenty files before the release"),
            ("review-panel", "Audit the API and the database layer"),
            ("debug-hunt", "Track down why orders vanish between the UI and the database"),
        ] {
            assert_eq!(team(prompt).as_deref(), Some(expected), "{prompt}");
        }
    }
}
