//! The one path from a request to a stream of events, whatever the wire format.

use std::sync::Arc;
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use futures_util::stream::{self, Stream, StreamExt};
use neo_core::{
    Credential, HostedTool, Model, Origin, Provider, ReplyStream, Request, Retry, StreamEvent,
    async_trait,
};
use parking_lot::Mutex;
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::{Method, Response, Version};
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

use crate::endpoint::Outgoing;
use crate::failure::{Cause, Failure};
use crate::sse::Events;
use crate::symptoms::{Symptom, Watch};
use crate::wire::{Ask, Decoded};
use crate::{Dialect, Endpoint, ModelInfo, history};

/// No wait is longer. A server that asked for more is tried again, and says how much is left.
const MAX_DELAY: Duration = Duration::from_secs(30);
const MAX_CACHE_KEY_BYTES: usize = 64;
/// How long a connection is kept for the bytes that follow a reply's last event.
const DRAIN_LIMIT: Duration = Duration::from_secs(2);
/// How long the next request waits for that connection before it opens another.
const REUSE_WAIT: Duration = Duration::from_millis(10);
const WARM_UP_LIMIT: Duration = Duration::from_secs(10);

/// One model behind an [`Endpoint`].
#[derive(Clone)]
pub(crate) struct HttpProvider(Arc<Shared>);

struct Shared {
    endpoint: Endpoint,
    info: ModelInfo,
    model: Model,
    memory: Mutex<Memory>,
}

/// What one request leaves for the next.
#[derive(Default)]
struct Memory {
    draining: Option<JoinHandle<()>>,
    warned_of: Vec<Symptom>,
}

impl HttpProvider {
    pub(crate) fn new(endpoint: Endpoint, info: ModelInfo) -> Self {
        let origin = Origin { provider: endpoint.vendor.name.clone(), model: info.id.clone() };
        let model = Model { origin, context_window: info.context_window };
        Self(Arc::new(Shared { endpoint, info, model, memory: Mutex::default() }))
    }
}

#[async_trait]
impl Provider for HttpProvider {
    fn model(&self) -> &Model {
        &self.0.model
    }

    fn stream(&self, request: Request<'_>) -> ReplyStream {
        let shared = self.0.clone();
        let vendor = shared.endpoint.vendor.clone();
        let (outgoing, watch) = match shared.encode(&request) {
            Ok(encoded) => encoded,
            Err(failure) => return stream::iter([Err(failure.into_error(&vendor))]).boxed(),
        };
        let backoff = ExponentialBuilder::new()
            .with_min_delay(shared.endpoint.retry_delay)
            .with_max_delay(MAX_DELAY)
            .with_max_times(vendor.retries as usize)
            .with_jitter();
        let events = async_stream::stream! {
            let mut retries = (1..).zip(backoff.build());
            loop {
                let mut attempt = std::pin::pin!(shared.attempt(&outgoing, watch.clone()));
                let failure = loop {
                    match attempt.next().await {
                        Some(Ok(event)) => yield Ok(event),
                        Some(Err(failure)) => break failure,
                        None => return,
                    }
                };
                let Failure { cause, status, .. } = failure;
                tracing::warn!(provider = vendor.name, ?cause, status, "attempt failed");
                let retry = retries.next().filter(|_| failure.is_worth_retrying());
                let Some((attempt, backoff)) = retry else {
                    yield Err(failure.into_error(&vendor));
                    return;
                };
                let asked_for = failure.wait.filter(|wait| !wait.is_zero());
                let delay = asked_for.unwrap_or(backoff).min(MAX_DELAY);
                yield Ok(StreamEvent::Retry(Retry {
                    reason: failure.reason(),
                    attempt,
                    max_attempts: vendor.retries,
                    delay_ms: delay.as_millis() as u64,
                }));
                sleep(delay).await;
            }
        };
        events.boxed()
    }

    async fn warm_up(&self) {
        let Endpoint { vendor, http, credentials, .. } = &self.0.endpoint;
        let connect = async {
            // Any answer leaves a connection in the pool, so this needs no key.
            let url = vendor.base_url.as_str();
            http.client(url).await.ok()?.head(url).send().await.ok()
        };
        let both = futures_util::future::join(connect, credentials.get());
        // Whatever fails here fails again on the first request, which reports it.
        timeout(WARM_UP_LIMIT, both).await.ok();
        let_connection_return().await;
    }
}

/// A connection goes back to the pool in a task of its own. A request that is sent before that
/// task has run opens a second one.
async fn let_connection_return() {
    tokio::task::yield_now().await;
}

impl Shared {
    fn encode(&self, request: &Request<'_>) -> Result<(Outgoing, Option<Watch>), Failure> {
        let Self { endpoint: Endpoint { vendor, prompt_caching, .. }, info, model, .. } = self;
        let turns = history::adapt(request.messages, &model.origin, info.images != Some(false));
        let cache_key = request.cache_key.filter(|_| *prompt_caching);
        let cache_key = cache_key.map(|key| &key[..key.floor_char_boundary(MAX_CACHE_KEY_BYTES)]);
        let ask = Ask {
            dialect: vendor.dialect,
            model: info,
            system: request.system,
            tools: request.tools,
            web_search: vendor.web_search && request.hosted_tools.contains(&HostedTool::WebSearch),
            turns: &turns,
            thinking: info.thinking(request.effort),
            cache_key,
        };
        let body = vendor.api.body(&ask).map_err(|error| Failure::new(Cause::Other, error))?;
        let mut headers = HeaderMap::new();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        headers.insert(ACCEPT, HeaderValue::from_static("text/event-stream"));
        if vendor.dialect == Dialect::Codex
            && let Some(Ok(key)) = cache_key.map(HeaderValue::from_str)
        {
            headers.insert("session-id", key.clone());
            headers.insert("x-client-request-id", key);
        }
        let url = vendor.api.url(vendor, &info.id);
        let may_be_self_hosted = vendor.local || vendor.row(&info.id).is_none();
        let watch = may_be_self_hosted.then(|| Watch::new(request, &turns));
        Ok((Outgoing { method: Method::POST, url, headers, body: body.into() }, watch))
    }

    /// One try at a reply. It ends after [`StreamEvent::Stop`] or a failure.
    fn attempt(
        &self,
        request: &Outgoing,
        mut watch: Option<Watch>,
    ) -> impl Stream<Item = Result<StreamEvent, Failure>> {
        async_stream::try_stream! {
            let vendor = &self.endpoint.vendor;
            let (response, credential) = self.send(request).await?;
            let version = response.version();
            let mut events = Events::new(response, vendor.idle_timeout);
            let mut decoder = vendor.api.decoder();
            let mut decoded = Decoded::default();
            let stop = loop {
                let stop = match events.next().await {
                    Ok(Some(event)) => decoder.event(event, &mut decoded),
                    Ok(None) => decoder.end(&mut decoded).map(Some),
                    Err(failure) => Err(failure),
                };
                for event in decoded.events.drain(..) {
                    watch.iter_mut().for_each(|watch| watch.see(&event));
                    yield self.priced(event);
                }
                if let Some(stop) = stop.map_err(|failure| failure.without(&credential))? {
                    break stop;
                }
            };
            self.drain_in_background(events, version);
            for warning in self.new_warnings(watch) {
                yield StreamEvent::Warning(warning);
            }
            yield StreamEvent::Stop(stop);
        }
    }

    async fn send(&self, request: &Outgoing) -> Result<(Response, Credential), Failure> {
        let draining = self.memory.lock().draining.take();
        if let Some(draining) = draining {
            timeout(REUSE_WAIT, draining).await.ok();
        }
        let Origin { provider, model } = &self.model.origin;
        tracing::info!(provider, model, bytes = request.body.len(), "request");
        self.endpoint.send(request).await
    }

    /// Gives usage its cost, unless the server has.
    fn priced(&self, mut event: StreamEvent) -> StreamEvent {
        if let StreamEvent::Usage { usage, cost_usd: cost @ None } = &mut event {
            *cost = self.info.price.map(|price| price.cost(*usage));
        }
        event
    }

    fn drain_in_background(&self, events: Events, version: Version) {
        let draining = tokio::spawn(async move {
            timeout(DRAIN_LIMIT, events.drain()).await.ok();
            let_connection_return().await;
        });
        // From HTTP/2 on, the next request can share the connection meanwhile.
        self.memory.lock().draining = (version < Version::HTTP_2).then_some(draining);
    }

    fn new_warnings(&self, watch: Option<Watch>) -> Vec<String> {
        let mut findings =
            watch.map(|seen| seen.findings(&self.endpoint.vendor)).unwrap_or_default();
        let warned_of = &mut self.memory.lock().warned_of;
        findings.retain(|(symptom, _)| !warned_of.contains(symptom));
        warned_of.extend(findings.iter().map(|(symptom, _)| symptom));
        findings.into_iter().map(|(_, warning)| warning).collect()
    }
}
