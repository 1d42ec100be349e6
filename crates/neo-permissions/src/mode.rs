//! How much runs without asking.

use std::fmt;
use std::str::FromStr;

/// How much runs without asking. Modes are ordered from the strictest to the loosest.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mode {
    /// Nothing is changed or run.
    Readonly,
    /// Edits and commands ask.
    #[default]
    Ask,
    /// Edits run, and commands run in the sandbox.
    Auto,
    /// Everything runs, unconfined.
    Trusted,
}

/// A word that names no [`Mode`].
#[derive(Debug, thiserror::Error)]
#[error("`{0}` is not a mode; use readonly, ask, auto or trusted")]
pub struct UnknownMode(String);

impl Mode {
    /// Every mode, in order.
    pub const ALL: [Self; 4] = [Self::Readonly, Self::Ask, Self::Auto, Self::Trusted];

    /// Its name in config files and on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Readonly => "readonly",
            Self::Ask => "ask",
            Self::Auto => "auto",
            Self::Trusted => "trusted",
        }
    }

    pub(crate) fn summary(self) -> &'static str {
        match self {
            Self::Readonly => "reads and searches only",
            Self::Ask => "edits and commands ask first",
            Self::Auto => "edits run, and commands run in the sandbox",
            Self::Trusted => "everything runs, with no sandbox",
        }
    }
}

impl FromStr for Mode {
    type Err = UnknownMode;

    fn from_str(text: &str) -> Result<Self, UnknownMode> {
        let name = text.trim().to_ascii_lowercase().replace(['-', '_'], "");
        let mode = Self::ALL.into_iter().find(|mode| mode.name() == name);
        mode.ok_or_else(|| UnknownMode(text.into()))
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(self.name())
    }
}

crate::serde_as_text!(Mode, "readonly, ask, auto or trusted");
