//! The signals that ask Neo to stop.

use std::io;

use tokio::signal::unix::{Signal, SignalKind, signal};

/// Catches interrupt, terminate and hang-up from the moment that it is made.
pub(crate) struct Signals([(Signal, SignalKind); 3]);

impl Signals {
    pub(crate) fn catch() -> io::Result<Self> {
        let catch = |kind| signal(kind).map(|signal| (signal, kind));
        let kinds = [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()];
        let [interrupt, terminate, hangup] = kinds.map(catch);
        Ok(Self([interrupt?, terminate?, hangup?]))
    }

    /// Waits for a signal, and gives the exit code by which shells report it.
    pub(crate) async fn next(&mut self) -> u8 {
        std::future::poll_fn(|context| {
            let mut caught = self.0.iter_mut().filter_map(|(signal, kind)| {
                signal.poll_recv(context).is_ready().then(|| 128 + kind.as_raw_value() as u8)
            });
            caught.next().map_or(std::task::Poll::Pending, std::task::Poll::Ready)
        })
        .await
    }
}
