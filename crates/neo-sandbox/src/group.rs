//! Waiting for a process, and ending it with all that it started.

use std::future::poll_fn;
use std::sync::OnceLock;
use std::task::{Poll, ready};
use std::time::Duration;
use std::{io, mem, ptr, thread};

use neo_core::{Exit, ProcessGroup, async_trait};
use rustix::io::{Errno, retry_on_intr};
use rustix::process::{
    Pid, Signal, WaitOptions, kill_process_group, test_kill_process, test_kill_process_group,
    waitpid,
};
use tokio::signal::unix;
use tokio::time::{sleep, timeout};

use crate::os::{self, Tether};

const GRACE: Duration = Duration::from_millis(500);

pub(crate) struct Group {
    leader: Pid,
    exit: OnceLock<Exit>,
    /// Set once the group was seen to be empty. Its number may be another's from then on.
    gone: OnceLock<()>,
    exits: unix::Signal,
    tether: Option<Tether>,
}

impl Group {
    pub fn new(leader: Pid, exits: unix::Signal) -> Self {
        let tether = Tether::to(leader);
        Self { leader, exit: OnceLock::new(), gone: OnceLock::new(), exits, tether }
    }

    fn reap(&self) -> io::Result<Option<Exit>> {
        if self.exit.get().is_none()
            && let Some((_, status)) = waitpid(Some(self.leader), WaitOptions::NOHANG)?
            && let Some(exit) = (status.exit_status().map(Exit::Code))
                .or(status.terminating_signal().map(Exit::Signal))
        {
            self.exit.get_or_init(|| exit);
        }
        Ok(self.exit.get().copied())
    }

    /// Whether members outlive the reaped leader. Its number is not given out again while they do,
    /// so a process that has it proves that they are gone.
    fn has_survivors(&self) -> bool {
        test_kill_process_group(self.leader).is_ok()
            && test_kill_process(self.leader) == Err(Errno::SRCH)
            && !self.tether.as_ref().is_some_and(Tether::is_slack)
    }

    /// Also reaches the groups that `timeout`, Ninja and the like have split off.
    fn signal(&self, signal: Signal) {
        let own = self.is_running().then_some(self.leader);
        for group in own.into_iter().chain(os::other_groups(self.leader)) {
            // The only failure is that there is nobody left whom we may signal.
            let _ = kill_process_group(group, signal);
        }
    }

    async fn emptied(&mut self) {
        let _ = self.wait().await;
        // The rest are not our children, so nothing announces their end.
        while self.is_running() || !os::other_groups(self.leader).is_empty() {
            sleep(Duration::from_millis(5)).await;
        }
    }
}

#[async_trait]
impl ProcessGroup for Group {
    fn id(&self) -> u32 {
        self.leader.as_raw_pid().unsigned_abs()
    }

    async fn wait(&mut self) -> io::Result<Exit> {
        unblock_exits();
        // It looks whenever its task is woken. The end of a pipe is often heard before the signal,
        // which may come by way of another thread.
        poll_fn(|context| {
            loop {
                if let Some(exit) = self.reap()? {
                    return Poll::Ready(Ok(exit));
                }
                ready!(self.exits.poll_recv(context)).ok_or(io::ErrorKind::Interrupted)?;
            }
        })
        .await
    }

    fn is_running(&self) -> bool {
        let running =
            self.gone.get().is_none() && (matches!(self.reap(), Ok(None)) || self.has_survivors());
        if !running {
            self.gone.get_or_init(|| ());
        }
        running
    }

    async fn stop(&mut self) {
        if !self.is_running() {
            return;
        }
        self.signal(Signal::TERM);
        self.signal(Signal::CONT);
        if timeout(GRACE, self.emptied()).await.is_err() {
            self.signal(Signal::KILL);
            let _ = timeout(GRACE, self.wait()).await;
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        if self.is_running() {
            self.signal(Signal::KILL);
        }
        if matches!(self.reap(), Ok(None)) {
            // Dying can take long, on a stalled disk for one, so the wait happens elsewhere.
            let leader = Some(self.leader);
            let reap = move || retry_on_intr(|| waitpid(leader, WaitOptions::empty()));
            let _ = thread::Builder::new().spawn(reap);
        }
    }
}

/// Whoever started Neo may have blocked the signal that announces a child's end.
fn unblock_exits() {
    // SAFETY: all zeroes is the empty set, and the calls touch nothing else but the thread's mask.
    unsafe {
        let mut signals = mem::zeroed();
        libc::sigaddset(&mut signals, libc::SIGCHLD);
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &signals, ptr::null_mut());
    }
}
