//! Finding each `skills/<name>/SKILL.md`, and bringing it into a message that says `$name`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::DirEntry;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use neo_core::{Fact, Halt, Layer, Link, Note, Prompt, SlashCommand, Turn, async_trait};
use neo_workspace::{Defaults, ReadError, read_text, read_text_within, threads};

use crate::skill::is_name_character;
use crate::{Problem, Skill, catalogue};

const FILE_NAMES: [&str; 4] = ["SKILL.md", "skill.md", "Skill.md", "SKILL.MD"];
/// Other agents' folders, the weaker first.
const SHARED_FOLDERS: [&str; 2] = [".claude/skills", ".agents/skills"];
/// Fewer are read sooner than another thread starts.
const SKILLS_PER_BATCH: usize = 32;

/// Every skill in force. As a layer it lists them to the model and expands `$name`.
#[derive(Debug, Clone, Default)]
pub struct Skills {
    by_name: BTreeMap<String, Arc<Skill>>,
    user_folders: BTreeSet<PathBuf>,
    problems: Vec<Problem>,
    preface: String,
}

impl Skills {
    /// Finds the skills. Neo's own folders outrank other agents', and within each kind the
    /// project's outrank those in the user's `home`. Any of them outranks a built-in one.
    pub fn load(defaults: &Defaults, home: Option<&Path>) -> Result<Self, ReadError> {
        let root = defaults.project_root.as_deref();
        let users = home.into_iter().map(|home| (home, None));
        let shared =
            users.chain(root.map(|root| (root, Some(root)))).flat_map(|(base, boundary)| {
                SHARED_FOLDERS.map(|folder| (base.join(folder), boundary))
            });
        let users = defaults.neo_home.iter().map(|neo_home| (neo_home.join("skills"), None));
        let projects = root.map(|root| (root.join(".neo/skills"), Some(root)));

        let preface = defaults.text("prompts/skills.md")?;
        let mut skills = Self { preface, ..Self::default() };
        for name in Defaults::default().names("skills") {
            let path = built_in_path(&name);
            let skill = Skill::parse(path.as_ref(), Defaults::built_in(&path).unwrap_or_default());
            let skill = skill.into_iter().flatten().map(|skill| Skill { path: None, ..skill });
            skills.by_name.extend(skill.map(|skill| (name.clone(), Arc::new(skill))));
        }
        for (shelf, boundary) in shared.chain(users).chain(projects) {
            skills.add_all(&shelf, boundary);
        }
        Ok(skills)
    }

    /// Adds the skills in the folders of `shelf`. A project's must not link out of `boundary`.
    fn add_all(&mut self, shelf: &Path, boundary: Option<&Path>) {
        let Ok(entries) = shelf.read_dir() else { return };
        let mut entries: Vec<_> = entries.flatten().collect();
        entries.sort_by_cached_key(DirEntry::file_name);
        let is_plain_shelf = shelf.canonicalize().is_ok_and(|real| real == shelf);
        let read = |entry: &DirEntry| read(entry, is_plain_shelf, boundary);
        let batches = Vec::from_iter(entries.chunks(SKILLS_PER_BATCH));
        let found = threads::map(&batches, |batch| Vec::from_iter(batch.iter().map(read)));
        for (entry, found) in entries.iter().zip(found.into_iter().flatten()) {
            match found {
                Ok(Some(skill)) => {
                    let folder =
                        || if is_plain_folder(entry) { shelf.into() } else { entry.path() };
                    self.user_folders.extend(boundary.is_none().then(folder));
                    self.by_name.insert(skill.name.clone(), Arc::new(skill));
                }
                Ok(None) => {}
                Err(problem) => self.problems.push(problem),
            }
        }
    }

    /// The folders that hold the user's own skills, which the model must be able to read.
    pub fn user_folders(&self) -> impl Iterator<Item = &Path> {
        self.user_folders.iter().map(PathBuf::as_path)
    }

    /// Leaves out each skill whose real path the model may not read.
    pub fn hide(&mut self, hides: impl Fn(&Path) -> bool) {
        self.by_name.retain(|_, skill| {
            !skill.path.as_ref().is_some_and(|path| catalogue::is_hidden(path, &hides))
        });
    }

    /// The skills, by name.
    pub fn iter(&self) -> impl Iterator<Item = &Skill> {
        self.by_name.values().map(Arc::as_ref)
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Skill> {
        self.by_name.get(name).map(Arc::as_ref)
    }

    /// The files that did not load.
    pub fn problems(&self) -> &[Problem] {
        &self.problems
    }

    /// A `/name` command for each skill.
    pub fn commands(&self) -> impl Iterator<Item = Arc<dyn SlashCommand>> {
        self.by_name.values().map(|skill| Arc::clone(skill) as _)
    }

    /// The skills that `text` names as `$name`, each once, in the order of mention.
    pub(crate) fn mentioned(&self, text: &str) -> Vec<&Skill> {
        let mut mentioned: Vec<&Skill> = Vec::new();
        for after_sign in text.split('$').skip(1) {
            let name = after_sign.split(|character| !is_name_character(character)).next();
            if let Some(skill) = name.and_then(|name| self.by_name.get(&name.to_lowercase()))
                && !mentioned.iter().any(|other| other.name == skill.name)
            {
                mentioned.push(skill);
            }
        }
        mentioned
    }

    /// Puts the `blocks` of skills in front of a message.
    pub(crate) fn prefix(prompt: &mut Prompt, blocks: &str) {
        if !blocks.is_empty() {
            prompt.typed = Some(prompt.as_typed().into());
            prompt.text.insert_str(0, blocks);
        }
    }
}

#[async_trait]
impl Layer for Skills {
    fn on_start(&self, link: &Link) {
        self.problems.iter().for_each(|problem| link.warn(problem.to_string()));
    }

    fn facts(&self) -> Vec<Fact> {
        // Skills in the usual layout share one line that says where they are.
        let mut by_location: BTreeMap<String, String> = BTreeMap::new();
        for skill in self.iter().filter(|skill| skill.is_offered) {
            let Some(path) = skill.path.as_deref().map(Path::to_string_lossy) else { continue };
            let location = match path.strip_suffix(&format!("/{}/SKILL.md", skill.name)) {
                Some(folder) => format!("{folder}/<name>/SKILL.md"),
                None => path.into_owned(),
            };
            by_location.entry(location).or_default().extend([
                "\n- ",
                &skill.name,
                ": ",
                &skill.description,
            ]);
        }
        let lists: String =
            by_location.iter().map(|(at, list)| format!("\nIn {at}:{list}")).collect();
        let catalogue =
            (!lists.is_empty()).then(|| Fact::new("skills", format!("{}{lists}", self.preface)));
        catalogue.into_iter().collect()
    }

    async fn on_prompt(&self, prompt: &mut Prompt, turn: Turn<'_>) -> Result<Vec<Note>, Halt> {
        let mut blocks = String::new();
        for skill in self.mentioned(prompt.as_typed()) {
            let block = skill.block();
            if !prompt.text.contains(&block) {
                turn.link.inform(format!("Using the skill {}", skill.name));
                blocks += &block;
            }
        }
        Self::prefix(prompt, &blocks);
        Ok(Vec::new())
    }
}

/// The skill in `folder`, unless it is empty or the user's unedited copy of a built-in one.
fn read(
    folder: &DirEntry,
    is_plain_shelf: bool,
    boundary: Option<&Path>,
) -> Result<Option<Skill>, Problem> {
    let mut paths = FILE_NAMES.iter().map(|name| folder.path().join(name));
    let found = paths.find_map(|path| Some((path.symlink_metadata().ok()?, path)));
    let Some((file, path)) = found else { return Ok(None) };
    let is_edited = |text: &String| {
        !Defaults::is_unedited(&built_in_path(&folder.file_name().to_string_lossy()), text)
    };
    let text = match boundary {
        None => read_text(&path)?.filter(is_edited),
        // Resolving every path would be most of the work, and only links can lead astray.
        Some(_) if is_plain_shelf && is_plain_folder(folder) && file.is_file() => read_text(&path)?,
        Some(root) => read_text_within(&path, root)?,
    };
    Skill::parse(&path, &text.unwrap_or_default())
}

fn is_plain_folder(entry: &DirEntry) -> bool {
    entry.file_type().is_ok_and(|kind| kind.is_dir())
}

fn built_in_path(name: &str) -> String {
    format!("skills/{name}/{}", FILE_NAMES[0])
}
