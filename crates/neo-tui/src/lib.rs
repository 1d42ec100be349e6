//! Neo's terminal front end.

mod options;

pub use options::{Ended, ImageLoader, Look, Options};

/// Runs a chat on this process's terminal until the user quits or `stop` completes.
pub async fn chat(
    _client: neo_core::Client,
    _options: Options,
    _stop: impl Future<Output = ()>,
) -> std::io::Result<Ended> {
    Err(std::io::ErrorKind::Unsupported.into())
}
