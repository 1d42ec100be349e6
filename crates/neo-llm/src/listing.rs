//! Asking a vendor which models it has.

use std::sync::Arc;
use std::time::Duration;

use neo_core::{Provider, ProviderError};
use reqwest::{Method, Url};
use serde_json::Value;

use crate::endpoint::Outgoing;
use crate::failure::{Cause, Failure};
use crate::provider::HttpProvider;
use crate::sse::whole_body;
use crate::{Api, Dialect, Endpoint, ModelInfo, Price};

/// Someone is waiting for each of these answers, and can do without it.
const TIME_LIMIT: Duration = Duration::from_secs(5);
const MAX_PAGES: usize = 20;
/// The subscription backend lists only the models that this version of its own client knows.
const CODEX_CLIENT_VERSION: &str = "0.177.4";

impl Endpoint {
    /// The models on offer: those of the table, or the vendor's own list where that changes daily
    /// or depends on what the user installed.
    pub async fn models(&self) -> Result<Vec<ModelInfo>, ProviderError> {
        if !self.has_own_list() {
            return Ok(self.vendor.models.clone());
        }
        self.in_time(self.list()).await
    }

    /// Checks that the vendor answers and accepts the credential, at no cost. A credential that
    /// is refused gives an error of the kind [`Credential`](neo_core::ProviderErrorKind).
    pub async fn check(&self) -> Result<(), ProviderError> {
        let url = match self.vendor.dialect {
            // Its list of models is open to all.
            Dialect::OpenRouter => self.vendor.url("key"),
            _ => self.list_url(),
        };
        self.in_time(self.get(url)).await.map(drop)
    }

    /// The named model, else the vendor's default, else the first that it lists. The vendor is
    /// asked only for what the table cannot tell, such as the window of a local model.
    pub async fn discover(&self, model: Option<&str>) -> Result<Arc<dyn Provider>, ProviderError> {
        let info = match model.or(self.vendor.default_model.as_deref()) {
            Some(id) if !self.has_own_list() || self.vendor.model(id).context_window.is_some() => {
                self.vendor.model(id)
            }
            Some(id) => {
                let mut listed = self.models().await.into_iter().flatten();
                listed.find(|info| info.id == id).unwrap_or_else(|| self.vendor.model(id))
            }
            None => self.models().await?.into_iter().next().ok_or_else(|| {
                let detail = "the server lists no models; load one, or name one with --model";
                Failure::new(Cause::Other, detail).into_error(&self.vendor)
            })?,
        };
        Ok(Arc::new(HttpProvider::new(self.clone(), info)))
    }

    fn has_own_list(&self) -> bool {
        let vendor = &self.vendor;
        vendor.local || vendor.models.is_empty() || vendor.dialect == Dialect::OpenRouter
    }

    async fn in_time<T>(
        &self,
        work: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, ProviderError> {
        let late = |_| Err(Failure::new(Cause::Passing, format!("no answer in {TIME_LIMIT:?}")));
        let done = tokio::time::timeout(TIME_LIMIT, work).await.unwrap_or_else(late);
        done.map_err(|failure| failure.into_error(&self.vendor))
    }

    async fn get(&self, url: Url) -> Result<Value, Failure> {
        let request =
            Outgoing { method: Method::GET, url, headers: Default::default(), body: "".into() };
        let body = whole_body(self.send(&request).await?.0, None).await?;
        serde_json::from_slice(&body)
            .map_err(|_| Failure::new(Cause::NotFound, "the answer is not JSON"))
    }

    fn list_url(&self) -> Url {
        let (path, query) = match (self.vendor.api, self.vendor.dialect) {
            (Api::Anthropic, _) => ("v1/models", Some(("limit", "1000"))),
            (Api::Gemini, _) => ("v1beta/models", Some(("pageSize", "1000"))),
            (_, Dialect::Codex) => ("models", Some(("client_version", CODEX_CLIENT_VERSION))),
            _ => ("models", None),
        };
        let mut url = self.vendor.url(path);
        if let Some((name, value)) = query {
            url.query_pairs_mut().append_pair(name, value);
        }
        url
    }

    async fn list(&self) -> Result<Vec<ModelInfo>, Failure> {
        let mut models = Vec::new();
        let mut url = self.list_url();
        for _ in 0..MAX_PAGES {
            let page = self.get(url).await?;
            let entries = page.get("data").or(page.get("models"));
            let entries = entries.ok_or(Failure::new(Cause::NotFound, "the answer is no list"))?;
            for listed in entries.as_array().into_iter().flatten().filter_map(read_entry) {
                // What the user wrote in the table wins over what the server claims.
                let row = self.vendor.row(&listed.id).cloned().unwrap_or_default();
                let row = ModelInfo { id: listed.id.clone(), ..row };
                models.push(row.or(&listed).or(&self.vendor.model_defaults));
            }
            let last_id = page["last_id"].as_str().filter(|_| page["has_more"] == true);
            let (name, cursor) = match self.vendor.api {
                Api::Anthropic => ("after_id", last_id),
                Api::Gemini => ("pageToken", page["nextPageToken"].as_str()),
                Api::Responses | Api::Chat => ("after", last_id),
            };
            let Some(cursor) = cursor.filter(|cursor| !cursor.is_empty()) else { break };
            url = self.list_url();
            url.query_pairs_mut().append_pair(name, cursor);
        }
        Ok(models)
    }
}

/// One entry of any vendor's list, unless it is a model that cannot work as an agent.
fn read_entry(entry: &Value) -> Option<ModelInfo> {
    let id = entry["id"].as_str().or(entry["slug"].as_str());
    let id = id.or_else(|| Some(entry["name"].as_str()?.trim_start_matches("models/")))?;
    let has = |list: &Value, item: &str| Some(list.as_array()?.iter().any(|listed| listed == item));
    let unfit = has(&entry["supported_parameters"], "tools") == Some(false)
        || has(&entry["supportedGenerationMethods"], "generateContent") == Some(false)
        || id.contains("embed")
        || id.contains(char::is_control);
    let windows = [
        "/context_length",
        "/context_window",
        "/max_input_tokens",
        "/inputTokenLimit",
        "/max_model_len",
        "/meta/n_ctx",
    ];
    let window = windows.iter().find_map(|pointer| entry.pointer(pointer)?.as_u64());
    (!unfit).then(|| ModelInfo {
        id: id.into(),
        context_window: window.filter(|tokens| *tokens > 0),
        images: has(&entry["architecture"]["input_modalities"], "image"),
        price: read_price(&entry["pricing"]),
        ..ModelInfo::default()
    })
}

/// Prices come as text, for a single token, and are negative where they vary.
fn read_price(pricing: &Value) -> Option<Price> {
    let per_million = |key: &str| {
        let price: f64 = format!("{}e6", pricing[key].as_str()?).parse().ok()?;
        (price >= 0.0).then_some(price)
    };
    Some(Price {
        input: per_million("prompt")?,
        output: per_million("completion")?,
        cache_read: per_million("input_cache_read"),
        cache_write: per_million("input_cache_write"),
        surcharge: None,
    })
}
