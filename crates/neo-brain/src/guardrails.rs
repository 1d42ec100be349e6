//! What no edit may do to the brain's files.
//!
//! An edit is judged by its outcome, since only the tool knows where a loose match lands. One that
//! breaks a rule is taken back before anybody hears of it.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use neo_core::text::one_line;
use neo_core::{Call, Effect, Layer, Link, Terms, ToolResult, async_trait};

use crate::brain::{
    ACTIVE, ARCHITECTURE, ARCHIVE, BRIEF, DECISIONS, FILES, FRICTION, LESSONS, MAX_ACTIVE_LINES,
    PROGRESS,
};
use crate::markdown::{self, Section};
use crate::memory::{LOADED_WHOLE, MAX_FILE_BYTES};
use crate::{Brain, disk, lock};

/// The sections that are there to be rewritten. Any other is somebody's own.
const FAMILIAR: [(&str, &[&str]); 3] = [
    (BRIEF, &["What", "Why", "Scope", "Non-goals", "Constraints"]),
    (ACTIVE, &["Focus", "Next", "Open questions", "Session notes", "Open commitments"]),
    (ARCHITECTURE, &["Stack", "Layout", "Patterns", "Gotchas"]),
];

/// The layer that holds file tools to the brain's formats: the cap on ACTIVE.md, ledgers that only
/// grow, and no loss of what people added by hand.
pub struct Guardrails {
    brain: Arc<Brain>,
    before: Originals,
}

/// The bytes of files that running calls are about to write; `None` for a file that is new.
#[derive(Default)]
pub(crate) struct Originals(Mutex<HashMap<PathBuf, Option<Vec<u8>>>>);

impl Originals {
    pub(crate) fn keep(&self, path: &Path) {
        lock(&self.0).insert(path.into(), disk::bytes(path, u64::MAX));
    }

    pub(crate) fn take(&self, path: &Path) -> Option<Option<Vec<u8>>> {
        lock(&self.0).remove(path)
    }
}

/// The file that a call writes.
pub(crate) fn written(call: &Call) -> Option<&Path> {
    call.plan.effects.iter().find_map(|effect| match effect {
        Effect::Write { path } => Some(path.as_path()),
        _ => None,
    })
}

impl Guardrails {
    /// Guards `brain`.
    pub fn new(brain: Arc<Brain>) -> Self {
        Self { brain, before: Originals::default() }
    }

    fn guarded<'a>(&self, call: &'a Call) -> Option<(&'a Path, &'static str)> {
        let path = written(call)?;
        let inside = path.strip_prefix(self.brain.folder()).ok()?.as_os_str();
        let name =
            FILES.into_iter().chain([ARCHIVE]).find(|name| inside.eq_ignore_ascii_case(name))?;
        Some((path, name))
    }
}

#[async_trait]
impl Layer for Guardrails {
    async fn before_call(&self, call: &Call, _: &Link) {
        self.guarded(call).inspect(|(path, _)| self.before.keep(path));
    }

    async fn after_call(&self, call: &Call, _: &Terms, result: &mut ToolResult) {
        let Some((path, name)) = self.guarded(call) else { return };
        let Some(before) = self.before.take(path).filter(|_| !result.is_error()) else { return };
        let old = disk::decode(before.as_deref().unwrap_or_default());
        let new = disk::text(path).unwrap_or_default();
        if let Err(fault) = check(&self.brain, name, &old, &new) {
            let undone =
                before.map_or_else(|| fs::remove_file(path), |bytes| disk::replace(path, bytes));
            *result = ToolResult::failed(match undone {
                Ok(()) => {
                    format!("Refused: {fault} {name} is as it was; read it before you try again.")
                }
                Err(error) => {
                    format!("{fault} The change could not be taken back ({error}); repair {name}.")
                }
            });
        } else if LOADED_WHOLE.contains(&name) && new.len() > MAX_FILE_BYTES {
            result.text += &format!(
                " Only the first {MAX_FILE_BYTES} bytes of {name} are loaded into a session, so its end will go unseen."
            );
        }
    }
}

fn check(brain: &Brain, name: &str, old: &str, new: &str) -> Result<(), String> {
    match name {
        ACTIVE => within_cap(old, new)?,
        PROGRESS | ARCHIVE => return only_grows(old, new),
        FRICTION => return only_grows(old, new).and_then(|()| ids_follow(old, new)),
        DECISIONS => reversible(old, new)?,
        LESSONS => archived_first(brain, old, new)?,
        _ => {}
    }
    keeps_sections(brain, name, old, new)
}

/// A file that somebody let grow past the cap may still be made shorter.
fn within_cap(old: &str, new: &str) -> Result<(), String> {
    let lines = new.lines().count();
    if lines <= MAX_ACTIVE_LINES || lines < old.lines().count() {
        return Ok(());
    }
    Err(format!(
        "that makes {lines} lines, and the limit is {MAX_ACTIVE_LINES}. Move finished work to PROGRESS.md."
    ))
}

fn only_grows(old: &str, new: &str) -> Result<(), String> {
    let mut new = new.lines().map(str::trim).filter(|line| !line.is_empty());
    for line in old.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let added = new.next().and_then(|kept| kept.strip_prefix(line)).map(str::trim_start);
        if !added.is_some_and(|added| added.is_empty() || added.starts_with("(addressed by ")) {
            let line = one_line(line, 80);
            return Err(format!(
                "this file only grows, at the bottom, and that changes or moves \"{line}\"."
            ));
        }
    }
    Ok(())
}

/// The number of a friction entry such as `[F-012] ...`.
pub(crate) fn friction_id(entry: &str) -> Option<u64> {
    let id = entry.strip_prefix('[')?.split_once(']')?.0.trim();
    id.strip_prefix(['F', 'f'])?.trim_start_matches('-').parse().ok()
}

pub(crate) fn next_friction_id(text: &str) -> u64 {
    markdown::bullets(text).filter_map(friction_id).max().unwrap_or(0).saturating_add(1)
}

fn ids_follow(old: &str, new: &str) -> Result<(), String> {
    let added = markdown::bullets(new).skip(markdown::bullets(old).count());
    let mut expected = (next_friction_id(old)..=u64::MAX).zip(added);
    match expected.find(|(id, entry)| friction_id(entry) != Some(*id)) {
        Some((id, _)) => Err(format!("the next entry must begin `- [F-{id:03}]`.")),
        None => Ok(()),
    }
}

/// What would overturn a decision.
pub(crate) fn reversal<'a>(decision: &'a Section<'_>) -> Option<&'a str> {
    decision.field("Reverses when").or_else(|| decision.field("Revisit if"))
}

fn reversible(old: &str, new: &str) -> Result<(), String> {
    let known = markdown::sections(old);
    let is_new =
        |section: &&Section<'_>| !known.iter().any(|old| section.title.starts_with(old.title));
    match markdown::sections(new)
        .iter()
        .filter(is_new)
        .find(|decision| reversal(decision).is_none())
    {
        Some(Section { title, .. }) => {
            Err(format!("\"{title}\" needs a line `- Reverses when: <condition>`."))
        }
        None => Ok(()),
    }
}

/// A lesson may give way to a new one, but it leaves the file only for the archive.
fn archived_first(brain: &Brain, old: &str, new: &str) -> Result<(), String> {
    let [old, new]: [BTreeSet<&str>; 2] = [old, new].map(|text| markdown::bullets(text).collect());
    let archive = brain.read(ARCHIVE);
    let gone: Vec<&&str> =
        old.difference(&new).filter(|lesson| !archive.contains(**lesson)).collect();
    match gone.get(new.difference(&old).count()) {
        Some(lesson) => Err(format!(
            "that drops \"{}\". Copy it unchanged to {ARCHIVE} first.",
            one_line(lesson, 80)
        )),
        None => Ok(()),
    }
}

/// Every unfamiliar heading must stay, or have moved to another file. So must the lines under it,
/// in the files that are rewritten whole.
fn keeps_sections(brain: &Brain, name: &str, old: &str, new: &str) -> Result<(), String> {
    let familiar =
        FAMILIAR.iter().find(|(file, _)| *file == name).map_or(&[][..], |(_, titles)| titles);
    let elsewhere = std::cell::LazyCell::new(|| {
        disk::files_under(&brain.folder())
            .iter()
            .filter_map(|file| disk::text(file))
            .collect::<String>()
    });
    let kept: BTreeSet<&str> =
        new.lines().map(|line| line.trim().trim_start_matches('#').trim_start()).collect();
    for section in markdown::sections(old) {
        if familiar.iter().any(|title| section.is_called(title)) {
            continue;
        }
        let body = section.lines.iter().filter(|_| matches!(name, ACTIVE | BRIEF));
        let heading = format!("# {}", section.title);
        let is_lost = |line: &str| {
            !kept.contains(line.trim_start_matches('#').trim_start()) && !elsewhere.contains(line)
        };
        if let Some(line) = [heading.as_str()]
            .into_iter()
            .chain(body.map(|line| line.trim()))
            .find(|line| is_lost(line))
        {
            let (title, line) = (section.title, one_line(line, 80));
            return Err(format!(
                "that loses \"{line}\" of the section \"{title}\". Keep it word for word, or move it to topics/ first."
            ));
        }
    }
    Ok(())
}
