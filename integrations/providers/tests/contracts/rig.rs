//! A boundary in front of one provider, and the schedules that every contract must survive.

use std::{
    fmt::Debug,
    sync::Arc,
    thread,
    time::{Duration, SystemTime},
};

use agent_authz_providers::Endpoint;
use aid_lifecycle::*;
use fastrand::Rng;
use parking_lot::Mutex;
use serde_json::Value;

use crate::{
    http::API_KEY,
    proxy::{Fault, Proxy},
};

pub(crate) struct Rig {
    pub(crate) proxy: Proxy,
    pub(crate) boundary: Boundary,
    ahead: Arc<Mutex<Duration>>,
    holder: SigningKey,
}

/// A request of its own, and a count of its effects as the stand-in sees them.
pub(crate) struct Case {
    pub(crate) request: Request,
    pub(crate) effects: Box<dyn Fn() -> usize + Sync>,
}

pub(crate) fn request(tool: &str, arguments: Value) -> Request {
    Request::new(tool, arguments).via("service")
}

pub(crate) fn endpoint(port: u16) -> Endpoint {
    Endpoint::new(&format!("http://127.0.0.1:{port}"), "account", API_KEY).unwrap()
}

#[track_caller]
pub(crate) fn result(status: Result<Status, Error>) -> Value {
    let Ok(Status::Done(receipt)) = &status else { panic!("not done: {status:?}") };
    serde_json::from_str(receipt.result()).unwrap()
}

/// Why the provider gave no terminal answer.
#[track_caller]
pub(crate) fn cause(status: Result<impl Debug, Error>) -> String {
    let Err(Error::Provider { cause, .. }) = &status else { panic!("not unanswered: {status:?}") };
    cause.to_string()
}

impl Rig {
    pub(crate) fn new<P: Provider + 'static>(upstream: u16, provider: impl FnOnce(Endpoint) -> P) -> Self {
        let (proxy, ahead) = (Proxy::before(upstream), Arc::new(Mutex::new(Duration::ZERO)));
        let clock = ahead.clone();
        let ledger = Ledger::open(Arc::new(MemoryStore::new()))
            .unwrap()
            .with_clock(move || SystemTime::now() + *clock.lock());
        let boundary = Boundary::new(ledger, SigningKey::from_seed(&[1; 32]))
            .with_provider("service", Arc::new(provider(endpoint(proxy.port))));
        Self { proxy, boundary, ahead, holder: SigningKey::from_seed(&[2; 32]) }
    }

    pub(crate) fn outlive_keys(&self) {
        *self.ahead.lock() += Duration::from_secs(25 * 3600);
    }

    fn actor(&self) -> Actor {
        Actor::new("bot", "s1").holding(self.holder.public())
    }

    fn issue(&self, request: &Request) -> Result<Admission<Capability>, Error> {
        let intent = Intent::new(self.actor(), request.clone())
            .once(Once::in_scope("s1"))
            .charge(Quota::new("calls", u64::MAX), 1);
        self.boundary.issue(self.boundary.bind(&intent)?.lineage(), &self.actor(), None)
    }

    fn claim(&self, capability: &Capability, request: &Request) -> Claim {
        let claim = self.boundary.claim(&capability.invoke(self.actor(), request.clone(), &self.holder));
        let Ok(Admission::Granted(claim)) = claim else { panic!("{claim:?}") };
        claim
    }

    /// One try by an agent, from H1 to the outcome.
    pub(crate) fn run(&self, request: &Request) -> Result<Status, Error> {
        match self.issue(request)? {
            Admission::Granted(capability) => self.boundary.commit(self.claim(&capability, request), request),
            Admission::Done(receipt) => Ok(Status::Done(receipt)),
        }
    }

    pub(crate) fn succeed(&self, id: LineageId, request: &Request) -> Result<Status, Error> {
        self.boundary.commit(self.claim(&self.boundary.succeed(id)?, request), request)
    }

    pub(crate) fn spent(&self) -> u64 {
        self.boundary.ledger().spent(&Quota::new("calls", 0)).unwrap()
    }

    /// Runs a request into a fault that leaves its outcome unknown.
    #[track_caller]
    pub(crate) fn lose(&self, request: &Request, path_end: &'static str, fault: Fault) -> LineageId {
        self.proxy.fail(path_end, fault);
        let status = self.run(request);
        let Err(Error::Provider { lineage, .. }) = status else { panic!("{fault:?}: {status:?}") };
        assert_eq!(
            self.run(request).unwrap_err().refusal().unwrap().reason(),
            &Reason::OutcomeUnknown(lineage)
        );
        lineage
    }

    /// Why a request is declined, having checked that it is released.
    #[track_caller]
    pub(crate) fn declined(&self, request: &Request) -> String {
        let (spent, status) = (self.spent(), self.run(request));
        let Err(Error::Declined { why, .. }) = status else { panic!("not declined: {status:?}") };
        assert_eq!(self.spent(), spent);
        why
    }

    /// Every fault at one step, and every way to recover from it: one effect each.
    pub(crate) fn survives_each_fault(&self, path_end: &'static str, case: impl Fn() -> Case) {
        let has_fence = path_end != "/refunds";
        for fault in
            [Fault::DropResponse, Fault::Mask(500), Fault::DropRequest, Fault::Delay, Fault::Refuse(409)]
        {
            for by_fence in [false, true] {
                let Case { request, effects } = case();
                let id = self.lose(&request, path_end, fault);
                let expected =
                    if effects() == 1 { self.boundary.recover(id).unwrap() } else { Status::Fenced };
                let status = match by_fence {
                    false => self.boundary.redeliver(id),
                    true if !has_fence && effects() == 0 => {
                        assert!(cause(self.boundary.fence(id)).starts_with("cannot fence"), "{fault:?}");
                        self.boundary.redeliver(id)
                    }
                    true => {
                        assert_eq!(self.boundary.fence(id).unwrap(), expected, "{fault:?}");
                        if expected == Status::Fenced { self.succeed(id, &request) } else { Ok(expected) }
                    }
                };
                self.proxy.release();
                assert_eq!(
                    (result(status), effects()),
                    (result(self.run(&request)), 1),
                    "{fault:?}, {by_fence}"
                );
            }
        }
        let Case { request, effects } = case();
        self.proxy.fail(path_end, Fault::Duplicate);
        result(self.run(&request));
        assert_eq!((self.proxy.release(), effects()), (vec![200], 1));
    }

    /// A delayed request and its fence set off together. Whichever wins, the ledger agrees with the service.
    pub(crate) fn survives_races(&self, path_end: &'static str, case: impl Fn() -> Case) {
        let mut fences_won = 0;
        for round in 0..30 {
            let Case { request, effects } = case();
            let id = self.lose(&request, path_end, Fault::Delay);
            let status = thread::scope(|scope| {
                scope.spawn(|| {
                    thread::sleep(Duration::from_millis(round * round / 4));
                    self.proxy.release()
                });
                self.boundary.fence(id).unwrap()
            });
            assert!(matches!((&status, effects()), (Status::Fenced, 0) | (Status::Done(_), 1)), "{status:?}");
            fences_won += usize::from(status == Status::Fenced);
        }
        println!("{path_end}: the fence won {fences_won} of 30 races");
    }

    /// An agent retries and recovers at random while half of its POSTs fail, until it has its effect.
    pub(crate) fn survives_random_schedules(&self, case: impl Fn() -> Case) {
        const SCHEDULES: u64 = 50;
        for seed in 0..SCHEDULES {
            let (Case { request, effects }, mut dice) = (case(), Rng::with_seed(seed));
            self.proxy.fail_at_random(Some(dice.fork()));
            let done = (0..200).any(|_| {
                for lineage in self.boundary.ledger().unsettled().unwrap() {
                    let id = lineage.id();
                    let _ = match (lineage.status(), dice.u8(..4)) {
                        (Status::Fenced, 0) => self.boundary.ledger().release(id).map(|()| Status::Released),
                        (Status::Fenced, _) => self.succeed(id, &request),
                        (_, 0) => self.boundary.redeliver(id),
                        (_, 1) => self.boundary.recover(id),
                        _ => self.boundary.fence(id),
                    };
                }
                if dice.u8(..4) == 0 {
                    self.proxy.release();
                }
                matches!(self.run(&request), Ok(Status::Done(_)))
            });
            self.proxy.release();
            assert_eq!((done, effects(), self.spent()), (true, 1, seed + 1), "seed {seed}");
        }
    }
}
