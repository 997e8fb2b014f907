//! A service with idempotency keys, reached as a provider (`refund`) or through tools of its own (`ship`).

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use agent_authz::{
    Outcome,
    lifecycle::{self, Attestation, BoxError, Delivery, Provider, Request},
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::faults::{Fault, Faults};

pub(crate) const DAY: Duration = Duration::from_hours(24);
/// An order that the bank always turns down.
pub(crate) const CLOSED: &str = "closed";

/// The ways in which it helps a recovery.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Abilities {
    pub(crate) looks_up: bool,
    pub(crate) keeps_keys: bool,
    pub(crate) fences: bool,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Books {
    /// Each effect's key and order.
    pub(crate) payments: Vec<(String, String)>,
    /// The keys whose copies are dropped, and whether each had its effect.
    pub(crate) keys: BTreeMap<String, bool>,
    in_transit: Vec<(String, String)>,
}

/// Its books are one row of a store, so that processes can share them.
#[derive(Clone, Debug)]
pub(crate) struct Bank {
    pub(crate) store: Arc<dyn lifecycle::Store>,
    pub(crate) row: String,
    pub(crate) abilities: Abilities,
}

impl Bank {
    pub(crate) fn books<T: Send>(&self, work: impl FnOnce(&mut Books) -> T + Send) -> T {
        let mut answer = None;
        let transaction = |view: &mut dyn lifecycle::View| {
            let mut books =
                view.get(&self.row)?.map(|row| serde_json::from_str(&row).unwrap()).unwrap_or_default();
            answer = Some(work(&mut books));
            Ok([(self.row.clone(), Some(json!(books).to_string()))].into())
        };
        self.store.transact(Box::new(transaction)).unwrap();
        answer.unwrap()
    }

    pub(crate) fn payments_for(&self, order: &str) -> usize {
        self.books(|books| books.payments.iter().filter(|(_, paid)| paid == order).count())
    }

    pub(crate) fn has_paid(&self, key: &str) -> bool {
        self.books(|books| books.payments.iter().any(|(paid, _)| paid == key))
    }

    /// Whether the key has had its effect, now or before.
    fn receive(&self, key: &str, order: &str) -> bool {
        self.books(|books| {
            if let Some(&has_paid) = books.keys.get(key) {
                return has_paid;
            }
            books.payments.extend((order != CLOSED).then(|| (key.into(), order.into())));
            books.keys.extend(self.abilities.keeps_keys.then(|| (key.into(), order != CLOSED)));
            order != CLOSED
        })
    }

    /// Whether the key had its effect before the fence.
    fn fence(&self, key: &str) -> bool {
        self.books(|books| {
            let has_paid = books.payments.iter().any(|(paid, _)| paid == key);
            *books.keys.entry(key.into()).or_insert(has_paid)
        })
    }

    pub(crate) fn let_delayed_requests_arrive(&self) {
        for (key, order) in self.books(|books| std::mem::take(&mut books.in_transit)).iter().rev() {
            self.receive(key, order);
        }
    }
}

type Interruption = Box<dyn FnOnce() + Send>;

/// One process's connection to the bank.
pub(crate) struct Line {
    pub(crate) bank: Bank,
    pub(crate) faults: Arc<Faults>,
    /// What happens elsewhere while the next request is on its way.
    pub(crate) meanwhile: Mutex<Option<Interruption>>,
}

impl Line {
    fn ask<T>(&self, step: &str, work: impl FnOnce() -> T) -> Result<T, Fault> {
        let interruption = self.meanwhile.lock().unwrap().take();
        interruption.into_iter().for_each(|happen| happen());
        self.faults.around(step, work)
    }

    fn send(&self, key: &str, args: &Value) -> Result<bool, BoxError> {
        let order = args["order"].as_str().unwrap();
        let sent = self.ask("deliver", || self.bank.receive(key, order));
        if sent == Err(Fault::Delayed) {
            self.bank.books(|books| books.in_transit.push((key.into(), order.into())));
        }
        sent.map_err(lost)
    }

    /// The tools `ship`, `find_shipment` and `stop_shipment`.
    pub(crate) fn run(&self, tool: &str, args: &Value, key: &str) -> Outcome {
        assert_eq!(args["request_id"], key);
        let output = match tool {
            "ship" => self.send(key, args).map(|has_paid| has_paid.then(|| result(key))),
            "find_shipment" => self.ask("lookup", || self.bank.has_paid(key)).map_err(lost).map(|has_paid| {
                Some(if has_paid {
                    result(key)
                } else {
                    json!({"id": null, "note": format!("nothing under {key}")})
                })
            }),
            _ => self
                .ask("fence", || self.bank.fence(key))
                .map_err(lost)
                .map(|has_paid| (!has_paid).then(|| json!({}))),
        };
        match output {
            Ok(Some(output)) => Outcome::ok(output),
            Ok(None) => Outcome::failed("refused"),
            Err(error) => Outcome::unknown().and(error.to_string()),
        }
    }
}

fn lost(fault: Fault) -> BoxError {
    format!("{fault:?}").into()
}

pub(crate) fn result(key: &str) -> Value {
    json!({"id": format!("re_{key}")})
}

fn done(key: &str) -> Attestation {
    Attestation::new(key, lifecycle::Outcome::Done(result(key).to_string()))
}

impl Provider for Line {
    fn account(&self) -> &str {
        &self.bank.row
    }

    fn key_lifetime(&self) -> Duration {
        if self.bank.abilities.keeps_keys { DAY } else { Duration::ZERO }
    }

    fn state(&self, request: &Request) -> Result<String, BoxError> {
        let args = request.args()?;
        self.ask("state", || self.bank.payments_for(args["order"].as_str().unwrap()).to_string())
            .map_err(lost)
    }

    fn deliver(&self, attempt: &Delivery<'_>) -> Result<Attestation, BoxError> {
        let (key, args) = (attempt.idempotency_key(), attempt.request().args()?);
        assert_eq!((attempt.request().tool(), args.get("paid_so_far")), ("pay_back", None));
        Ok(if self.send(key, &args)? {
            done(key)
        } else {
            Attestation::declined(key, "The account is closed.")
        })
    }

    fn lookup(&self, attempt: &Delivery<'_>) -> Result<Option<Attestation>, BoxError> {
        let key = attempt.idempotency_key();
        let has_paid =
            self.bank.abilities.looks_up && self.ask("lookup", || self.bank.has_paid(key)).map_err(lost)?;
        Ok(has_paid.then(|| done(key)))
    }

    fn fence(&self, attempt: &Delivery<'_>) -> Result<Attestation, BoxError> {
        let key = attempt.idempotency_key();
        if !self.bank.abilities.fences {
            return Err("it has no fence".into());
        }
        let has_paid = self.ask("fence", || self.bank.fence(key)).map_err(lost)?;
        Ok(if has_paid { done(key) } else { Attestation::new(key, lifecycle::Outcome::NoEffect) })
    }
}
