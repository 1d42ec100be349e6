//! Servers' own instructions, which a conversation needs only once.

use std::collections::BTreeSet;

use neo_core::text::clip_middle;
use neo_core::{Conversation, Layer, Link, Turn, async_trait};
use parking_lot::Mutex;

use crate::connection::Connection;

const MAX_BYTES: usize = 4_000;

/// The servers whose instructions one agent has been shown.
#[derive(Default)]
pub(crate) struct Introductions(Mutex<BTreeSet<String>>);

impl Introductions {
    /// The server's instructions, marked as its own words, unless they were shown before.
    pub(crate) fn first(&self, server: &str, connection: &Connection) -> Option<String> {
        let instructions =
            connection.instructions().filter(|_| self.0.lock().insert(server.into()))?;
        let lines = clip_middle(instructions.trim(), MAX_BYTES).replace('\n', "\n> ");
        Some(format!("[The server {server} says of itself:]\n> {lines}"))
    }
}

#[async_trait]
impl Layer for Introductions {
    fn on_conversation(&self, _: &Conversation, _: &Link) {
        self.0.lock().clear();
    }

    async fn before_compaction(&self, _: Turn<'_>) {
        self.0.lock().clear();
    }
}
