//! A vendor together with the means to reach it.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use neo_core::{Credential, Credentials, Provider};
use reqwest::header::{HeaderMap, HeaderValue};
use reqwest::{Method, Response, Url};
use secrecy::ExposeSecret;

use crate::failure::{Cause, Failure};
use crate::provider::HttpProvider;
use crate::sse::{whole_body, within};
use crate::{Api, Http, Vendor};

const ANTHROPIC_VERSION: &str = "2023-06-01";
const FIRST_RETRY_DELAY: Duration = Duration::from_millis(500);

/// Gives a [`Provider`] for each model of one vendor, and tells which models there are.
#[derive(Clone)]
pub struct Endpoint {
    pub(crate) vendor: Arc<Vendor>,
    pub(crate) http: Http,
    pub(crate) credentials: Arc<dyn Credentials>,
    pub(crate) prompt_caching: bool,
    pub(crate) retry_delay: Duration,
}

/// A request that can be sent any number of times.
pub(crate) struct Outgoing {
    pub(crate) method: Method,
    pub(crate) url: Url,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Bytes,
}

impl Endpoint {
    /// An endpoint with prompt caching and no credential.
    pub fn new(vendor: Vendor, http: Http) -> Self {
        Self {
            vendor: Arc::new(vendor),
            http,
            credentials: Arc::new(Credential::key("")),
            prompt_caching: true,
            retry_delay: FIRST_RETRY_DELAY,
        }
    }

    /// Sets where the key or token comes from. An empty one is not sent.
    #[must_use]
    pub fn credentials(self, credentials: Arc<dyn Credentials>) -> Self {
        Self { credentials, ..self }
    }

    /// Sets whether requests ask for their prefix to be cached.
    #[must_use]
    pub fn prompt_caching(self, prompt_caching: bool) -> Self {
        Self { prompt_caching, ..self }
    }

    /// Sets the wait before the first retry, which each further one doubles.
    #[must_use]
    pub fn retry_delay(self, retry_delay: Duration) -> Self {
        Self { retry_delay, ..self }
    }

    /// The vendor.
    pub fn vendor(&self) -> &Vendor {
        &self.vendor
    }

    /// The model with this id, as the table knows it. Nothing is sent until the model is asked.
    pub fn provider(&self, model: &str) -> Arc<dyn Provider> {
        Arc::new(HttpProvider::new(self.clone(), self.vendor.model(model)))
    }

    /// Sends `request`, and once more if a rejected credential can be renewed. With the response
    /// comes the credential that was used, to be kept out of any later error.
    pub(crate) async fn send(&self, request: &Outgoing) -> Result<(Response, Credential), Failure> {
        let unavailable = |error| Failure::new(Cause::NoCredential, error);
        let mut credential = self.credentials.get().await.map_err(unavailable)?;
        let mut sent = self.send_as(request, &credential).await;
        if sent.as_ref().is_err_and(|failure| failure.cause == Cause::Rejected)
            && let Some(renewed) = self.credentials.renew(&credential).await.map_err(unavailable)?
        {
            credential = renewed;
            sent = self.send_as(request, &credential).await;
        }
        Ok((sent.map_err(|failure| failure.without(&credential))?, credential))
    }

    async fn send_as(&self, request: &Outgoing, who: &Credential) -> Result<Response, Failure> {
        let Outgoing { method, url, headers, body } = request;
        let client = self.http.client(url.as_str()).await;
        let client = client.map_err(|error| Failure::new(Cause::Other, error))?;
        let sending = client
            .request(method.clone(), url.clone())
            .headers(self.identity(who)?)
            .headers(headers.clone())
            .headers(self.vendor.headers.clone())
            .body(body.clone())
            .send();
        let response = within(self.vendor.idle_timeout, sending).await?;
        let (status, headers) = (response.status(), response.headers());
        let request_id = headers.get("request-id").or_else(|| headers.get("x-request-id"));
        let request_id = request_id.and_then(|id| id.to_str().ok());
        tracing::info!(
            provider = self.vendor.name,
            status = status.as_u16(),
            request_id,
            "response"
        );
        if status.is_success() {
            return Ok(response);
        }
        let headers = headers.clone();
        let body = whole_body(response, self.vendor.idle_timeout).await.unwrap_or_default();
        Err(Failure::response(status, &headers, &body))
    }

    fn identity(&self, credential: &Credential) -> Result<HeaderMap, Failure> {
        let mut headers = HeaderMap::new();
        let mut add = |name, value: &str| {
            let unfit = |_| Failure::new(Cause::Rejected, "the key holds a control character");
            let mut value = HeaderValue::from_str(value).map_err(unfit)?;
            value.set_sensitive(true);
            headers.insert(name, value);
            Ok(())
        };
        match (self.vendor.api, credential.secret.expose_secret().trim()) {
            (_, "") => {}
            (Api::Gemini, key) => add("x-goog-api-key", key)?,
            (_, key) => add("authorization", &format!("Bearer {key}"))?,
        }
        if let Some(account) = &credential.account {
            add("chatgpt-account-id", account)?;
        }
        if self.vendor.api == Api::Anthropic {
            add("anthropic-version", ANTHROPIC_VERSION)?;
        }
        Ok(headers)
    }
}
