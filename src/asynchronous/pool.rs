//! Runs blocking work on the `blocking` pool, and lets that work hand futures back to the task that waits for it.

use std::{
    cell::RefCell,
    future,
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
    pin::Pin,
    sync::mpsc,
    thread,
    time::{Duration, Instant},
};

use async_channel::{Receiver, Sender};
use futures_lite::FutureExt;
use tracing::{Dispatch, Span, dispatcher};

use crate::BoxError;

/// Waking a runtime's thread takes longer than most checks. So a task first yields for this long, and only then sleeps.
const STAY_AWAKE: Duration = Duration::from_micros(30);

type Errand = Pin<Box<dyn Future<Output = ()> + Send>>;
type SendErrand = Box<dyn Fn(Errand)>;

thread_local! {
    /// On a thread of the pool: the way to the task that waits for its work.
    static WAITING_TASK: RefCell<Option<SendErrand>> = const { RefCell::new(None) };
}

enum Message<T> {
    /// The work needs this polled where the caller's runtime is.
    Poll(Errand),
    Done(thread::Result<T>),
}

struct Inbox<T>(Receiver<Message<T>>);

/// An errand that stayed in the channel would keep its work waiting for ever.
impl<T> Drop for Inbox<T> {
    fn drop(&mut self) {
        self.0.close();
        drop(self.0.try_recv());
    }
}

/// Once this has been polled, `work` runs to its end, even if the future is dropped.
pub(super) async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    let (sender, receiver) = async_channel::bounded(1);
    let inbox = Inbox(receiver);
    let (span, subscriber) = (Span::current(), dispatcher::get_default(Dispatch::clone));
    let traced = move || dispatcher::with_default(&subscriber, || span.in_scope(work));
    blocking::unblock(move || run_for(sender, traced)).detach();
    let started = Instant::now();
    while inbox.0.is_empty() && started.elapsed() < STAY_AWAKE {
        futures_lite::future::yield_now().await;
    }
    loop {
        match inbox.0.recv().await {
            Ok(Message::Poll(errand)) => errand.await,
            Ok(Message::Done(result)) => return result.unwrap_or_else(|panic| resume_unwind(panic)),
            // A detached job always runs, and always answers.
            Err(_) => future::pending().await,
        }
    }
}

fn run_for<T: 'static>(task: Sender<Message<T>>, work: impl FnOnce() -> T) {
    let errands = task.clone();
    WAITING_TASK.set(Some(Box::new(move |errand| drop(errands.try_send(Message::Poll(errand))))));
    let result = catch_unwind(AssertUnwindSafe(work));
    WAITING_TASK.set(None);
    // If the task is gone, the result is dropped here.
    drop(task.try_send(Message::Done(result)));
}

/// From blocking work: has the waiting task poll `future`. With no such task, it is polled on this thread.
pub(super) fn wait_for<T: Send + 'static>(
    future: impl Future<Output = Result<T, BoxError>> + Send + 'static,
) -> Result<T, BoxError> {
    let (sender, receiver) = mpsc::channel();
    let errand = Box::pin(async move { drop(sender.send(AssertUnwindSafe(future).catch_unwind().await)) });
    WAITING_TASK.with_borrow(|task| match task {
        Some(send) => send(errand),
        None => futures_lite::future::block_on(errand),
    });
    receiver.recv().map_err(|_| "the call was cancelled")?.map_err(|_| "it panicked")?
}

/// A value whose drop may block, as a permit's does, and so happens on the pool.
#[derive(Debug)]
pub(super) struct DroppedOffThread<T: Send + 'static> {
    value: Option<T>,
    pub(super) on_drop: fn(T),
}

impl<T: Send + 'static> DroppedOffThread<T> {
    pub(super) fn new(value: T) -> Self {
        DroppedOffThread { value: Some(value), on_drop: drop }
    }

    pub(super) fn get(&self) -> Option<&T> {
        self.value.as_ref()
    }

    pub(super) fn get_mut(&mut self) -> Option<&mut T> {
        self.value.as_mut()
    }

    pub(super) fn take(&mut self) -> Option<T> {
        self.value.take()
    }
}

impl<T: Send + 'static> Drop for DroppedOffThread<T> {
    fn drop(&mut self) {
        if let Some(value) = self.value.take() {
            let on_drop = self.on_drop;
            blocking::unblock(move || on_drop(value)).detach();
        }
    }
}
