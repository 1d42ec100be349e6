//! One session's confinement.

use std::path::PathBuf;
use std::sync::{Arc, mpsc};
use std::{io, thread};

use rustix::process::{Pid, geteuid};
use rustix::thread::{
    CapabilitySet, CapabilitySets, capabilities, set_capabilities, set_no_new_privs,
};

use super::index::Index;
use super::landlock::{self, Abi, Ruleset};
use super::namespaces::Namespaces;
use super::seccomp::{self, Sockets};
use super::sockets::OutsideSockets;
use super::spawn::spawn_after;
use super::view::View;
use crate::command::Command;
use crate::layout::Layout;
use crate::{Ceiling, Level, failed_to};

/// What root keeps: enough to work on other users' files, as in a container's mounted checkout.
const ROOT_KEEPS: CapabilitySet = CapabilitySet::CHOWN
    .union(CapabilitySet::DAC_OVERRIDE)
    .union(CapabilitySet::FOWNER)
    .union(CapabilitySet::SETGID)
    .union(CapabilitySet::SETUID)
    .union(CapabilitySet::NET_BIND_SERVICE);

pub(crate) fn is_available() -> bool {
    Abi::current().is_some() && seccomp::is_available()
}

pub(crate) struct Confiner {
    layout: Arc<Layout>,
    abi: Abi,
    namespaces: Option<Arc<Namespaces>>,
    /// The files to mask, where there are mounts to mask them with.
    index: Option<Index>,
    /// The sockets to mask, where Landlock is too old to refuse them.
    sockets: Option<OutsideSockets>,
    view: Option<Arc<View>>,
    parent: ParentThread,
}

impl Confiner {
    pub fn new(layout: Arc<Layout>, ceiling: Ceiling) -> io::Result<(Self, Level)> {
        let abi = Abi::current().ok_or(io::ErrorKind::Unsupported)?.min(Abi(ceiling.landlock));
        let network = layout.network;
        let namespaces = ceiling.namespaces.then(|| Namespaces::create(network).ok()).flatten();
        let full = namespaces.is_some();
        let sockets = match (network, full) {
            (true, _) => Sockets::Any,
            (false, true) => Sockets::Namespaced,
            (false, false) if abi.scopes_socket_paths() => Sockets::Unix,
            (false, false) => Sockets::Pairs,
        };
        let first_layer = landlock::session_layer(abi, network)?;
        let confiner = Self {
            namespaces: namespaces.map(Arc::new),
            index: (full && !layout.rules.list.is_empty()).then(|| Index::new(layout.clone())),
            sockets: (full && !network && !abi.scopes_socket_paths()).then(Default::default),
            view: None,
            parent: ParentThread::start(first_layer, sockets)?,
            layout,
            abi,
        };

        Ok((confiner, if full { Level::Full } else { Level::Reduced(lost_promises(abi, sockets)) }))
    }

    pub fn prepare(&mut self) -> io::Result<()> {
        self.current_view().map(drop)
    }

    pub fn spawn(&mut self, command: Command) -> io::Result<Pid> {
        let view = self.current_view().map_err(failed_to("prepare the sandbox"))?;
        let namespaces = self.namespaces.clone();
        let kept = if geteuid().is_root() { ROOT_KEEPS } else { CapabilitySet::empty() };
        let confine = move || {
            if let Some(namespaces) = &namespaces {
                namespaces.enter()?;
            }
            view.enter()?;
            // Under `no_new_privs`, not even root gets the others back from `execve`.
            let kept = kept & capabilities(None)?.permitted;
            let inheritable = CapabilitySet::empty();
            set_capabilities(
                None,
                CapabilitySets { effective: kept, permitted: kept, inheritable },
            )?;
            Ok(())
        };
        // SAFETY: `confine` only makes system calls.
        self.parent.run(move || unsafe { spawn_after(command, confine) })
    }

    /// Kills the processes that left their groups, where a namespace tells which they are.
    pub fn end_stragglers(&self) {
        if let Some(namespaces) = &self.namespaces {
            namespaces.kill_members();
        }
    }

    fn current_view(&mut self) -> io::Result<Arc<View>> {
        let mut masked: Vec<PathBuf> = Vec::new();
        if let Some(index) = &mut self.index {
            masked.extend(index.files()?);
        }
        if let Some(sockets) = &mut self.sockets {
            masked.extend_from_slice(sockets.paths(&self.layout.sockets));
        }
        let protected =
            if self.namespaces.is_some() { self.layout.protected() } else { Vec::new() };
        let view = match self.view.take() {
            Some(view) if view.is_current(&protected, &masked) => view,
            _ => {
                let namespaces = self.namespaces.as_deref();
                Arc::new(View::new(&self.layout, self.abi, namespaces, protected, masked)?)
            }
        };
        Ok(self.view.insert(view).clone())
    }
}

/// The thread that starts every confined command, and whose restrictions they inherit.
struct ParentThread(mpsc::Sender<Box<dyn FnOnce() + Send>>);

impl ParentThread {
    fn start(first_layer: Option<Ruleset>, sockets: Sockets) -> io::Result<Self> {
        let (jobs, queue) = mpsc::channel::<Box<dyn FnOnce() + Send>>();
        let work = move || queue.into_iter().for_each(|job| job());
        thread::Builder::new().name("sandbox".into()).spawn(work)?;
        let thread = Self(jobs);
        thread.run(move || {
            set_no_new_privs(true)?;
            first_layer.map_or(Ok(()), |layer| layer.enforce())?;
            seccomp::enforce(sockets)
        })?;
        Ok(thread)
    }

    fn run<T: Send + 'static>(
        &self,
        job: impl FnOnce() -> io::Result<T> + Send + 'static,
    ) -> io::Result<T> {
        let (reply, result) = mpsc::sync_channel(1);
        // If the thread is gone, so is `reply`, and the wait below fails.
        let _ = self.0.send(Box::new(move || drop(reply.send(job()))));
        result.recv().map_err(failed_to("reach the sandbox's thread"))?
    }
}

fn lost_promises(abi: Abi, sockets: Sockets) -> String {
    let mut text = String::from(
        "This system refuses user namespaces, so the sandbox is weaker. Commands can change \
         .git/config, git hooks and neo.yaml, read denied files inside the workspace, open your \
         other terminals, and change the modes and times of outside files.",
    );
    if !abi.handles_truncation() {
        text += " They can also empty outside files.";
    }
    if !abi.scopes_signals() {
        text += " They can signal your other processes.";
    }
    match sockets {
        Sockets::Unix => text += " Their own loopback servers do not work.",
        Sockets::Pairs => text += " Their own loopback servers and Unix sockets do not work.",
        Sockets::Any | Sockets::Namespaced => {}
    }
    text
}
