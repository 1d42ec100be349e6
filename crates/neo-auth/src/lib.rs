//! Where Neo keeps credentials, and how it logs in.
//!
//! A [`Vault`] finds a provider's credential in the environment's values, the system keyring or
//! `auth.json`. That file also records which keys are in the keyring, so the keyring, which can be
//! slow or put up a prompt, is asked only for a key that is there and is about to be used.

mod file;
mod keyring;
mod login;
mod subscription;
mod tokens;
mod vault;

use std::io;
use std::path::PathBuf;

use neo_core::BoxError;

pub use self::keyring::Keyring;
#[cfg(feature = "keyring")]
pub use self::keyring::SystemKeyring;
pub use self::login::DeviceLogin;
pub use self::vault::{Found, Source, Vault};

/// The provider that a ChatGPT subscription is stored under.
pub const SUBSCRIPTION: &str = "openai-codex";

/// Why a credential could not be had or kept. No message holds a secret.
#[derive(Debug, thiserror::Error)]
pub enum AuthError {
    /// The file of credentials cannot be read.
    #[error(transparent)]
    Read(#[from] neo_workspace::ReadError),
    /// The file of credentials is not a JSON object.
    #[error("{} is damaged at line {line}; fix it, or remove it and log in again", path.display())]
    Damaged {
        /// The file.
        path: PathBuf,
        /// Where the damage is.
        line: usize,
    },
    /// The file of credentials cannot be changed.
    #[error("cannot write {}: {cause}", path.display())]
    Write {
        /// The file.
        path: PathBuf,
        /// Why not.
        cause: io::Error,
    },
    /// What was offered as a key cannot be one.
    #[error("an API key is a single word of visible ASCII characters; copy it again")]
    MalformedKey,
    /// The keyring does not give up, or let go of, a key that was put there.
    #[error("cannot use the keyring ({cause}); unlock it, or run `neo login {provider}`")]
    Keyring {
        /// Whose key.
        provider: String,
        /// What the keyring said.
        cause: BoxError,
    },
    /// There is no login, or it has ended for good.
    #[error("the ChatGPT login is missing or has expired; run `neo login`")]
    LoggedOut,
    /// The account does not allow this way of logging in.
    #[error("login by device code is not enabled; allow it in ChatGPT's security settings")]
    DeviceLoginOff,
    /// The user did not enter the code in time.
    #[error("the code expired before it was entered; run `neo login` for a new one")]
    CodeExpired,
    /// The login service was not reached, or did not answer as it should.
    #[error("the ChatGPT login service failed ({0}); try again")]
    Service(String),
}
