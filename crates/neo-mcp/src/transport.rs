//! Both transports as one type, so that the SDK's large generic client is compiled once.

use std::collections::HashMap;
use std::error::Error;
use std::io;

use futures_util::{FutureExt, TryFutureExt};
use reqwest::header::{HeaderName, HeaderValue};
use reqwest::redirect::Policy;
use reqwest::{Client, ClientBuilder, Url};
use rmcp::RoleClient;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::streamable_http_client::{
    StreamableHttpClientTransportConfig, StreamableHttpError,
};
use rmcp::transport::{StreamableHttpClientTransport, Transport};
use tokio::io::{AsyncRead, AsyncWrite};

const MAX_REDIRECTS: usize = 5;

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
        let config =
            StreamableHttpClientTransportConfig::with_uri(url.as_str()).custom_headers(headers);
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
            Self::Pipes(pipes) => pipes.send(message).boxed(),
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

fn explain(error: StreamableHttpError<reqwest::Error>) -> io::Error {
    io::Error::other(match error {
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

fn root_cause(error: &(dyn Error + 'static)) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}
