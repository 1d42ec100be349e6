//! The protocol: the handshake, the list of tools, and calls.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use neo_core::text::one_line;
use parking_lot::Mutex;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ClientCapabilities, ClientRequest,
    ClientResult, CustomResult, ErrorCode, Implementation, InitializeRequestParams,
    ListToolsRequest, PaginatedRequestParams, ProtocolVersion, ServerNotification, ServerRequest,
    ServerResult,
};
use rmcp::service::{
    ClientInitializeError, ClientLifecycleMode, NotificationContext, RequestContext,
    RunningService, serve_client_with_lifecycle,
};
use rmcp::{ErrorData, Peer, RoleClient, Service, ServiceError};
use serde_json::{Map, Value, json};

use crate::catalogue::RemoteTool;
use crate::transport::{CLOSED, Wire, is_passing};

const MAX_PAGES: usize = 1_000;
const MAX_TOOLS: usize = 10_000;
const MAX_LIST_MIB: usize = 16;
const MAX_REASON_CHARS: usize = 1_000;

/// The SDK's task for one connection. Dropping it closes the transport.
pub(crate) type Session = RunningService<RoleClient, Handler>;

/// The two ways to open a connection.
#[derive(Clone, Copy)]
pub(crate) enum Handshake {
    /// Up to protocol 2025-11-25.
    Initialize,
    /// From 2026-07-28 on.
    Discover,
}

pub(crate) enum HandshakeError {
    /// The server is there, and may want the other handshake.
    Refused(String),
    Failed(String),
}

pub(crate) enum CallError {
    /// The server answered with an error.
    Refused(String),
    /// Nobody knows what the server did.
    Unknown(String),
    /// Nobody knows that, and the connection is no use any more.
    Broken(String),
}

pub(crate) struct Connection {
    peer: Peer<RoleClient>,
    tools: Mutex<Arc<[RemoteTool]>>,
    tools_changed: Arc<AtomicBool>,
}

impl Connection {
    pub(crate) async fn open(
        wire: Wire,
        handshake: Handshake,
    ) -> Result<(Self, Session), HandshakeError> {
        let lifecycle = match handshake {
            Handshake::Initialize => ClientLifecycleMode::Initialize,
            Handshake::Discover => {
                ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::LATEST] }
            }
        };
        let tools_changed = Arc::<AtomicBool>::default();
        let handler = Handler { tools_changed: tools_changed.clone() };
        let session = serve_client_with_lifecycle(handler, wire, lifecycle).await?;
        Ok((Self { peer: session.peer().clone(), tools: Mutex::default(), tools_changed }, session))
    }

    /// What the server says of how to use it.
    pub(crate) fn instructions(&self) -> Option<String> {
        self.peer.peer_info()?.instructions.clone().filter(|text| !text.trim().is_empty())
    }

    /// The tools as last listed.
    pub(crate) fn tools(&self) -> Arc<[RemoteTool]> {
        self.tools.lock().clone()
    }

    /// Whether the server has announced a change since it was last asked.
    pub(crate) fn take_change(&self) -> bool {
        self.tools_changed.swap(false, Relaxed)
    }

    pub(crate) async fn list_tools(&self) -> Result<(), String> {
        let (mut tools, mut bytes, mut cursor) = (Vec::new(), 0, None);
        for _ in 0..MAX_PAGES {
            let page = self.read_page(cursor).await?;
            let listed = page["tools"].as_array().ok_or("its list of tools is malformed")?;
            tools.extend(listed.iter().filter_map(RemoteTool::from_entry));
            bytes += page.to_string().len();
            if bytes > MAX_LIST_MIB << 20 {
                return Err(format!("its list of tools is larger than {MAX_LIST_MIB} MiB"));
            }
            if tools.len() > MAX_TOOLS {
                break;
            }
            cursor = page["nextCursor"].as_str().filter(|next| !next.is_empty()).map(Into::into);
            if cursor.is_none() {
                *self.tools.lock() = tools.into();
                return Ok(());
            }
        }
        Err(format!("it lists more than {MAX_TOOLS} tools or {MAX_PAGES} pages of them"))
    }

    async fn read_page(&self, cursor: Option<String>) -> Result<Value, String> {
        let page = PaginatedRequestParams::default().with_cursor(cursor);
        let request = ClientRequest::ListToolsRequest(ListToolsRequest::with_param(page));
        Ok(match self.peer.send_request(request).await {
            Ok(ServerResult::ListToolsResult(page)) => json!(page),
            // One malformed tool makes the SDK give up on the page, but the rest are still good.
            Ok(ServerResult::CustomResult(CustomResult(page))) => page,
            Ok(_) => Value::Null,
            Err(ServiceError::McpError(error)) if error.code == ErrorCode::METHOD_NOT_FOUND => {
                json!({ "tools": [] })
            }
            Err(error) => return Err(format!("cannot list its tools: {}", reason(error))),
        })
    }

    /// Dropping the future tells the server to cancel the call.
    pub(crate) async fn call(
        &self,
        tool: &str,
        arguments: Map<String, Value>,
    ) -> Result<CallToolResult, CallError> {
        let call = CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments);
        match self.peer.call_tool_once(call).await {
            Ok(CallToolResponse::Complete(result)) => Ok(result),
            Ok(_) => Err(CallError::Refused(
                "The tool asks for more input or runs as a task, and Neo offers neither.".into(),
            )),
            Err(ServiceError::McpError(error)) if error.code != ErrorCode::INTERNAL_ERROR => {
                Err(CallError::Refused(error.message.into()))
            }
            Err(error) => Err(match &error {
                ServiceError::TransportSend(cause) if !is_passing(&*cause.error) => {
                    CallError::Broken(reason(error))
                }
                ServiceError::TransportClosed => CallError::Broken(reason(error)),
                _ => CallError::Unknown(reason(error)),
            }),
        }
    }
}

fn reason(error: ServiceError) -> String {
    let text = match error {
        ServiceError::McpError(error) => error.message.into(),
        ServiceError::TransportSend(error) => error.error.to_string(),
        ServiceError::TransportClosed => CLOSED.into(),
        ServiceError::UnexpectedResponse => "its answer is malformed".into(),
        ServiceError::ResponseTooLarge { max_line_length } => {
            format!("its answer is larger than {} MiB", max_line_length >> 20)
        }
        error => error.to_string(),
    };
    one_line(&text, MAX_REASON_CHARS)
}

impl From<ClientInitializeError> for HandshakeError {
    fn from(error: ClientInitializeError) -> Self {
        use ClientInitializeError::*;
        let short = |text: String| one_line(&text, MAX_REASON_CHARS);
        match error {
            JsonRpcError(error) => Self::Refused(short(format!("it answered: {}", error.message))),
            UncorrelatedErrorResponse { .. } => Self::Refused("it refused the handshake".into()),
            ConnectionClosed(_) => Self::Failed(CLOSED.into()),
            TransportError { error, .. } => Self::Failed(short(error.error.to_string())),
            ExpectedInitResponse(_) | ExpectedInitResult(_) => {
                Self::Failed("its answer is not MCP".into())
            }
            error => Self::Failed(short(error.to_string())),
        }
    }
}

/// What a server may ask of Neo, which is only whether it is there.
pub(crate) struct Handler {
    tools_changed: Arc<AtomicBool>,
}

impl Service<RoleClient> for Handler {
    async fn handle_request(
        &self,
        request: ServerRequest,
        _: RequestContext<RoleClient>,
    ) -> Result<ClientResult, ErrorData> {
        match request {
            ServerRequest::PingRequest(_) => Ok(ClientResult::empty(())),
            _ => Err(ErrorData::new(ErrorCode::METHOD_NOT_FOUND, "Neo does not offer this", None)),
        }
    }

    async fn handle_notification(
        &self,
        notification: ServerNotification,
        _: NotificationContext<RoleClient>,
    ) -> Result<(), ErrorData> {
        if matches!(notification, ServerNotification::ToolListChangedNotification(_)) {
            self.tools_changed.store(true, Relaxed);
        }
        Ok(())
    }

    fn get_info(&self) -> InitializeRequestParams {
        let neo = Implementation::new("neo", env!("CARGO_PKG_VERSION"));
        InitializeRequestParams::new(ClientCapabilities::default(), neo)
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
    }
}
