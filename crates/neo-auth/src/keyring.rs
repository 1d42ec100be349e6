//! The operating system's store of secrets.

use neo_core::BoxError;

/// A store of secrets by account name. Its calls may block, or wait for the user.
pub trait Keyring: Send + Sync {
    /// The secret of `account`.
    fn get(&self, account: &str) -> Result<String, BoxError>;

    /// Sets the secret of `account`.
    fn set(&self, account: &str, secret: &str) -> Result<(), BoxError>;

    /// Forgets `account`, if it is there.
    fn remove(&self, account: &str) -> Result<(), BoxError>;
}

/// The Keychain on macOS, and the Secret Service on Linux.
#[cfg(feature = "keyring")]
pub struct SystemKeyring;

#[cfg(feature = "keyring")]
impl Keyring for SystemKeyring {
    fn get(&self, account: &str) -> Result<String, BoxError> {
        Ok(entry(account)?.get_password()?)
    }

    fn set(&self, account: &str, secret: &str) -> Result<(), BoxError> {
        Ok(entry(account)?.set_password(secret)?)
    }

    fn remove(&self, account: &str) -> Result<(), BoxError> {
        match entry(account)?.delete_credential() {
            Err(keyring::Error::NoEntry) => Ok(()),
            removed => Ok(removed?),
        }
    }
}

#[cfg(feature = "keyring")]
fn entry(account: &str) -> keyring::Result<keyring::Entry> {
    keyring::Entry::new("neo", account)
}

/// Stands in where there is no keyring.
pub(crate) struct NoKeyring;

impl NoKeyring {
    fn refuse<T>() -> Result<T, BoxError> {
        Err("it is switched off".into())
    }
}

impl Keyring for NoKeyring {
    fn get(&self, _account: &str) -> Result<String, BoxError> {
        Self::refuse()
    }

    fn set(&self, _account: &str, _secret: &str) -> Result<(), BoxError> {
        Self::refuse()
    }

    fn remove(&self, _account: &str) -> Result<(), BoxError> {
        Self::refuse()
    }
}
