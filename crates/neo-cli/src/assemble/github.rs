//! Reading from GitHub's public API, where `/neo:equip` finds skills.

use std::time::Duration;

use neo_core::BoxError;
use neo_llm::Http;

use crate::Environment;

const API: &str = "https://api.github.com";
const TIME_LIMIT: Duration = Duration::from_secs(30);
const MAX_BYTES: usize = 4 << 20;

pub(super) struct GitHub {
    http: Http,
    api: String,
}

impl GitHub {
    pub(super) fn new(http: Http, env: &Environment) -> Self {
        Self { http, api: env.text("GITHUB_API_URL").unwrap_or(API).trim_end_matches('/').into() }
    }

    /// The body at `path`, in the media type `accept`.
    pub(super) async fn get(&self, path: &str, accept: &str) -> Result<String, BoxError> {
        let url = format!("{}/{path}", self.api);
        let request = self.http.client(&url).await?.get(&url).header("accept", accept);
        let mut response = request.timeout(TIME_LIMIT).send().await?;
        if !response.status().is_success() {
            return Err(format!("GitHub answered {} for {path}.", response.status()).into());
        }
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await? {
            body.extend(chunk);
            if body.len() > MAX_BYTES {
                return Err(format!("GitHub's answer for {path} is over 4 MiB.").into());
            }
        }
        Ok(String::from_utf8(body)?)
    }
}
