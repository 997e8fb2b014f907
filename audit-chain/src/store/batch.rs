//! Group commit: the appends that arrive during one write share the next.

use std::{
    borrow::Cow,
    sync::mpsc::{SyncSender, sync_channel},
};

use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::{Error, Frame, Head, Premise};

/// It borrows its parts, unless it has to wait for another thread to write it.
#[derive(Debug)]
pub(super) struct Append<'a> {
    pub(super) premise: (Cow<'a, str>, u64),
    pub(super) chain: Cow<'a, str>,
    pub(super) expected: Head,
    pub(super) frame: Cow<'a, Frame>,
}

impl<'a> Append<'a> {
    pub(super) fn new(premise: Premise<'a>, chain: &'a str, expected: Head, frame: &'a Frame) -> Self {
        let premise = (premise.chain.into(), premise.seq);
        Self { premise, chain: chain.into(), expected, frame: Cow::Borrowed(frame) }
    }

    fn into_owned(self) -> Append<'static> {
        let (other, known) = self.premise;
        Append {
            premise: (other.into_owned().into(), known),
            chain: self.chain.into_owned().into(),
            expected: self.expected,
            frame: Cow::Owned(self.frame.into_owned()),
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct Batcher {
    queue: Mutex<Queue>,
    written: Condvar,
}

#[derive(Debug, Default)]
struct Queue {
    appends: Vec<Append<'static>>,
    replies: Vec<SyncSender<Result<(), Error>>>,
    writing: bool,
}

impl Batcher {
    /// Waits for `append` to be written, by this thread or another. `write` says which of a batch found their
    /// expected head; if it fails, all of them do.
    pub(super) fn submit(
        &self,
        append: Append<'_>,
        write: impl Fn(&[Append<'_>]) -> Result<Vec<bool>, Error>,
    ) -> Result<(), Error> {
        let mut queue = self.queue.lock();
        if !queue.writing && queue.appends.is_empty() {
            return outcome(&self.take_turn(&mut queue, || write(&[append])), 0);
        }
        let (reply, answer) = sync_channel(1);
        queue.appends.push(append.into_owned());
        queue.replies.push(reply);
        loop {
            if let Ok(result) = answer.try_recv() {
                return result;
            }
            if queue.writing {
                self.written.wait(&mut queue);
                continue;
            }
            let batch = std::mem::take(&mut *queue);
            let won = self.take_turn(&mut queue, || write(&batch.appends));
            for (index, reply) in batch.replies.iter().enumerate() {
                // Each receiver waits in this function until it has its answer.
                let _ = reply.send(outcome(&won, index));
            }
        }
    }

    /// Others queue up meanwhile, and go on once the lock is given up.
    fn take_turn<T>(&self, queue: &mut MutexGuard<'_, Queue>, write: impl FnOnce() -> T) -> T {
        queue.writing = true;
        let written = MutexGuard::unlocked(queue, write);
        queue.writing = false;
        self.written.notify_all();
        written
    }
}

fn outcome(won: &Result<Vec<bool>, Error>, index: usize) -> Result<(), Error> {
    match won {
        Ok(won) if won.get(index) == Some(&true) => Ok(()),
        Ok(_) => Err(Error::Conflict),
        Err(Error::Broken(broken)) => Err(broken.clone().into()),
        Err(Error::Store(cause)) => Err(Error::store(cause.to_string())),
        Err(other) => Err(Error::store(other.to_string())),
    }
}

#[cfg(test)]
mod tests {
    use std::thread;

    use super::*;

    #[test]
    fn appends_that_arrive_during_a_write_share_the_next() {
        let (batcher, sizes) = (Batcher::default(), Mutex::new(Vec::new()));
        let write = |batch: &[Append<'_>]| {
            // The first write lasts until everyone else is waiting.
            while sizes.lock().is_empty() && batch.len() + batcher.queue.lock().appends.len() < 8 {
                thread::yield_now();
            }
            sizes.lock().push(batch.len());
            Ok(batch.iter().map(|append| append.chain != "3").collect())
        };
        thread::scope(|scope| {
            for n in 0..8 {
                let (chain, frame) = (n.to_string(), Frame::new(Head::EMPTY, []));
                let append = Append::new(Premise::vacuous(&chain), &chain, Head::EMPTY, &frame).into_owned();
                let batcher = &batcher;
                scope.spawn(move || assert_eq!(batcher.submit(append, write).is_ok(), n != 3));
            }
        });
        assert_eq!(*sizes.lock(), [1, 7]);
    }
}
