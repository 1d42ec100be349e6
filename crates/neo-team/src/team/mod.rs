//! One running team.
//!
//! It works in the background of its leader's turn, so that members carry on while the leader
//! thinks about one of them.

mod briefing;
mod checkout;
mod delivery;
mod desk;
mod job;
mod minder;
mod recorder;
mod report;
mod schedule;
mod stage;
mod status;
mod tools;
mod workplace;

use std::sync::Arc;

use neo_core::{BoxError, Link};
use neo_workspace::threads::try_blocking;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::scope::Scope;
use crate::{Replay, Settings, Supervisor, Template};
use briefing::Texts;
pub(crate) use briefing::describe;
use checkout::Checkout;
use desk::Desk;
use recorder::Recorder;

const SCOPE_LINE: &str = "SCOPE ";

pub(crate) struct Team {
    pub(crate) template: Template,
    supervisor: Arc<Supervisor>,
    settings: Arc<Settings>,
    texts: Texts,
    /// `None` outside git.
    checkout: Option<Arc<Checkout>>,
    recorder: Arc<Recorder>,
    desk: watch::Sender<Desk>,
    /// The leader's line, which the user cancels.
    leader: Link,
    /// The members' line, which `stop` cancels too.
    link: Link,
    stop: CancellationToken,
}

impl Team {
    pub(crate) async fn start(
        template: Template,
        goal: &str,
        supervisor: Arc<Supervisor>,
        settings: Arc<Settings>,
        leader: &Link,
    ) -> Result<Arc<Self>, BoxError> {
        let mut template = fit(template, &settings)?;
        let (scopes, goal) = take_scopes(goal, &template)?;
        for (member, scope) in scopes {
            template.members[member].file_scope = Some(scope);
        }
        let (leader, (link, stop)) = (leader.clone(), leader.branch());
        let team = Arc::new(
            try_blocking(move || {
                let checkout = Checkout::find(&settings).map(Arc::new);
                let texts = Texts::load(&settings, &template, checkout.as_deref(), &leader)?;
                let recorder = Recorder::open(&settings, &template, &goal).map_err(|error| {
                    format!("cannot record the team in {}: {error}", settings.archive.0.display())
                })?;
                let desk = watch::Sender::new(Desk::new(&template));
                Ok(Self {
                    template,
                    supervisor,
                    settings,
                    texts,
                    checkout,
                    recorder,
                    desk,
                    leader,
                    link,
                    stop,
                })
            })
            .await?,
        );
        team.warn_of_collisions();
        tokio::spawn(team.clone().run());
        Ok(team)
    }

    pub(crate) fn is_called(&self, name: &str) -> bool {
        self.template.name.eq_ignore_ascii_case(name)
    }

    pub(crate) fn replay(&self) -> Replay {
        self.recorder.read(Replay::clone)
    }

    /// Stops every member, and waits until their work is safe and the record is final.
    pub(crate) async fn stop(&self) {
        self.stop.cancel();
        self.desk.subscribe().wait_for(|desk| desk.has_ended).await.ok();
    }

    fn warn_of_collisions(&self) {
        self.template.overlaps().into_iter().for_each(|warning| self.link.warn(warning));
        let needs_git =
            self.template.members.iter().any(|it| it.worktree || it.file_scope.is_some());
        if needs_git && self.checkout.is_none() {
            self.link.warn("This is not a git repository, so the members share its folder, and what their commands change is not checked.");
        }
    }

    /// The position of the member who owns the task at `index`.
    fn owner(&self, task: usize) -> usize {
        self.template.member(&self.template.tasks[task].owner).unwrap_or_default()
    }
}

/// `template`, with its scopes fitted to the project.
pub(crate) fn fit(mut template: Template, settings: &Settings) -> Result<Template, String> {
    for member in &mut template.members {
        if let Some((scope, candidates)) =
            member.file_scope.as_mut().zip(member.scope_candidates.take())
        {
            *scope = scope.fitted(&candidates, &settings.root, &settings.cwd)?;
        }
    }
    Ok(template)
}

/// Splits the leader's words into their `SCOPE member: globs` lines and the rest.
fn take_scopes(text: &str, template: &Template) -> Result<(Vec<(usize, Scope)>, String), String> {
    let (mut scopes, mut rest) = (Vec::new(), Vec::new());
    for line in text.lines() {
        let plain = line.trim_start().trim_start_matches(['-', '*', '`', ' ']);
        let parts = plain.strip_prefix(SCOPE_LINE).and_then(|it| it.split_once(':'));
        // "SCOPE OF WORK:" is a heading.
        let Some((member, globs)) = parts.filter(|(member, _)| !member.trim().contains(' ')) else {
            rest.push(line);
            continue;
        };
        let globs = globs.split_whitespace().map(|glob| glob.trim_matches([',', '`']).to_owned());
        scopes.push((template.member(member)?, globs.collect::<Vec<_>>().try_into()?));
    }
    Ok((scopes, rest.join("\n").trim().into()))
}
