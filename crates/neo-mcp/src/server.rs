//! One server's life: starting, serving, failing and stopping.

use std::fmt;
use std::pin::pin;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use neo_core::Link;
use neo_core::text::count;
use parking_lot::Mutex;
use tokio::sync::{mpsc, watch};
use tokio::time::timeout;

use crate::connection::{Connection, Handshake, HandshakeError, Session};
use crate::program::{Child, GRACE};
use crate::secrets::Secrets;
use crate::settings::Address;
use crate::transport::{CLOSED, Wire};
use crate::variables::Variables;
use crate::{Host, ServerSettings};

/// How long a program whose pipes broke has to be found dead.
const INQUEST: Duration = Duration::from_secs(5);

pub(crate) struct Server {
    pub(crate) name: String,
    /// Its name as the settings have it.
    pub(crate) written_name: String,
    pub(crate) settings: ServerSettings,
    shared: Arc<Shared>,
    /// Asks the server's task to stop, also by being dropped. It closes once that task is done.
    stop: Mutex<Option<mpsc::Sender<()>>>,
}

/// What the server's task works with.
struct Shared {
    address: Result<Address, String>,
    secrets: Secrets,
    host: Arc<Host>,
    state: watch::Sender<State>,
    link: Arc<OnceLock<Link>>,
}

#[derive(Clone)]
pub(crate) enum State {
    Idle,
    Starting,
    Ready(Arc<Connection>),
    /// It never got ready, for this reason.
    Failed(String),
    /// It was ready, and went away.
    Lost(String),
}

impl Server {
    pub(crate) fn new(
        name: String,
        written_name: String,
        settings: ServerSettings,
        host: Arc<Host>,
        link: Arc<OnceLock<Link>>,
        variable: &dyn Fn(&str) -> Option<String>,
    ) -> Self {
        let mut variables = Variables::new(variable);
        let address = settings.address(&mut variables);
        let state = watch::Sender::new(State::Idle);
        let secrets = settings.secrets(variables);
        let shared = Arc::new(Shared { address, secrets, host, state, link });
        Self { name, written_name, settings, shared, stop: Mutex::default() }
    }

    pub(crate) fn state(&self) -> State {
        self.shared.state.borrow().clone()
    }

    /// Whether its settings are such that it cannot start.
    pub(crate) fn is_misconfigured(&self) -> bool {
        self.shared.address.is_err()
    }

    pub(crate) fn secrets(&self) -> &Secrets {
        &self.shared.secrets
    }

    /// Its command line or address, fit to be shown.
    pub(crate) fn target(&self) -> String {
        self.secrets().redact(&self.settings.target())
    }

    /// Starts it in the background, unless it is running.
    pub(crate) fn start(&self) {
        let mut stop = self.stop.lock();
        if matches!(self.state(), State::Starting | State::Ready(_)) {
            return;
        }
        self.shared.state.send_replace(State::Starting);
        let (sender, stopped) = mpsc::channel(1);
        *stop = Some(sender);
        let (name, settings, shared) =
            (self.name.clone(), self.settings.clone(), self.shared.clone());
        tokio::spawn(async move { shared.run(&name, &settings, stopped).await });
    }

    /// Starts it if need be, and waits for the outcome.
    pub(crate) async fn connect(&self) -> Result<Arc<Connection>, String> {
        self.start();
        match self.state_once(|state| !matches!(state, State::Starting)).await {
            State::Ready(connection) => Ok(connection),
            State::Failed(reason) | State::Lost(reason) => Err(reason),
            State::Idle | State::Starting => Err("it was stopped".into()),
        }
    }

    /// Drops a connection that broke for `reason`, so that the next use opens a new one. Returns
    /// the fullest account there is.
    pub(crate) async fn abandon(&self, reason: String) -> String {
        if matches!(self.shared.address, Ok(Address::Program(_)))
            && let Ok(State::Lost(account)) =
                timeout(INQUEST, self.state_once(|state| !matches!(state, State::Ready(_)))).await
        {
            return account;
        }
        self.stop().await;
        self.secrets().conceal(&reason)
    }

    /// Stops it, and waits until nothing of it is left.
    pub(crate) async fn stop(&self) {
        let Some(stop) = self.stop.lock().clone() else { return };
        stop.try_send(()).ok();
        stop.closed().await;
    }

    async fn state_once(&self, is_reached: fn(&State) -> bool) -> State {
        let mut states = self.shared.state.subscribe();
        states.wait_for(is_reached).await.map_or(State::Idle, |state| state.clone())
    }
}

impl Shared {
    async fn run(&self, name: &str, settings: &ServerSettings, mut stopped: mpsc::Receiver<()>) {
        let (mut child, limit) = (None, settings.start_limit());
        let opened = tokio::select! {
            opened = timeout(limit, self.open(&mut child)) => Some(opened.unwrap_or_else(|_| {
                Err(format!("it was not ready after {}s, its `start_seconds`", limit.as_secs()))
            })),
            _ = stopped.recv() => None,
        };
        let mut state = match opened {
            Some(Ok((connection, session))) => {
                self.state.send_replace(State::Ready(Arc::new(connection)));
                serve(session, &mut child, &mut stopped).await
            }
            Some(Err(reason)) => State::Failed(self.secrets.conceal(&reason)),
            None => State::Idle,
        };
        let account = match child {
            Some(child) => child.stop(&self.secrets).await,
            None => String::new(),
        };
        if let State::Failed(reason) | State::Lost(reason) = &mut state {
            *reason += &account;
            if let Some(link) = self.link.get() {
                link.warn(format!("MCP server {name} {state}"));
            }
        }
        self.state.send_replace(state);
    }

    /// The old handshake comes first: nearly every server knows it, and some that do not know the
    /// new one answer it with silence.
    async fn open(&self, child: &mut Option<Child>) -> Result<(Connection, Session), String> {
        let (connection, session) = match self.greet(Handshake::Initialize, child).await {
            Ok(opened) => opened,
            Err(HandshakeError::Failed(reason)) => return Err(reason),
            Err(HandshakeError::Refused(reason)) => {
                self.greet(Handshake::Discover, child).await.map_err(|_| reason)?
            }
        };
        unless_exited(connection.list_tools(), child).await.ok_or(CLOSED)??;
        Ok((connection, session))
    }

    async fn greet(
        &self,
        handshake: Handshake,
        child: &mut Option<Child>,
    ) -> Result<(Connection, Session), HandshakeError> {
        *child = None;
        let wire = self.reach(child).await.map_err(HandshakeError::Failed)?;
        let opened = unless_exited(Connection::open(wire, handshake), child).await;
        opened.unwrap_or_else(|| Err(HandshakeError::Failed(CLOSED.into())))
    }

    async fn reach(&self, child: &mut Option<Child>) -> Result<Wire, String> {
        let Host { launcher, root, http } = &*self.host;
        match self.address.as_ref()? {
            Address::Program(program) => {
                let (started, wire) = Child::start(program, launcher.clone(), root).await?;
                *child = Some(started);
                Ok(wire)
            }
            Address::Web { url, headers } => {
                let builder = http(url.to_string()).await.map_err(|error| error.to_string())?;
                Wire::http(builder, url, headers.clone())
            }
        }
    }
}

/// Waits until the server goes away or is to stop, and closes the connection.
async fn serve(
    session: Session,
    child: &mut Option<Child>,
    stopped: &mut mpsc::Receiver<()>,
) -> State {
    let close = session.cancellation_token();
    let mut closed = pin!(session.waiting());
    let state = tokio::select! {
        ended = unless_exited(&mut closed, child) => match ended {
            Some(_) => return State::Lost(CLOSED.into()),
            None => State::Lost(CLOSED.into()),
        },
        _ = stopped.recv() => State::Idle,
    };
    close.cancel();
    timeout(GRACE, closed).await.ok();
    state
}

/// A program's pipes can outlive it, held by something that it started.
async fn unless_exited<T>(work: impl Future<Output = T>, child: &mut Option<Child>) -> Option<T> {
    let exited = async {
        match child {
            Some(child) => child.exited().await,
            None => std::future::pending().await,
        }
    };
    tokio::select! {
        output = work => Some(output),
        () = exited => None,
    }
}

impl fmt::Display for State {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Idle => formatter.write_str("not connected"),
            Self::Starting => formatter.write_str("starting"),
            Self::Ready(connection) => {
                write!(formatter, "ready, {}", count(connection.tools().len(), "tool", "tools"))
            }
            Self::Failed(reason) => write!(formatter, "failed: {reason}"),
            Self::Lost(reason) => write!(formatter, "stopped: {reason}"),
        }
    }
}
