//! A provider with idempotency keys that expire, behind a network that fails on cue.

use std::{
    collections::{BTreeSet, VecDeque},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::{Duration, SystemTime},
};

use aid_lifecycle::*;
use parking_lot::Mutex;

pub(crate) const HOUR: Duration = Duration::from_secs(3600);
pub(crate) const KEY_LIFETIME: Duration = Duration::from_secs(24 * 3600);

#[derive(Clone, Default)]
pub(crate) struct Clock(Arc<AtomicU64>);

impl Clock {
    pub(crate) fn now(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_secs(1_800_000_000 + self.0.load(Ordering::SeqCst))
    }

    pub(crate) fn advance(&self, by: Duration) {
        self.0.fetch_add(by.as_secs(), Ordering::SeqCst);
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Fault {
    /// The request is held up, until `arrive_late`.
    DelayRequest,
    LoseResponse,
    /// The request is answered, and a copy of it is held up.
    Duplicate,
    Decline,
    /// The answer is about another attempt.
    CrossAnswer,
}

#[derive(Default)]
pub(crate) struct Accounts {
    pub(crate) faults: VecDeque<Fault>,
    pub(crate) state: String,
    /// Each effect's key, request and time.
    pub(crate) effects: Vec<(String, Request, SystemTime)>,
    pub(crate) delayed: Vec<(String, Request)>,
    pub(crate) deliveries: usize,
    fences: BTreeSet<String>,
}

#[derive(Default)]
pub(crate) struct Bank {
    pub(crate) account: &'static str,
    pub(crate) clock: Clock,
    pub(crate) accounts: Mutex<Accounts>,
}

impl Accounts {
    fn outcome(&self, key: &str) -> Option<Outcome> {
        if self.effects.iter().any(|effect| effect.0 == key) {
            Some(Outcome::Done(format!("paid {key}")))
        } else {
            self.fences.contains(key).then_some(Outcome::NoEffect)
        }
    }

    fn arrive(&mut self, key: &str, request: &Request, now: SystemTime) -> Outcome {
        let remembered = self.effects.iter().any(|effect| effect.0 == key && now < effect.2 + KEY_LIFETIME);
        if !remembered && !self.fences.contains(key) {
            self.effects.push((key.into(), request.clone(), now));
        }
        self.outcome(key).unwrap()
    }

    fn fence(&mut self, key: &str) -> Outcome {
        self.fences.insert(key.into());
        self.outcome(key).unwrap()
    }
}

impl Bank {
    pub(crate) fn fail(&self, fault: Fault) {
        self.accounts.lock().faults.push_back(fault);
    }

    pub(crate) fn effects(&self) -> usize {
        self.accounts.lock().effects.len()
    }

    /// Delivers what was held up, newest first.
    pub(crate) fn arrive_late(&self) -> Vec<Outcome> {
        let mut accounts = self.accounts.lock();
        let delayed = std::mem::take(&mut accounts.delayed);
        delayed.iter().rev().map(|(key, request)| accounts.arrive(key, request, self.clock.now())).collect()
    }
}

impl Provider for Bank {
    fn account(&self) -> &str {
        self.account
    }

    fn key_lifetime(&self) -> Duration {
        KEY_LIFETIME
    }

    fn state(&self, _: &Request) -> Result<String, BoxError> {
        Ok(self.accounts.lock().state.clone())
    }

    fn deliver(&self, delivery: &Delivery<'_>) -> Result<Attestation, BoxError> {
        let (key, request) = (delivery.idempotency_key(), delivery.request());
        let mut accounts = self.accounts.lock();
        accounts.deliveries += 1;
        let fault = accounts.faults.pop_front();
        if let Some(Fault::DelayRequest | Fault::Duplicate) = fault {
            accounts.delayed.push((key.into(), request.clone()));
        }
        let outcome = match fault {
            Some(Fault::DelayRequest) => return Err("timed out".into()),
            Some(Fault::Decline) => accounts.fence(key),
            _ => accounts.arrive(key, request, self.clock.now()),
        };
        match fault {
            Some(Fault::LoseResponse) => Err("connection reset".into()),
            Some(Fault::CrossAnswer) => Ok(Attestation::new("another-1", Outcome::NoEffect)),
            Some(Fault::Decline) if outcome == Outcome::NoEffect => {
                Ok(Attestation::declined(key, "no funds"))
            }
            _ => Ok(Attestation::new(key, outcome)),
        }
    }

    fn lookup(&self, delivery: &Delivery<'_>) -> Result<Option<Attestation>, BoxError> {
        let key = delivery.idempotency_key();
        Ok(self.accounts.lock().outcome(key).map(|outcome| Attestation::new(key, outcome)))
    }

    fn fence(&self, delivery: &Delivery<'_>) -> Result<Attestation, BoxError> {
        let key = delivery.idempotency_key();
        let mut accounts = self.accounts.lock();
        let outcome = accounts.fence(key);
        match accounts.faults.pop_front() {
            Some(Fault::LoseResponse) => Err("connection reset".into()),
            _ => Ok(Attestation::new(key, outcome)),
        }
    }
}
