//! A command's output on its way to the model.

use std::{io, mem};

use super::digest::Digest;
use super::logs::{Log, Logs};

pub(super) const MAX_WHOLE_BYTES: usize = 32_000;

/// Keeps output whole while it is short, and turns to a digest and a log once it is not.
pub(super) struct Output<'a> {
    logs: Option<&'a Logs>,
    whole: String,
    long: Option<(Digest, Option<io::Result<Log>>)>,
}

impl<'a> Output<'a> {
    pub(super) fn new(logs: Option<&'a Logs>) -> Self {
        Self { logs, whole: String::new(), long: None }
    }

    /// Takes whole lines of plain text.
    pub(super) fn push(&mut self, lines: &str) {
        if let Some((digest, log)) = &mut self.long {
            digest.push(lines);
            if let Some(Ok(log)) = log {
                log.write(lines, "");
            }
            return;
        }
        self.whole += lines;
        if self.whole.len() > MAX_WHOLE_BYTES {
            self.long = Some((Digest::default(), self.logs.map(Logs::for_output)));
            let so_far = mem::take(&mut self.whole);
            self.push(&so_far);
        }
    }

    pub(super) fn finish(self) -> String {
        let Some((digest, log)) = self.long else { return self.whole };
        let size = digest.size();
        let log = match log.map(|log| log.and_then(Log::finish)) {
            Some(Ok(whereabouts)) => format!(" {whereabouts}"),
            Some(Err(error)) => format!(" The log could not be saved: {error}."),
            None => String::new(),
        };
        format!("{}[Shortened from {size}.{log}]\n", digest.finish())
    }
}
