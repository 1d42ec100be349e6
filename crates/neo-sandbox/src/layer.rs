//! The sandbox's part in a tool call: set up before it, clean up and explain after it.

use std::fmt::Write;
use std::io::ErrorKind;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::{fs, iter};

use neo_core::{Call, Effect, Layer, Link, Terms, ToolResult, Verdict, async_trait};
use neo_workspace::threads::try_blocking;

use crate::layout::Layout;
use crate::{Level, Sandbox, blocked, git};

#[async_trait]
impl Layer for Sandbox {
    fn on_start(&self, link: &Link) {
        self.shared.link.get_or_init(|| link.clone());
    }

    async fn judge(&self, call: &Call, terms: &mut Terms) -> Verdict {
        // A file tool would create the folder too, but not as a private one.
        if call.plan.paths().any(|path| path.starts_with(self.temp_dir()))
            && let Err(error) = self.shared.temp.create()
        {
            return Verdict::Deny(error.to_string());
        }
        if !terms.sandboxed || shell_line(call).is_none() {
            return Verdict::Allow;
        }
        // Setting up and searching for denied files can be slow. A failure is the launch's to report.
        if self.shared.session.get().is_none_or(|session| !session.layout.rules.list.is_empty()) {
            let sandbox = self.clone();
            let _ = try_blocking(move || Ok(sandbox.prepare()?)).await;
        }
        if let (Some(session), Some(link)) = (self.shared.session.get(), self.shared.link.get())
            && let Level::Reduced(notice) = &session.level
        {
            self.shared.warning.call_once(|| link.warn(notice));
        }
        Verdict::Allow
    }

    async fn before_call(&self, call: &Call, _link: &Link) {
        if let (Some(session), Some(_)) = (self.shared.session.get(), shell_line(call)) {
            self.missing.lock().insert(call.id.clone(), session.layout.missing());
        }
    }

    async fn after_call(&self, call: &Call, terms: &Terms, result: &mut ToolResult) {
        let missing = self.missing.lock().remove(&call.id).unwrap_or_default();
        let Some(session) = self.shared.session.get().filter(|_| terms.sandboxed) else { return };
        let Some((command, cwd)) = shell_line(call) else { return };

        let mut notes = Vec::from_iter(blocked::explain(session, command, cwd, result));
        for (path, aside) in set_aside_new(&session.layout, &missing) {
            let moved = format!(
                "Sandboxed commands may not create {}, so it was renamed to {}.",
                path.display(),
                aside.file_name().unwrap_or_default().display()
            );
            notes.push(format!(
                "{moved} If it is meant to be there, use `write_file` or `unsandboxed`."
            ));
            if let Some(link) = self.shared.link.get() {
                link.warn(moved);
            }
        }
        for note in notes {
            result.text.truncate(result.text.trim_end().len());
            let _ = write!(result.text, "\n\n[sandbox] {note}");
        }
    }
}

fn shell_line(call: &Call) -> Option<(&str, &Path)> {
    call.plan.effects.iter().find_map(|effect| match effect {
        Effect::Run { command, cwd, .. } => Some((command.as_str(), cwd.as_path())),
        _ => None,
    })
}

/// Nothing can be mounted on a path that does not exist. So those of `missing` that exist now are
/// renamed, which loses nothing should the user have made one. Returns old and new names.
pub(crate) fn set_aside_new(layout: &Layout, missing: &[PathBuf]) -> Vec<(PathBuf, PathBuf)> {
    let strays = layout.protected().into_iter().filter(|path| git::is_stray_redirect(path));
    let set_aside = |path: PathBuf| {
        if path.symlink_metadata().is_err_and(|error| error.kind() != ErrorKind::PermissionDenied) {
            return None;
        }
        reopen_folders(layout, &path);
        path.symlink_metadata().ok()?;
        // A rename through a new link would move something outside, so the link itself goes.
        let link = layout.anchors(&path).filter(|step| step.is_symlink()).last();
        let path = link.or(layout.anchors(&path).next())?;
        let suffixes = iter::once("blocked".into()).chain((2..).map(|n| format!("blocked-{n}")));
        let mut names = suffixes.map(|suffix| path.with_added_extension(suffix));
        let aside = names.find(|name| name.symlink_metadata().is_err())?;
        fs::rename(path, &aside).ok().map(|()| (path.to_owned(), aside))
    };
    missing.iter().cloned().chain(strays).filter_map(set_aside).collect()
}

/// Undoes a `chmod` that would keep `path` from being seen or renamed.
fn reopen_folders(layout: &Layout, path: &Path) {
    const OWNER: u32 = 0o700;
    let folders: Vec<_> = layout.anchors(path).filter_map(Path::parent).collect();
    for folder in folders.into_iter().rev() {
        match folder.symlink_metadata() {
            Ok(found) if found.is_dir() && found.mode() & OWNER == OWNER => {}
            Ok(found) if found.is_dir() => {
                let _ =
                    fs::set_permissions(folder, PermissionsExt::from_mode(found.mode() | OWNER));
            }
            _ => return,
        }
    }
}
