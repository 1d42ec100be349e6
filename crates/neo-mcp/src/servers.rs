//! All of a session's servers.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures_util::future::{BoxFuture, join_all};
use neo_core::{BoxError, Launcher, Layer, Link, async_trait};
use parking_lot::Mutex;
use reqwest::ClientBuilder;
use tokio::task::JoinHandle;

use crate::ServerSettings;
use crate::server::{Server, State};

/// Starting programs takes processor time, which the first frame and request should have first.
const HEAD_START: Duration = Duration::from_millis(50);

/// Makes the start of an HTTP client that is ready for a URL.
pub type HttpBuilder =
    Box<dyn Fn(String) -> BoxFuture<'static, Result<ClientBuilder, BoxError>> + Send + Sync>;

/// What it takes to reach servers from this computer.
pub struct Host {
    /// Starts the programs, outside the sandbox. They inherit its environment.
    pub launcher: Arc<dyn Launcher>,
    /// The folder that they start in.
    pub root: PathBuf,
    /// Sets up HTTP.
    pub http: HttpBuilder,
}

/// The MCP servers that an agent and its children share.
///
/// As a [`Layer`] it connects them in the background once the agent starts, and stops them when it
/// closes. As a [`SlashCommand`](neo_core::SlashCommand) it is `/mcp`.
pub struct Servers {
    pub(crate) all: Arc<[Server]>,
    link: Arc<OnceLock<Link>>,
    starter: Mutex<Option<JoinHandle<()>>>,
}

/// How a server is doing.
pub struct Status {
    /// Its name.
    pub name: String,
    /// Its command line or address, with no variable filled in and no credential.
    pub target: String,
    /// Its state in words, which for a failure can run to several lines.
    pub state: String,
    /// Whether its tools can be called.
    pub is_ready: bool,
}

impl Servers {
    /// Fills in `${VAR}` from `variable`. Nothing is started yet.
    pub fn new(
        settings: &BTreeMap<String, ServerSettings>,
        host: Host,
        variable: &dyn Fn(&str) -> Option<String>,
    ) -> Arc<Self> {
        let (host, link) = (Arc::new(host), Arc::<OnceLock<Link>>::default());
        let mut all: Vec<Server> = Vec::new();
        for (written, server) in settings.iter().filter(|(_, server)| !server.disabled) {
            let mut name = plain_name(written);
            while name != *written
                && (settings.contains_key(&name) || all.iter().any(|other| other.name == name))
            {
                name.push('_');
            }
            let (written, host, link) = (written.clone(), host.clone(), link.clone());
            all.push(Server::new(name, written, server.clone(), host, link, variable));
        }
        Arc::new(Self { all: all.into(), link, starter: Mutex::default() })
    }

    /// How many there are.
    pub fn count(&self) -> usize {
        self.all.len()
    }

    /// Connects to each, stops it again, and says how that went.
    pub async fn check(&self) -> Vec<Status> {
        let check = async |server: &Server| {
            server.connect().await.ok();
            let state = server.state();
            server.stop().await;
            Status {
                name: server.name.clone(),
                target: server.target(),
                state: state.to_string(),
                is_ready: matches!(state, State::Ready(_)),
            }
        };
        join_all(self.all.iter().map(check)).await
    }

    /// How calls spell a rule's `server` or `server/tool`, if the rule has the server's name in
    /// another letter case, or as it was before it was made plain.
    pub fn respell(&self, pattern: &str) -> Vec<String> {
        let respell = |Server { name, written_name, .. }: &Server| {
            [written_name, name].into_iter().find_map(|spelling| {
                let (head, rest) = pattern.split_at_checked(spelling.len())?;
                let is_whole = rest.is_empty() || rest.starts_with('/');
                (is_whole && head != name && head.eq_ignore_ascii_case(spelling))
                    .then(|| format!("{name}{rest}"))
            })
        };
        self.all.iter().filter_map(respell).collect()
    }

    /// Each server inherits the whole environment, so one can give away another's credential.
    pub(crate) fn redact(&self, text: String) -> String {
        self.all.iter().fold(text, |text, server| server.secrets().redact(&text))
    }

    pub(crate) fn named(&self, name: &str) -> Result<&Server, String> {
        self.all.iter().find(|server| server.name == name).ok_or_else(|| {
            format!("There is no MCP server `{name}`. The servers are: {}.", self.names())
        })
    }

    pub(crate) fn names(&self) -> String {
        self.all.iter().map(|server| server.name.as_str()).collect::<Vec<_>>().join(", ")
    }
}

/// A server's name as it can stand before the slash of `server/tool`, and in a rule.
pub fn plain_name(written: &str) -> String {
    let plain = |c: char| if c.is_alphanumeric() || "_.".contains(c) { c } else { '-' };
    if written.is_empty() { "-".into() } else { written.chars().map(plain).collect() }
}

#[async_trait]
impl Layer for Servers {
    fn on_start(&self, link: &Link) {
        if self.all.is_empty() {
            return;
        }
        self.link.get_or_init(|| link.clone());
        // These fail at once, and even the shortest run should hear of it.
        self.all.iter().filter(|server| server.is_misconfigured()).for_each(Server::start);
        let all = Arc::downgrade(&self.all);
        let starter = tokio::spawn(async move {
            tokio::time::sleep(HEAD_START).await;
            let Some(all) = all.upgrade() else { return };
            all.iter()
                .filter(|server| matches!(server.state(), State::Idle))
                .for_each(Server::start);
        });
        *self.starter.lock() = Some(starter);
    }

    async fn on_close(&self) {
        if let Some(starter) = self.starter.lock().take() {
            starter.abort();
        }
        join_all(self.all.iter().map(Server::stop)).await;
    }
}
