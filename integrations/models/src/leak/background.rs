use std::{
    io,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
    thread,
};

use agent_authz::BoxError;
use parking_lot::{Condvar, Mutex};

const MAX_RUNNING: usize = 16;

/// Checks that run after their calls have gone ahead.
#[derive(Debug, Default)]
pub(super) struct Background {
    running: Mutex<usize>,
    ended: Condvar,
}

/// Counts as running until it is dropped.
struct Running(Arc<Background>);

impl Background {
    /// Waits for room first, so that an agent cannot outrun its checks by more than a few calls.
    pub(super) fn run(self: &Arc<Self>, check: impl FnOnce() + Send + 'static) -> io::Result<()> {
        let running = self.admit();
        let thread = thread::Builder::new().name("leak check".into()).spawn(move || {
            check();
            drop(running);
        });
        thread.map(drop)
    }

    fn admit(self: &Arc<Self>) -> Running {
        let mut running = self.running.lock();
        self.ended.wait_while(&mut running, |running| *running >= MAX_RUNNING);
        *running += 1;
        Running(self.clone())
    }

    pub(super) fn wait(&self) {
        self.ended.wait_while(&mut self.running.lock(), |running| *running > 0);
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        *self.0.running.lock() -= 1;
        self.0.ended.notify_all();
    }
}

/// The authorizer catches a hook's panics only on its own thread.
pub(super) fn catching<T>(check: impl FnOnce() -> Result<T, BoxError>) -> Result<T, BoxError> {
    catch_unwind(AssertUnwindSafe(check)).unwrap_or_else(|_| Err("it panicked".into()))
}
