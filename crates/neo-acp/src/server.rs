//! Answering an editor's requests, and handing each session its own.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io::Read;
use std::pin::Pin;

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::schema::{
    self, AgentCapabilities, Implementation, InitializeResponse, ListSessionsRequest,
    ListSessionsResponse, McpCapabilities, NewSessionRequest, PromptCapabilities, PromptRequest,
    SessionAdditionalDirectoriesCapabilities, SessionCapabilities, SessionCloseCapabilities,
    SessionId, SessionInfo, SessionListCapabilities, SessionResumeCapabilities,
    SetSessionModeRequest,
};
use agent_client_protocol::v1::{ConnectionTo, Dispatch, Responder};
use agent_client_protocol::{
    Agent, Client, Error, ErrorCode, Result, UntypedMessage, on_receive_dispatch,
};
use futures_util::future::LocalBoxFuture;
use futures_util::stream::{FuturesUnordered, StreamExt};
use neo_core::BoxError;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use crate::editor::{Editor, failure, invalid, parse, refuse, reply};
use crate::session::{Handle, Mail, Start, Wish};
use crate::{Backend, McpServer, OpenError, Opening, Saved, transport};

/// Serves the editor that writes `input` and reads the lines given to `output`, which must not
/// block. It returns when `input` ends or `stop` completes, once every agent has saved and ended.
pub async fn serve(
    backend: &dyn Backend,
    input: Box<dyn Read + Send>,
    output: Box<dyn Fn(String) + Send>,
    stop: Pin<&mut dyn Future<Output = ()>>,
) -> Result<(), BoxError> {
    let (sender, inbox) = mpsc::unbounded_channel();
    let forward = async move |dispatch: Dispatch, _| match dispatch {
        Dispatch::Response(result, router) => router.route_with_result(result),
        dispatch => sender.send(dispatch).map_err(|_| failure("Neo is shutting down")),
    };
    let sessions = RefCell::default();
    let served = Agent
        .v1()
        .on_receive_dispatch(forward, on_receive_dispatch!())
        .connect_with(transport::lines(input, output), async |connection| {
            Server { backend, connection, sessions: &sessions }.attend(inbox, stop).await;
            Ok(())
        })
        .await;
    let closing: FuturesUnordered<_> =
        sessions.into_inner().into_values().map(Handle::close).collect();
    closing.count().await;
    served.map_err(|error| match error.data {
        Some(Value::String(cause)) => cause.into(),
        _ => error.into(),
    })
}

struct Server<'a> {
    backend: &'a dyn Backend,
    connection: ConnectionTo<Client>,
    sessions: &'a RefCell<HashMap<SessionId, Handle>>,
}

impl Server<'_> {
    async fn attend(
        &self,
        mut inbox: mpsc::UnboundedReceiver<Dispatch>,
        mut stop: Pin<&mut dyn Future<Output = ()>>,
    ) {
        // Opening and closing take time, during which the other sessions are served.
        let mut slow = FuturesUnordered::new();
        loop {
            tokio::select! {
                biased;
                () = &mut stop => return,
                Some(()) = slow.next() => {}
                Some(dispatch) = inbox.recv() => match dispatch {
                    Dispatch::Request(request, responder) => slow.extend(self.answer(request, responder)),
                    Dispatch::Notification(notice) if notice.method == "session/cancel" => {
                        if let Ok(session) = self.session(&notice.params) {
                            session.send(Mail::Cancel);
                        }
                    }
                    _ => {}
                },
                () = self.connection.incoming_closed() => return,
            }
        }
    }

    /// Answers or hands on what it can at once, so that order is kept, and returns any other work.
    fn answer(
        &self,
        UntypedMessage { method, params }: UntypedMessage,
        responder: Responder,
    ) -> Option<LocalBoxFuture<'_, ()>> {
        match method.as_str() {
            "initialize" => reply(responder, Ok(self.introduce())),
            "session/list" => reply(responder, self.list(params)),
            "session/new" => return Some(Box::pin(self.open(Start::New, params, responder))),
            "session/load" => return Some(Box::pin(self.open(Start::Load, params, responder))),
            "session/resume" => return Some(Box::pin(self.open(Start::Resume, params, responder))),
            "session/close" => return Some(Box::pin(self.close(params, responder))),
            "session/prompt" => self.hand_on(params, responder, |params| {
                parse(params).map(|PromptRequest { prompt, .. }| Wish::Prompt(prompt))
            }),
            "session/set_mode" => self.hand_on(params, responder, |params| {
                parse(params)
                    .map(|SetSessionModeRequest { mode_id, .. }| Wish::Mode(mode_id.to_string()))
            }),
            _ => refuse(responder, Error::method_not_found().data(method)),
        }
        None
    }

    /// The answer is the same whichever version the editor asks for: it is the only one spoken.
    fn introduce(&self) -> InitializeResponse {
        let sessions = SessionCapabilities::new()
            .list(SessionListCapabilities::new())
            .resume(SessionResumeCapabilities::new())
            .close(SessionCloseCapabilities::new())
            .additional_directories(SessionAdditionalDirectoriesCapabilities::new());
        let capabilities = AgentCapabilities::new()
            .load_session(true)
            .prompt_capabilities(PromptCapabilities::new().image(true).embedded_context(true))
            .mcp_capabilities(McpCapabilities::new().http(true))
            .session_capabilities(sessions);
        InitializeResponse::new(ProtocolVersion::V1)
            .agent_capabilities(capabilities)
            .agent_info(Implementation::new("neo", self.backend.version()).title("Neo"))
    }

    fn list(&self, params: Value) -> Result<ListSessionsResponse> {
        let ListSessionsRequest { cwd, .. } = parse(params)?;
        let saved =
            self.backend.saved(cwd.as_deref()).map_err(|error| failure(error.to_string()))?;
        let describe = |Saved { id, cwd, title, updated_at }| {
            SessionInfo::new(id, cwd).title(title).updated_at(updated_at)
        };
        Ok(ListSessionsResponse::new(saved.into_iter().map(describe).collect()))
    }

    async fn open(&self, start: Start, params: Value, responder: Responder) {
        let opened = async {
            let id = (start != Start::New).then(|| session_id(&params)).transpose()?;
            // The three requests differ only in that id.
            let (opening, warnings) = opening(id.as_ref(), parse(params)?)?;
            if let Some(id) = &id {
                // It may be open here already, and a session has one writer.
                self.end(id).await;
            }
            let mut opened = self.backend.open(opening).await.map_err(|error| match error {
                OpenError::NotFound(cause) => Error::new(ErrorCode::RESOURCE_NOT_FOUND, cause),
                OpenError::Failed(cause) => failure(cause),
            })?;
            opened.warnings.extend(warnings);
            Ok((id.unwrap_or_else(|| opened.id.clone().into()), opened))
        };
        match opened.await {
            Ok((id, opened)) => {
                let editor = Editor { connection: self.connection.clone(), session: id.clone() };
                let handle = Handle::spawn(opened, editor, start, responder);
                self.sessions.borrow_mut().insert(id, handle);
            }
            Err(error) => refuse(responder, error),
        }
    }

    async fn close(&self, params: Value, responder: Responder) {
        let closed = async {
            self.end(&session_id(&params)?).await;
            Ok(json!({}))
        };
        reply(responder, closed.await);
    }

    /// The session stays listed meanwhile, so that whoever else needs it gone waits too.
    async fn end(&self, id: &SessionId) {
        let handle = self.sessions.borrow().get(id).cloned();
        if let Some(handle) = handle {
            handle.close().await;
        }
        self.sessions.borrow_mut().retain(|_, handle| !handle.has_ended());
    }

    fn hand_on(&self, params: Value, responder: Responder, read: fn(Value) -> Result<Wish>) {
        match self.session(&params).and_then(|session| Ok((session, read(params)?))) {
            Ok((session, wish)) => session.send(Mail::Request(wish, responder.into())),
            Err(error) => refuse(responder, error),
        }
    }

    fn session(&self, params: &Value) -> Result<Handle> {
        let id = session_id(params)?;
        let handle = self.sessions.borrow().get(&id).filter(|it| !it.has_ended()).cloned();
        let cause = || format!("session {id} is not open; load it or begin a new one");
        handle.ok_or_else(|| Error::new(ErrorCode::RESOURCE_NOT_FOUND, cause()))
    }
}

fn session_id(params: &Value) -> Result<SessionId> {
    let id = params["sessionId"].as_str().ok_or_else(|| invalid("missing field `sessionId`"))?;
    Ok(SessionId::new(id))
}

/// With it come warnings of what had to be left out.
fn opening(id: Option<&SessionId>, request: NewSessionRequest) -> Result<(Opening, Vec<String>)> {
    let NewSessionRequest { cwd, additional_directories: added_folders, .. } = request;
    if let Some(folder) = added_folders.iter().chain([&cwd]).find(|path| path.is_relative()) {
        return Err(invalid(format!("`{}` must be an absolute path", folder.display())));
    }
    let (mut mcp_servers, mut warnings) = (Vec::new(), Vec::new());
    for server in request.mcp_servers {
        match server {
            schema::McpServer::Stdio(schema::McpServerStdio { name, command, args, env, .. }) => {
                let env = env.into_iter().map(|variable| (variable.name, variable.value)).collect();
                let command = command.to_string_lossy().into();
                mcp_servers.push((name, McpServer::Stdio { command, args, env }));
            }
            schema::McpServer::Http(schema::McpServerHttp { name, url, headers, .. }) => {
                let headers = headers.into_iter().map(|header| (header.name, header.value));
                mcp_servers.push((name, McpServer::Http { url, headers: headers.collect() }));
            }
            _ => warnings.push(
                "one of the editor's MCP servers was left out; Neo connects over stdio or streamable HTTP".into(),
            ),
        }
    }
    Ok((Opening { id: id.map(ToString::to_string), cwd, added_folders, mcp_servers }, warnings))
}
