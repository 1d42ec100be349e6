//! Spreading blocking work over threads.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use neo_core::BoxError;
use parking_lot::Mutex;
use tokio::sync::oneshot;

/// How many threads [`map`] uses at most.
pub fn cores() -> usize {
    static CORES: LazyLock<usize> =
        LazyLock::new(|| thread::available_parallelism().map_or(1, |cores| cores.get().min(8)));
    *CORES
}

/// `work` for each item, in order, on all cores.
pub fn map<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    map_with(items, || (), |(), item| work(item))
}

/// As [`map`], with `scratch` made once for each thread.
pub fn map_with<T: Sync, S, R: Send>(
    items: &[T],
    scratch: impl Fn() -> S + Sync,
    work: impl Fn(&mut S, &T) -> R + Sync,
) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let results: Vec<Mutex<Option<R>>> = items.iter().map(|_| Mutex::default()).collect();
    side_by_side(items.len().min(cores()), &|| {
        let mut scratch = scratch();
        while let index = next.fetch_add(1, Ordering::Relaxed)
            && let Some(item) = items.get(index)
        {
            *results[index].lock() = Some(work(&mut scratch, item));
        }
    });
    results.into_iter().filter_map(Mutex::into_inner).collect()
}

/// Runs `work` on up to this many threads, the caller's among them. It is not generic, so that
/// starting a thread is compiled once.
fn side_by_side(threads: usize, work: &(dyn Fn() + Sync)) {
    thread::scope(|scope| {
        for _ in 1..threads {
            thread::Builder::new().spawn_scoped(scope, work).ok();
        }
        work();
    });
}

/// Runs `work` off the runtime's thread. If it panics, so does the caller.
pub async fn blocking<R: Send + 'static>(work: impl FnOnce() -> R + Send + 'static) -> R {
    caught(work).await.unwrap_or_else(|panic| resume_unwind(panic))
}

/// As [`blocking`], for work that can fail. A panic is one more error.
pub async fn try_blocking<R: Send + 'static>(
    work: impl FnOnce() -> Result<R, BoxError> + Send + 'static,
) -> Result<R, BoxError> {
    caught(work).await.unwrap_or_else(|_| Err("Neo crashed in the middle of this work".into()))
}

async fn caught<R: Send + 'static>(work: impl FnOnce() -> R + Send + 'static) -> thread::Result<R> {
    let (sender, result) = oneshot::channel();
    // Boxed, since tokio compiles all the machinery of a task once for each type of closure.
    let job: Box<dyn FnOnce() + Send> =
        Box::new(move || drop(sender.send(catch_unwind(AssertUnwindSafe(work)))));
    tokio::task::spawn_blocking(job);
    match result.await {
        Ok(result) => result,
        // The runtime is shutting down, and is about to drop the caller too.
        Err(_) => std::future::pending().await,
    }
}
