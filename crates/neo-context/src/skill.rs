//! One skill: what its SKILL.md says, and the command `/name`.

use std::path::{Path, PathBuf};

use neo_core::text::one_line;
use neo_core::{BoxError, Prompt, Response, SlashCommand, SlashContext, SlashSpec, async_trait};

use crate::{Problem, catalogue};

const MAX_DESCRIPTION_BYTES: usize = 2048;

/// A written procedure for a kind of task.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Skill {
    /// Its name, in lower case.
    pub name: String,
    /// When it applies; may be empty.
    pub description: String,
    /// Its SKILL.md, unless it is built in.
    pub path: Option<PathBuf>,
    /// Whether the model may pick it up unasked.
    pub(crate) is_offered: bool,
    pub(crate) body: String,
}

impl Skill {
    /// The skill in the `text` of the file at `path`, unless that has no instructions.
    pub(crate) fn parse(path: &Path, text: &str) -> Result<Option<Self>, Problem> {
        let folder = path.parent().unwrap_or(path);
        catalogue::parse(path, text, |document| {
            let folder_name =
                || folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
            let written = document.word("name")?.unwrap_or_else(folder_name).to_lowercase();
            let words = written.split(|character| !is_name_character(character));
            let name = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
            if name.is_empty() {
                return Err(document.invalid("name", "needs a letter or a digit"));
            }
            let mut description = document.prose("description")?.unwrap_or_default();
            description.truncate(description.floor_char_boundary(MAX_DESCRIPTION_BYTES));
            let is_offered = !document.is_set("disable-model-invocation")?;
            Ok(Self {
                name,
                description,
                path: Some(path.into()),
                is_offered,
                body: document.body.into(),
            })
        })
    }

    /// The folder is where the files that the skill refers to are.
    pub(crate) fn block(&self) -> String {
        let folder = self.path.as_deref().and_then(Path::parent).map(Path::to_string_lossy);
        let folder = folder.map(|folder| format!(" folder={folder:?}")).unwrap_or_default();
        format!("<skill name=\"{}\"{folder}>\n{}\n</skill>\n\n", self.name, self.body)
    }
}

#[async_trait]
impl SlashCommand for Skill {
    fn spec(&self) -> SlashSpec {
        let description = format!("{} · skill", one_line(&self.description, 120));
        SlashSpec::new(&self.name, "[arguments]", description)
    }

    async fn run(&self, args: &str, mut context: SlashContext<'_>) -> Result<Response, BoxError> {
        context.agent()?;
        let arguments = if args.is_empty() {
            String::new()
        } else {
            format!("<arguments>\n{args}\n</arguments>")
        };
        let text = format!("{}{arguments}", self.block());
        Ok(Response::Prompt(Prompt::for_command(&self.name, args, text)))
    }
}

pub(crate) fn is_name_character(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '-')
}
