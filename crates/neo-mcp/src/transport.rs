//! Both transports as one type, so that the SDK's large generic client is compiled once.

use std::collections::HashMap;
use std::error::Error;
use std::io;
use std::sync::Arc;

use futures_util::{FutureExt, TryFutureExt};
use neo_core::root_cause;
use reqwest::header::{HeaderName, HeaderValue};
use reqwest::redirect::Policy;
use reqwest::{Client, ClientBuilder, Url};
use rmcp::RoleClient;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::common::client_side_sse::ExponentialBackoff;
use rmcp::transport::streamable_http_client::{
    StreamableHttpClientTransportConfig, StreamableHttpError,
};
use rmcp::transport::{StreamableHttpClientTransport, Transport};
use tokio::io::{AsyncRead, AsyncWrite};

pub(crate) const CLOSED: &str = "it closed the connection";
const TOO_MANY_REQUESTS: u16 = 429;
const MAX_REDIRECTS: usize = 5;
/// Left to itself, the SDK tries for ever to resume the stream of a server that has died.
const MAX_RESUMES: usize = 2;

type Reader = Box<dyn AsyncRead + Send + Unpin>;
type Writer = Box<dyn AsyncWrite + Send + Unpin>;

pub(crate) enum Wire {
    Pipes(Box<AsyncRwTransport<RoleClient, Reader, Writer>>),
    Http(Box<StreamableHttpClientTransport<Client>>),
}

impl Wire {
    pub(crate) fn pipes(reader: Reader, writer: Writer) -> Self {
        Self::Pipes(Box::new(AsyncRwTransport::new(reader, writer)))
    }

    pub(crate) fn http(
        builder: ClientBuilder,
        url: &Url,
        headers: HashMap<HeaderName, HeaderValue>,
    ) -> Result<Self, String> {
        // Many servers redirect `/mcp` to `/mcp/`. The headers must never follow to another.
        let origin = url.origin();
        let redirects = Policy::custom(move |next| {
            if next.url().origin() == origin && next.previous().len() <= MAX_REDIRECTS {
                next.follow()
            } else {
                next.error("it redirects elsewhere; give the final address as its `url`")
            }
        });
        let client = builder.redirect(redirects).build().map_err(|error| root_cause(&error))?;
        let mut resumes = ExponentialBackoff::default();
        resumes.max_times = Some(MAX_RESUMES);
        let mut config =
            StreamableHttpClientTransportConfig::with_uri(url.as_str()).custom_headers(headers);
        config.retry_config = Arc::new(resumes);
        Ok(Self::Http(Box::new(StreamableHttpClientTransport::with_client(client, config))))
    }
}

impl Transport<RoleClient> for Wire {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        match self {
            Self::Pipes(pipes) => pipes.send(message).map_err(|_| io::Error::other(CLOSED)).boxed(),
            Self::Http(http) => http.send(message).map_err(explain).boxed(),
        }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        match self {
            Self::Pipes(pipes) => pipes.receive().await,
            Self::Http(http) => http.receive().await,
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        match self {
            Self::Pipes(pipes) => pipes.close().await,
            Self::Http(http) => http.close().await.map_err(explain),
        }
    }
}

/// Whether a failure to send says nothing against the connection.
pub(crate) fn is_passing(error: &(dyn Error + 'static)) -> bool {
    error.downcast_ref().map(io::Error::kind) == Some(io::ErrorKind::ResourceBusy)
}

fn explain(error: StreamableHttpError<reqwest::Error>) -> io::Error {
    io::Error::other(match error {
        StreamableHttpError::HttpStatus(status) if status.status == TOO_MANY_REQUESTS => {
            return io::Error::new(io::ErrorKind::ResourceBusy, "it is getting too many requests");
        }
        // The address may hold a token.
        StreamableHttpError::Client(error) => root_cause(&error.without_url()),
        StreamableHttpError::AuthRequired(_) | StreamableHttpError::InsufficientScope(_) => {
            "it refused access; give it a token under `headers`".into()
        }
        StreamableHttpError::UnexpectedServerResponse(answer) => format!("it answered {answer}"),
        StreamableHttpError::UnexpectedContentType(_) => {
            "its answer is not MCP; check its `url`".into()
        }
        error => error.to_string(),
    })
}
