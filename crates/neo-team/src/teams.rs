//! The leader's side of teams: starting one, answering it, and seeing that none outlives a turn.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use neo_core::{
    BoxError, Choice, Conversation, Fact, Halt, Layer, Link, Menu, Note, Outcome, Prompt, Response,
    SlashCommand, SlashContext, SlashSpec, ToolResult, Turn, async_trait,
};
use parking_lot::Mutex;

use crate::team::{Team, describe, fit};
use crate::{Settings, Supervisor, Template, Templates, recommender};

/// Lets an agent lead teams. Add it as a layer and as the command `/team`, and give it to the
/// supervisor's [`tool`](Supervisor::tool).
pub struct Teams {
    supervisor: Arc<Supervisor>,
    settings: Arc<Settings>,
    /// The team whose closing report the leader has yet to read.
    open: Mutex<Option<Arc<Team>>>,
    /// How it stood at the last compaction, whose summary may have left it out.
    recap: Mutex<Option<String>>,
    is_reminded: AtomicBool,
}

impl Teams {
    /// Teams whose members `supervisor` runs.
    pub fn new(supervisor: Arc<Supervisor>, settings: Settings) -> Arc<Self> {
        let (settings, open, recap) = (settings.into(), Mutex::default(), Mutex::default());
        Arc::new(Self { supervisor, settings, open, recap, is_reminded: false.into() })
    }

    /// Starts the team `name` on a goal or, if it runs already, gives it or one `member` the
    /// leader's word. Returns once there is something to tell the leader.
    pub(crate) async fn lead(
        &self,
        name: &str,
        member: Option<&str>,
        text: &str,
        link: &Link,
    ) -> Result<ToolResult, BoxError> {
        let is = |word: &str| text.trim().trim_end_matches('.').eq_ignore_ascii_case(word);
        let Some(team) = self.open() else {
            if member.is_some() || is("wait") || is("stop") {
                return Err(format!("The team `{name}` is not running. To start it, leave `agent` out and give the goal as the prompt.").into());
            }
            let team = self.start(name, text, link).await?;
            return Ok(self.hear(&team).await);
        };
        if !team.is_called(name) {
            return Err(format!(
                "The team `{}` is running, and only one can at a time.",
                team.template.name
            )
            .into());
        }
        match member {
            _ if team.has_ended() => {}
            Some(member) => team.answer(member, text)?,
            None if is("stop") => team.stop().await,
            None if is("wait") => {}
            None => {
                return Err(
                    "The team is running. Name a member in `agent`, or send `wait` or `stop`."
                        .into(),
                );
            }
        }
        self.is_reminded.store(false, Ordering::Relaxed);
        Ok(self.hear(&team).await)
    }

    fn open(&self) -> Option<Arc<Team>> {
        self.open.lock().clone()
    }

    fn templates(&self) -> Templates {
        Templates::load(&self.settings.defaults, |agent| self.supervisor.role(agent).is_ok())
    }

    async fn start(&self, name: &str, goal: &str, link: &Link) -> Result<Arc<Team>, BoxError> {
        let template = self.templates().get(name)?.clone();
        let (tasks, room) = (template.tasks.len(), self.supervisor.budget.room());
        if tasks > room {
            return Err(format!("the team has {tasks} tasks, and only {room} more subagents may start in this turn (subagents.max_per_turn)").into());
        }
        let team =
            Team::start(template, goal, self.supervisor.clone(), self.settings.clone(), link)
                .await?;
        *self.open.lock() = Some(team.clone());
        *self.recap.lock() = None;
        Ok(team)
    }

    async fn hear(&self, team: &Team) -> ToolResult {
        let (news, is_last) = team.news().await;
        self.open.lock().take_if(|_| is_last);
        news
    }

    /// What the leader is told of a team that it may start, after the prompt `preface`.
    fn offer(&self, preface: &str, template: &Template) -> Result<String, BoxError> {
        let settings = &self.settings;
        let template = fit(template.clone(), settings)?;
        let (preface, how) = (settings.prompt(preface)?, settings.prompt("starting")?);
        Ok(format!("{preface} {how}\n\n{}", describe(&template, settings)?))
    }

    fn recommend(&self, prompt: &Prompt, link: &Link) -> Option<Note> {
        let name = recommender::recommend(prompt.as_typed(), &self.settings.defaults)?;
        let templates = self.templates();
        let template = templates.get(&name).ok()?;
        let offer = self.offer("recommended", template).ok()?;
        let stagger = template.stagger().as_secs_f64();
        link.inform(format!(
            "This could suit the team {name} (stagger {stagger}s); the model decides."
        ));
        Some(Note::new(offer))
    }
}

#[async_trait]
impl Layer for Teams {
    fn facts(&self) -> Vec<Fact> {
        let recap = self.open().and(self.recap.lock().clone());
        recap.map(|recap| Fact::new("the running team", recap)).into_iter().collect()
    }

    async fn before_compaction(&self, _: Turn<'_>) {
        *self.recap.lock() = self.open().map(|team| team.recap());
    }

    fn on_conversation(&self, _: &Conversation, _: &Link) {
        self.open.lock().take_if(|team| team.has_ended());
    }

    async fn on_prompt(&self, prompt: &mut Prompt, turn: Turn<'_>) -> Result<Vec<Note>, Halt> {
        let Settings { commission, switches, .. } = &*self.settings;
        if let Some(commission) = commission.as_ref().filter(|it| it.team.get().is_none()) {
            let halt = |error: BoxError| Halt(error.to_string());
            let preface =
                self.settings.prompt("commissioned").map_err(|error| halt(error.into()))?;
            let team = self
                .start(&commission.template, prompt.as_typed(), turn.link)
                .await
                .map_err(halt)?;
            let news = self.hear(commission.team.get_or_init(|| team)).await;
            return Ok(vec![Note::new(format!("{preface}\n\n{}", news.text))]);
        }
        let note = match self.open() {
            Some(team) if team.has_ended() => Some(Note::new(self.hear(&team).await.text)),
            None if switches.recommender && prompt.typed.is_none() => {
                self.recommend(prompt, turn.link)
            }
            _ => None,
        };
        Ok(note.into_iter().collect())
    }

    async fn before_stop(&self, _: Turn<'_>) -> Result<Option<Note>, Halt> {
        let Some(team) = self.open() else { return Ok(None) };
        if team.is_stalled() && self.is_reminded.swap(true, Ordering::Relaxed) {
            return Ok(None);
        }
        Ok(Some(Note::new(self.hear(&team).await.text)))
    }

    async fn after_turn(&self, _: &Outcome, _: Turn<'_>) {
        self.is_reminded.store(false, Ordering::Relaxed);
        if let Some(team) = self.open() {
            team.stop().await;
        }
    }
}

#[async_trait]
impl SlashCommand for Teams {
    fn spec(&self) -> SlashSpec {
        SlashSpec::new("team", "[template goal]", "Run a team of agents, or list the templates")
    }

    async fn run(&self, args: &str, context: SlashContext<'_>) -> Result<Response, BoxError> {
        let templates = self.templates();
        let (name, goal) = args.split_once(char::is_whitespace).unwrap_or((args, ""));
        if name.is_empty() {
            templates.problems().for_each(|problem| context.link.warn(problem));
            let choice = |template: &Template| Choice {
                label: template.name.clone(),
                detail: template.description.clone().unwrap_or_default(),
                command: format!("/team {}", template.name),
                ..Default::default()
            };
            let choices = templates.iter().map(choice).collect();
            return Ok(Response::Menu(Menu {
                title: "Teams".into(),
                choices,
                ..Default::default()
            }));
        }
        let template = templates.get(name)?;
        if goal.is_empty() {
            return Ok(Response::Draft(format!("/team {} ", template.name).into()));
        }
        let text = format!("{}\n\nThe goal: {}", self.offer("requested", template)?, goal.trim());
        Ok(Response::Prompt(Prompt::for_command("team", args, text)))
    }
}
