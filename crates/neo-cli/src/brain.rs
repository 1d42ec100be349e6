//! `neo brain`, and the trust that a brain's formatting and commits need.

use std::path::PathBuf;

use anyhow::Context;
use neo_brain::{Brain, TRUST_TERMS};
use neo_permissions::{Trust, TrustError, TrustStatus};
use neo_workspace::git::Git;

use crate::Environment;
use crate::dispatch::Invocation;
use crate::places::Places;

const DEFAULT_LESSON_DAYS: u32 = 90;

#[derive(clap::Subcommand)]
pub(crate) enum BrainCommand {
    /// Create .neo/brain from the templates
    Init,
    /// Show the work in hand, the size of each file and what wants doing
    Status,
    /// Search the brain, the plans and past runs
    Recall {
        /// A question, or words to look for
        #[arg(required = true)]
        question: Vec<String>,
    },
    /// List the lessons that are undated, old or about a file that is gone
    Gc,
}

pub(crate) fn run(command: BrainCommand, invocation: &mut Invocation) -> anyhow::Result<()> {
    let places = invocation.places()?;
    let brain = find(&places, &invocation.env, invocation.env.keyless_git())?;
    let text = match command {
        BrainCommand::Init => format!(
            "Created:\n  {}\n/neo:init in a chat fills it in. `neo trust` turns on formatting and auto-commit.",
            brain.create()?.join("\n  ")
        ),
        BrainCommand::Status => brain.status(Consent::of(&places).is_given())?,
        BrainCommand::Recall { question } => brain.recall(&question.join(" "))?.to_string(),
        BrainCommand::Gc => brain.scan_lessons()?.to_string(),
    };
    Ok(invocation.stdout.line(text)?)
}

/// The project's brain, whether or not it exists.
pub(crate) fn find(places: &Places, env: &Environment, git: Git) -> anyhow::Result<Brain> {
    let days = env.text("NEO_GC_MAX_AGE_DAYS").map(|days| days.trim().parse()).transpose();
    let days =
        days.ok().context("NEO_GC_MAX_AGE_DAYS must be a whole number of days, such as 90")?;
    Ok(Brain {
        root: places.root.clone(),
        defaults: places.defaults(),
        git,
        search_path: env.path("PATH").unwrap_or_default().into(),
        time_zone: env.time_zone(),
        max_lesson_days: days.unwrap_or(DEFAULT_LESSON_DAYS),
    })
}

/// The user's standing yes to [`TRUST_TERMS`] in one project.
pub(crate) struct Consent {
    neo_home: PathBuf,
    root: PathBuf,
}

impl Consent {
    /// What the record is bound to. It changes only if the terms come to allow more.
    const SETTINGS: &str = "format, commit";

    pub(crate) fn of(Places { neo_home, root, .. }: &Places) -> Self {
        Self { neo_home: neo_home.clone(), root: root.clone() }
    }

    pub(crate) fn is_given(&self) -> bool {
        matches!(
            self.record().and_then(|record| record.status(Self::SETTINGS)),
            Ok(TrustStatus::Trusted)
        )
    }

    pub(crate) fn give(&self) -> Result<(), TrustError> {
        self.record()?.record(Self::SETTINGS)
    }

    fn record(&self) -> Result<Trust, TrustError> {
        Ok(Trust::new(&self.neo_home, &self.root)?.concerning("brain"))
    }
}

/// The brain's part of `neo trust`. Says whether the project has one.
pub(crate) fn grant_trust(invocation: &mut Invocation) -> anyhow::Result<bool> {
    let places = invocation.places()?;
    if !find(&places, &invocation.env, invocation.env.keyless_git())?.exists() {
        return Ok(false);
    }
    let consent = Consent::of(&places);
    invocation.stdout.line(format!(
        "With this project's brain, Neo may:\n  {}",
        TRUST_TERMS.replace('\n', "\n  ")
    ))?;
    if consent.is_given() || !invocation.is_attended() || invocation.confirm("Allow these?")? {
        consent.give()?;
        invocation.stdout.line("Allowed. `neo trust --revoke` takes it back.")?;
    }
    Ok(true)
}

pub(crate) fn revoke_trust(invocation: &mut Invocation) -> anyhow::Result<()> {
    if Consent::of(&invocation.places()?).record()?.revoke()? {
        invocation.stdout.line("Formatting and auto-commit are off.")?;
    }
    Ok(())
}
