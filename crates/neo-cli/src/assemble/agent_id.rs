//! What an agent is called, in the tool-call log and to the commands that it runs.

use std::io;
use std::sync::Arc;

use neo_core::{ChildRequest, Launch, Launcher, Process};

use crate::Environment;

const VARIABLE: &str = "NEO_AGENT_ID";

/// A script that runs several Neos can tell them apart by naming each.
pub(super) fn of_main(env: &Environment) -> &str {
    env.text(VARIABLE).unwrap_or("leader")
}

pub(super) fn of_child(request: &ChildRequest) -> &str {
    request.member.as_deref().or(request.role.as_deref()).unwrap_or("subagent")
}

/// `launcher`, telling each command which agent started it.
pub(super) fn passed_to(launcher: Arc<dyn Launcher>, agent_id: &str) -> Arc<dyn Launcher> {
    Arc::new(Tagged { launcher, agent_id: agent_id.into() })
}

struct Tagged {
    launcher: Arc<dyn Launcher>,
    agent_id: String,
}

impl Launcher for Tagged {
    fn launch(&self, mut launch: Launch) -> io::Result<Process> {
        launch.env.push((VARIABLE.into(), self.agent_id.clone().into()));
        self.launcher.launch(launch)
    }
}
