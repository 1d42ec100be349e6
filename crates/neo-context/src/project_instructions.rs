//! AGENTS.md files.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use neo_core::{Fact, Layer, Link, Turn, async_trait};
use neo_workspace::{Defaults, ReadError, read_text, read_text_within};
use parking_lot::Mutex;

use crate::catalogue::is_hidden;

/// The names to look for in a folder; the first that has any text serves.
const FILE_NAMES: [&str; 2] = ["AGENTS.md", "CLAUDE.md"];

/// Gives the model the user's AGENTS.md, then each one from the project's root down to the working
/// directory. They are read again at the start of every turn.
pub struct ProjectInstructions {
    neo_home: Option<PathBuf>,
    root: PathBuf,
    cwd: PathBuf,
    preface: String,
    hides: Box<dyn Fn(&Path) -> bool + Send + Sync>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    files: Vec<(PathBuf, String)>,
    problems: Vec<ReadError>,
    reported: HashSet<String>,
}

impl ProjectInstructions {
    /// Reads the instructions that apply in `cwd`.
    pub fn load(defaults: &Defaults, cwd: &Path) -> Result<Self, ReadError> {
        let instructions = Self {
            neo_home: defaults.neo_home.clone(),
            root: defaults.project_root.clone().unwrap_or_else(|| cwd.into()),
            cwd: cwd.into(),
            preface: defaults.text("prompts/project-instructions.md")?,
            hides: Box::new(|_| false),
            state: Mutex::default(),
        };
        instructions.reload();
        Ok(instructions)
    }

    /// Leaves out each file whose real path the model may not read.
    #[must_use]
    pub fn hiding(self, hides: impl Fn(&Path) -> bool + Send + Sync + 'static) -> Self {
        self.state.lock().files.retain(|(path, _)| !is_hidden(path, &hides));
        Self { hides: Box::new(hides), ..self }
    }

    /// The files in force, the most general first.
    pub fn files(&self) -> Vec<PathBuf> {
        self.state.lock().files.iter().map(|(path, _)| path.clone()).collect()
    }

    fn reload(&self) {
        let mut folders: Vec<&Path> =
            self.cwd.ancestors().take_while(|folder| folder.starts_with(&self.root)).collect();
        folders.reverse();
        let users = self.neo_home.iter().map(|home| first_written(home, read_text));
        let in_project = |path: &Path| read_text_within(path, &self.root);
        let projects = folders.into_iter().map(|folder| first_written(folder, in_project));

        let mut state = self.state.lock();
        state.files.clear();
        for found in users.chain(projects) {
            match found {
                Ok(file) => {
                    state.files.extend(file.filter(|(path, _)| !is_hidden(path, &self.hides)))
                }
                Err(problem) => state.problems.push(problem),
            }
        }
    }

    fn report_problems(&self, link: &Link) {
        let State { problems, reported, .. } = &mut *self.state.lock();
        for problem in problems.drain(..) {
            if reported.insert(problem.to_string()) {
                link.warn(format!("Instructions skipped: {problem}"));
            }
        }
    }
}

#[async_trait]
impl Layer for ProjectInstructions {
    fn on_start(&self, link: &Link) {
        self.report_problems(link);
    }

    async fn before_turn(&self, turn: Turn<'_>) {
        self.reload();
        self.report_problems(turn.link);
    }

    fn facts(&self) -> Vec<Fact> {
        let state = self.state.lock();
        let preface =
            state.files.first().map(|_| Fact::new("standing instructions", &self.preface));
        let files = state.files.iter().map(|(path, text)| {
            let path = path.display().to_string();
            let block = format!("<instructions path={path:?}>\n{}\n</instructions>", text.trim());
            Fact::new(path, block)
        });
        preface.into_iter().chain(files).collect()
    }
}

fn first_written(
    folder: &Path,
    read: impl Fn(&Path) -> Result<Option<String>, ReadError>,
) -> Result<Option<(PathBuf, String)>, ReadError> {
    let names = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.file_name());
    let mut candidates: Vec<_> = names
        .filter_map(|name| {
            let rank = FILE_NAMES.iter().position(|known| name.eq_ignore_ascii_case(known))?;
            Some((rank, name != FILE_NAMES[rank], name))
        })
        .collect();
    candidates.sort();
    for (.., name) in candidates {
        let path = folder.join(name);
        if let Some(text) = read(&path)?.filter(|text| !text.trim().is_empty()) {
            return Ok(Some((path, text)));
        }
    }
    Ok(None)
}
