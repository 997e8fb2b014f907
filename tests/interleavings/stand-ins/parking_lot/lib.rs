//! Shuttle's locks under the name of `parking_lot`, and the condition variable that they lack.

pub use shuttle_parking_lot_impl::*;

#[derive(Debug, Default)]
pub struct Condvar {
    notifications: shuttle::sync::Mutex<u64>,
    notified: shuttle::sync::Condvar,
}

impl Condvar {
    pub fn wait<T>(&self, guard: &mut MutexGuard<'_, T>) {
        let before = *self.notifications.lock().unwrap();
        MutexGuard::unlocked(guard, || {
            drop(self.notified.wait_while(self.notifications.lock().unwrap(), |now| *now == before));
        });
    }

    pub fn notify_all(&self) {
        *self.notifications.lock().unwrap() += 1;
        self.notified.notify_all();
    }
}
