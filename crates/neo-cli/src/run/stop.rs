//! Timeouts and signals.

use std::io;
use std::time::Duration;

use tokio::time::Instant;

use crate::dispatch::FAILURE;
use crate::signals::Signals;

/// How long a cancelled turn has to stop its tools and save.
pub(super) const GRACE: Duration = Duration::from_secs(5);

/// The reasons from outside to end a run early.
pub(super) struct Stop {
    pub(super) signals: Signals,
    timeout: Duration,
    started: Instant,
    /// The exit code of a run that does not finish.
    pub(super) exit_code: u8,
}

impl Stop {
    pub(super) fn new(timeout: Duration) -> io::Result<Self> {
        Ok(Self {
            signals: Signals::catch()?,
            timeout,
            started: Instant::now(),
            exit_code: FAILURE,
        })
    }

    /// Waits for a signal or the timeout, and says which came.
    pub(super) async fn wait(&mut self) -> String {
        let left = self.timeout.saturating_sub(self.started.elapsed());
        tokio::select! {
            code = self.signals.next() => {
                self.exit_code = code;
                "stopped by a signal".into()
            }
            () = tokio::time::sleep(left), if !self.timeout.is_zero() => {
                format!("timed out after {:?}; raise --timeout, or set it to 0", self.timeout)
            }
        }
    }
}
