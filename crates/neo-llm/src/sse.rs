//! Reading a response's body: as server-sent events, or whole.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::stream::{BoxStream, StreamExt, TryStreamExt};
use parking_lot::Mutex;
use reqwest::Response;
use serde_json::Value;
use sse_stream::SseByteStream;

use crate::failure::{Cause, Failure};

/// Far above any real event or list of models.
const MAX_BYTES: usize = 32 * 1024 * 1024;

/// Waits for `work`, unless the server stays silent for longer than `limit`.
pub(crate) async fn within<T>(
    limit: Option<Duration>,
    work: impl Future<Output = reqwest::Result<T>>,
) -> Result<T, Failure> {
    let Some(limit) = limit else { return work.await.map_err(Failure::transport) };
    match tokio::time::timeout(limit, work).await {
        Ok(done) => done.map_err(Failure::transport),
        Err(_) => Err(Failure::new(Cause::Passing, format!("nothing came for {limit:?}"))),
    }
}

pub(crate) async fn whole_body(
    mut response: Response,
    idle: Option<Duration>,
) -> Result<Vec<u8>, Failure> {
    let mut body = Vec::new();
    while let Some(chunk) = within(idle, response.chunk()).await? {
        append(&mut body, &chunk)?;
    }
    Ok(body)
}

fn append(buffer: &mut Vec<u8>, chunk: &[u8]) -> Result<(), Failure> {
    if buffer.len() + chunk.len() > MAX_BYTES {
        return Err(Failure::new(Cause::Other, "the server sent over 32 MiB in one piece"));
    }
    buffer.extend_from_slice(chunk);
    Ok(())
}

/// The end of the body so far, from the chunk that completed the last event. The parser skips
/// whatever is not an event, and that may be an error in plain JSON.
#[derive(Default)]
struct Tail {
    bytes: Vec<u8>,
    last_chunk: usize,
}

/// The JSON objects in a stream of server-sent events.
pub(crate) struct Events {
    parser: SseByteStream<BoxStream<'static, Result<Bytes, Failure>>>,
    tail: Arc<Mutex<Tail>>,
    has_begun: bool,
}

impl Events {
    pub(crate) fn new(mut response: Response, idle: Option<Duration>) -> Self {
        let tail = Arc::<Mutex<Tail>>::default();
        let shared = tail.clone();
        let chunks = async_stream::try_stream! {
            while let Some(chunk) = within(idle, response.chunk()).await? {
                shared.lock().last_chunk = chunk.len();
                let kept = append(&mut shared.lock().bytes, &chunk);
                yield kept.map(|()| chunk)?;
            }
            // Some servers leave out the blank line that ends their last event.
            yield Bytes::from_static(b"\n\n");
        };
        Self { parser: SseByteStream::new(chunks.boxed()), tail, has_begun: false }
    }

    /// The next object, or `None` at the end of the stream. An event that reports an error fails.
    pub(crate) async fn next(&mut self) -> Result<Option<Value>, Failure> {
        while let Some(event) = self.parser.try_next().await.map_err(unwrap_failure)? {
            self.has_begun = true;
            let mut tail = self.tail.lock();
            let parsed = tail.bytes.len() - tail.last_chunk;
            tail.bytes.drain(..parsed);
            match event.data.as_deref().map(str::trim) {
                Some("[DONE]") => return Ok(None),
                Some(data) if data.starts_with('{') => {
                    let event = serde_json::from_str(data).map_err(garbled)?;
                    return Failure::in_event(&event).map_or(Ok(Some(event)), Err);
                }
                _ => {}
            }
        }
        self.stray_failure().map_or(Ok(None), Err)
    }

    fn stray_failure(&self) -> Option<Failure> {
        let text = String::from_utf8_lossy(&self.tail.lock().bytes).replace("\r\n", "\n");
        let last = text.trim().rsplit("\n\n").next()?;
        let reported = serde_json::from_str(last).ok().as_ref().and_then(Failure::in_event);
        let is_document = !self.has_begun && text.trim_start().starts_with(['<', '{']);
        let no_stream = || Failure::new(Cause::NotFound, "the answer is not an event stream");
        reported.or_else(|| is_document.then(no_stream))
    }

    /// Reads what is left, so that the connection can serve another request.
    pub(crate) async fn drain(mut self) {
        while let Some(Ok(_)) = self.parser.next().await {}
    }
}

fn unwrap_failure(error: sse_stream::Error) -> Failure {
    match error {
        sse_stream::Error::Body(error) => error.downcast().map_or_else(garbled, |own| *own),
        error => garbled(error),
    }
}

fn garbled(error: impl std::fmt::Display) -> Failure {
    Failure::new(Cause::Passing, format!("the reply was garbled: {error}"))
}
