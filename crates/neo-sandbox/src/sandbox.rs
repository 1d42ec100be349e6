//! The launcher that confines.

use std::io;

use neo_core::{Launch, Launcher, Layer, Process};

use crate::{Environment, Policy, Unconfined};

/// Starts processes, and confines those that ask for it. Clones share one session.
#[derive(Clone)]
pub struct Sandbox(Unconfined);

impl Sandbox {
    /// Does no work: the session is set up when the first confined command needs it.
    pub fn new(environment: Environment, _policy: Policy) -> Self {
        Self(Unconfined::new(environment))
    }

    /// Whether this system can confine commands at all. It costs a system call or two.
    pub fn is_available() -> bool {
        false
    }
}

impl Launcher for Sandbox {
    fn launch(&self, launch: Launch) -> io::Result<Process> {
        self.0.launch(launch)
    }
}

impl Layer for Sandbox {}
