//! What the caller tells the chat, and what it hears back.

use std::borrow::Cow;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use neo_core::{BoxError, Image};

/// Reads an image file for the model. It is called off the UI's thread.
pub type ImageLoader = Arc<dyn Fn(&Path) -> Result<Image, BoxError> + Send + Sync>;

/// Gives a text without the secrets in it.
pub type Redact = Arc<dyn Fn(&str) -> Cow<'_, str> + Send + Sync>;

/// How a chat is set up.
#[derive(Clone)]
pub struct Options {
    /// Neo's version, for the opening line.
    pub version: String,
    /// The working directory, which `@` lists and paths are relative to.
    pub cwd: PathBuf,
    /// The home folder, which is shown and typed as `~`.
    pub home: Option<PathBuf>,
    /// What was loaded, such as `AGENTS.md` and `3 skills`, for the second line.
    pub loaded: Vec<String>,
    /// Warnings from before the chat began, shown under the opening lines.
    pub warnings: Vec<String>,
    /// Whether every call shows its result, not only those that failed.
    pub verbose: bool,
    /// What the terminal can do.
    pub look: Look,
    /// The shell command that edits a file, whose path is appended.
    pub editor: Option<String>,
    /// The whole environment of the programs that the chat starts: the editor, and git.
    pub environment: Vec<(OsString, OsString)>,
    /// Where this project's past messages are kept. Its folder is created when needed.
    pub history_file: Option<PathBuf>,
    /// A message or slash command to send at once, as if typed.
    pub first_message: Option<String>,
    /// Reads the images that messages name.
    pub load_image: ImageLoader,
    /// Keeps keys off the screen, where output and files are shown that no layer has seen.
    pub redact: Redact,
}

/// What a terminal can do.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Look {
    /// Whether to use colour. Bold and dim are used either way.
    pub colour: bool,
    /// Whether marks may be more than ASCII.
    pub utf8: bool,
    /// Whether paths and URLs are made links.
    pub links: bool,
    /// Whether the terminal wraps what is on screen anew when its width changes.
    pub rewraps: bool,
}

impl Look {
    /// Judges the terminal by its environment variables, which `variable` looks up.
    pub fn detect(variable: impl Fn(&str) -> Option<String>) -> Self {
        let get = |name: &str| variable(name).filter(|value| !value.is_empty());
        let any = |names: &[&str]| names.iter().find_map(|name| get(name));
        let locale = any(&["LC_ALL", "LC_CTYPE", "LANG"]).unwrap_or_default().to_lowercase();
        let program = get("TERM_PROGRAM").unwrap_or_default();
        let known_for_links = ["iTerm.app", "WezTerm", "vscode", "ghostty"].contains(&&*program)
            || any(&["KITTY_WINDOW_ID", "VTE_VERSION", "WT_SESSION", "ALACRITTY_WINDOW_ID"])
                .is_some();
        let multiplexed = any(&["TMUX", "STY"]).is_some();
        let plain_xterm = get("XTERM_VERSION").is_some() && program.is_empty() && !multiplexed;
        Self {
            colour: get("NO_COLOR").is_none(),
            utf8: locale.contains("utf-8") || locale.contains("utf8"),
            links: known_for_links && !multiplexed,
            rewraps: !plain_xterm,
        }
    }
}

/// A request from outside that a chat end.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stop {
    /// SIGINT. While the user's editor has the terminal, this is a ctrl+c meant for it.
    Interrupt,
    /// Any other.
    End,
}

/// How a chat ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ended {
    /// The user quit, and the conversation is saved.
    Quit,
    /// The caller's `stop` came, or the terminal went away. The agent was asked to save and end.
    Stopped,
    /// The chat ended without word that the conversation is saved.
    Unsaved,
}
