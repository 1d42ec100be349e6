//! What teams are given of the session.

use std::path::Path;
use std::sync::Arc;

use neo_core::Link;
use neo_permissions::{Permissions, Redactor};
use neo_team::{Archive, Host, Settings, Supervisor, Switches, Teams};
use neo_workspace::state::{ProjectState, SharedState};

use super::Audience;
use super::workshop::Workshop;
use crate::Setup;

/// The teams that `supervisor` may run, unless they are switched off.
pub(super) fn of(
    supervisor: &Arc<Supervisor>,
    workshop: &Workshop,
    setup: &Setup,
    audience: Audience,
) -> Option<Arc<Teams>> {
    let features = &setup.config.features;
    let settings = features.teams.then(|| Settings {
        root: setup.places.root.clone(),
        cwd: setup.places.cwd.clone(),
        defaults: workshop.defaults.clone(),
        archive: Archive(setup.places.neo_home.clone()),
        git: setup.git(),
        host: Arc::new(Session {
            permissions: workshop.permissions.clone(),
            redactor: setup.models.redactor.clone(),
            state: workshop.state.clone(),
        }),
        switches: Switches {
            context_bridge: features.context_bridge,
            completion_guard: features.completion_guard,
            recommender: features.team_recommender && audience == Audience::Person,
            replay: features.replay,
            memory: features.team_memory,
        },
        commission: setup.commission.clone(),
    })?;
    Some(Teams::new(supervisor.clone(), settings))
}

struct Session {
    permissions: Arc<Permissions>,
    redactor: Arc<Redactor>,
    state: SharedState,
}

impl Host for Session {
    fn hides(&self, path: &Path) -> bool {
        self.permissions.hides(path)
    }

    fn redact(&self, text: &str) -> String {
        self.redactor.redact(text).into()
    }

    fn project_state(&self, leader: &Link) -> ProjectState {
        let ProjectState { phase, active_files, .. } = self.state.get();
        let phase = leader.indicator("phase").or(phase);
        ProjectState { phase, active_files, ..ProjectState::default() }
    }
}
