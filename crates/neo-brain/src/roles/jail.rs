//! The keeper of the brain writes there and nowhere else.

use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use neo_core::{Call, Effect, Fact, Layer, Terms, Verdict, async_trait};

use crate::Brain;

/// The layer that lets an agent read anywhere, write inside `.neo/brain`, and do nothing else.
pub struct Jail {
    brain: Arc<Brain>,
    cwd: PathBuf,
}

impl Jail {
    /// The jail for an agent whose relative paths start from `cwd`.
    pub fn new(brain: Arc<Brain>, cwd: &Path) -> Self {
        Self { brain, cwd: cwd.into() }
    }

    /// Why `real`, which the call spelt as `spelt`, may not be written. Doubt is a reason.
    fn objection(&self, real: &Path, spelt: &Path) -> Option<&'static str> {
        if !self.brain.exists() {
            return Some("that is missing, or is reached through a symlink");
        }
        if spelt.components().any(|part| part == Component::ParentDir) {
            return Some("the path holds `..`");
        }
        if !real.starts_with(self.brain.folder()) {
            return Some("the path leads elsewhere");
        }
        match self.cwd.join(spelt).symlink_metadata() {
            Ok(found) if found.is_symlink() => Some("the file is a symlink"),
            Ok(found) if found.is_file() && found.nlink() > 1 => Some("the file has a hard link"),
            Err(error) if error.kind() != ErrorKind::NotFound => {
                Some("the path cannot be followed")
            }
            _ => None,
        }
    }
}

#[async_trait]
impl Layer for Jail {
    fn facts(&self) -> Vec<Fact> {
        vec![Fact::new(
            "the brain's folder",
            format!("The brain: {}", self.brain.folder().display()),
        )]
    }

    async fn judge(&self, call: &Call, _: &mut Terms) -> Verdict {
        let objection = call.plan.effects.iter().find_map(|effect| match effect {
            Effect::Read { .. } => None,
            Effect::Write { path } => {
                let spelt = call.input["path"].as_str().map_or(path.as_path(), Path::new);
                self.objection(path, spelt)
                    .map(|reason| format!("{} was refused: {reason}", spelt.display()))
            }
            _ => Some(format!("`{}` could do more than that", call.name)),
        });
        objection.map_or(Verdict::Allow, |objection| {
            let folder = self.brain.folder();
            Verdict::Deny(format!(
                "Denied: this agent writes only inside {}, and {objection}.",
                folder.display()
            ))
        })
    }
}
