//! `web_fetch`.

mod address;
mod html;
mod page;
#[cfg(test)]
mod tests;

use std::net::{SocketAddr, ToSocketAddrs};
use std::num::NonZeroUsize;
use std::pin::Pin;
use std::time::Duration;

use neo_core::{
    BoxError, Effect, Label, Plan, Preview, Tool, ToolContext, ToolResult, ToolStatus, async_trait,
    root_cause,
};
use neo_workspace::threads::try_blocking;
use neo_workspace::{Defaults, ReadError};
use reqwest::header::{ACCEPT, LOCATION};
use reqwest::{ClientBuilder, Response, redirect};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::time::{Instant, timeout};
use url::Url;

use page::Download;

const TIME_LIMIT: Duration = Duration::from_secs(30);
const MAX_REDIRECTS: usize = 10;
const WANTED_TYPES: &str = "text/markdown, text/html;q=0.9, text/*;q=0.8, */*;q=0.5";

type Building = Pin<Box<dyn Future<Output = Result<ClientBuilder, BoxError>> + Send>>;

/// The `web_fetch` tool.
pub struct WebFetch {
    builder: Box<dyn Fn(String) -> Building + Send + Sync>,
    resolver: fn(&str) -> Vec<SocketAddr>,
    description: String,
}

/// The arguments of `web_fetch`.
#[derive(Deserialize, JsonSchema)]
pub struct FetchInput {
    url: String,
    part: Option<usize>,
}

impl WebFetch {
    /// `builder` gives the start of a client for a URL, with the user's proxy and certificates.
    pub fn new<F>(
        defaults: &Defaults,
        builder: impl Fn(String) -> F + Send + Sync + 'static,
    ) -> Result<Self, ReadError>
    where
        F: Future<Output = Result<ClientBuilder, BoxError>> + Send + 'static,
    {
        let description = defaults.text("tools/web_fetch.md")?;
        let resolver = |name: &str| (name, 0).to_socket_addrs().into_iter().flatten().collect();
        Ok(Self { builder: Box::new(move |url| Box::pin(builder(url))), resolver, description })
    }

    /// Follows `url` to its page. Each new host on the way is judged before it is reached.
    async fn fetch(&self, mut url: Url, context: &ToolContext) -> Result<Download, ToolResult> {
        let mut time = TimeLeft(TIME_LIMIT);
        let mut permitted = context.call.plan.effects.clone();
        for _ in 0..=MAX_REDIRECTS {
            // Even a look-up tells a name's owner something, so it comes after the first verdict.
            let is_named_private = address::names_private_host(&url);
            permit(plan(&url, is_named_private), &mut permitted, context).await?;
            let addresses = time.spend(self.look_up(&url)).await?;
            if addresses.iter().any(|found| address::is_private(found.ip())) {
                permit(plan(&url, true), &mut permitted, context).await?;
            }
            let response = time.spend(self.get(&url, &addresses)).await?;
            let location = response.headers().get(LOCATION);
            let Some(location) = location.filter(|_| response.status().is_redirection()) else {
                return time.spend(Download::read(response)).await;
            };
            let next = url.join(&String::from_utf8_lossy(location.as_bytes()));
            url = next.ok().filter(is_on_the_web).ok_or_else(|| {
                ToolResult::failed(format!("{url} redirects to something that is no web address."))
            })?;
        }
        Err(ToolResult::failed(format!("Gave up after {MAX_REDIRECTS} redirects, at {url}.")))
    }

    /// The addresses of the URL's name. A name that has none here may still be known to a proxy.
    async fn look_up(&self, url: &Url) -> Result<Vec<SocketAddr>, BoxError> {
        let Some(name) = url.domain().map(String::from) else { return Ok(Vec::new()) };
        let resolver = self.resolver;
        try_blocking(move || Ok(resolver(&name))).await
    }

    /// Connects only to `addresses`, so that a second look-up cannot give others than were judged.
    async fn get(&self, url: &Url, addresses: &[SocketAddr]) -> Result<Response, BoxError> {
        let host = url.host_str().unwrap_or_default();
        let builder = (self.builder)(url.to_string()).await?;
        let client =
            builder.redirect(redirect::Policy::none()).resolve_to_addrs(host, addresses).build()?;
        let sent = client.get(url.clone()).header(ACCEPT, WANTED_TYPES).send().await;
        sent.map_err(|error| match url.domain() {
            Some(name) if addresses.is_empty() => format!("no host is called {name}").into(),
            _ => error.into(),
        })
    }
}

#[async_trait]
impl Tool for WebFetch {
    type Input = FetchInput;

    fn name(&self) -> &str {
        "web_fetch"
    }

    fn description(&self) -> &str {
        &self.description
    }

    fn plan(&self, input: &FetchInput) -> Result<Plan, BoxError> {
        let url = parse(&input.url)?;
        Ok(plan(&url, address::names_private_host(&url)))
    }

    async fn preview(&self, input: &FetchInput) -> Result<Option<Preview>, BoxError> {
        Ok(Some(Preview::Text(parse(&input.url)?.into())))
    }

    async fn run(&self, input: FetchInput, context: &ToolContext) -> Result<ToolResult, BoxError> {
        let asked = parse(&input.url)?;
        let part = input.part.and_then(NonZeroUsize::new).unwrap_or(NonZeroUsize::MIN);
        match context.link.unless_cancelled(self.fetch(asked.clone(), context)).await {
            Some(Ok(download)) => try_blocking(move || download.present(&asked, part)).await,
            Some(Err(result)) => Ok(result),
            None => Ok(ToolResult::new(ToolStatus::Cancelled, "Cancelled by the user.")),
        }
    }
}

fn parse(written: &str) -> Result<Url, String> {
    let url = Url::parse(written).ok().filter(is_on_the_web);
    url.ok_or_else(|| "`url` must be a whole address that starts with https:// or http://.".into())
}

fn is_on_the_web(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https")
}

fn plan(url: &Url, private: bool) -> Plan {
    let host = url.host_str().unwrap_or_default().into();
    let effects = vec![Effect::Connect { host, private }];
    Plan { label: Label::new("fetch", url.as_str()), effects }
}

/// Has `plan` judged, unless all that it does is `permitted` already.
async fn permit(
    plan: Plan,
    permitted: &mut Vec<Effect>,
    context: &ToolContext,
) -> Result<(), ToolResult> {
    if !plan.effects.iter().all(|effect| permitted.contains(effect)) {
        context.permit(plan.clone()).await?;
        permitted.extend(plan.effects);
    }
    Ok(())
}

/// What remains of a call's time. Waiting for the user spends none of it.
struct TimeLeft(Duration);

impl TimeLeft {
    async fn spend<T>(
        &mut self,
        work: impl Future<Output = Result<T, BoxError>>,
    ) -> Result<T, ToolResult> {
        let started = Instant::now();
        let too_slow = |_| Err(format!("it took more than {}s", TIME_LIMIT.as_secs()).into());
        let done = timeout(self.0, work).await.unwrap_or_else(too_slow);
        self.0 = self.0.saturating_sub(started.elapsed());
        done.map_err(|error| {
            ToolResult::failed(format!("Cannot fetch the page: {}.", root_cause(&*error)))
        })
    }
}
