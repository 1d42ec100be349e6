//! The connection to the editor.
//!
//! Messages cross the protocol crate as plain JSON, so that its generic machinery is compiled once.
//! A send fails only when the editor has gone, which the server learns by itself.

use agent_client_protocol::v1::schema::{
    CLIENT_METHOD_NAMES, PermissionOption, RequestPermissionRequest, RequestPermissionResponse,
    SessionId, SessionNotification, SessionUpdate, ToolCallUpdate,
};
use agent_client_protocol::v1::{ConnectionTo, Responder};
use agent_client_protocol::{Client, Error, ErrorCode, Result, UntypedMessage};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// The editor, as one session sees it.
#[derive(Clone)]
pub(crate) struct Editor {
    pub(crate) connection: ConnectionTo<Client>,
    pub(crate) session: SessionId,
}

impl Editor {
    pub(crate) fn update(&self, update: SessionUpdate) {
        let notification = SessionNotification::new(self.session.clone(), update);
        let message = UntypedMessage::new(CLIENT_METHOD_NAMES.session_update, notification);
        message.and_then(|message| self.connection.send_notification(message)).ok();
    }

    /// Sends the request at once. Dropping the future withdraws it.
    pub(crate) fn ask(
        &self,
        call: ToolCallUpdate,
        options: Vec<PermissionOption>,
    ) -> impl Future<Output = Result<RequestPermissionResponse>> + use<> {
        let request = RequestPermissionRequest::new(self.session.clone(), call, options);
        let message = UntypedMessage::new(CLIENT_METHOD_NAMES.session_request_permission, request);
        let sent = message.map(|message| self.connection.send_request(message));
        async { parse(sent?.block_task().await?) }
    }
}

pub(crate) fn reply(responder: Responder, result: Result<impl Serialize>) {
    let json = result.and_then(|response| Ok(serde_json::to_value(response)?));
    responder.respond_with_result(json).ok();
}

pub(crate) fn refuse(responder: Responder, error: Error) {
    responder.respond_with_error(error).ok();
}

pub(crate) fn parse<T: DeserializeOwned>(json: Value) -> Result<T> {
    serde_json::from_value(json).map_err(|error| invalid(error.to_string()))
}

/// The cause goes in the message, which is the part that every editor shows.
pub(crate) fn invalid(cause: impl Into<String>) -> Error {
    Error::new(ErrorCode::INVALID_PARAMS, cause)
}

pub(crate) fn failure(cause: impl Into<String>) -> Error {
    Error::new(ErrorCode::INTERNAL_ERROR, cause)
}
