//! Processes that share a journal, a ledger and a bank.

use std::{
    ops::Deref,
    sync::{Arc, Mutex},
    time::{Duration, SystemTime},
};

use agent_authz::{
    Action, Answer, Authorizer, Decision, EffectStatus, Error, Permit, Policy,
    audit::{MemoryStore, SigningKey},
    effects::LexicalFs,
    lifecycle,
};
use serde_json::json;

use crate::{
    bank::{Abilities, Bank, Line},
    faults::{Disk, Fault, Faults, FaultyJournal, FaultyLedger},
};

pub(crate) use crate::expect::Expect;

pub(crate) const ALL: Abilities = Abilities { looks_up: true, keeps_keys: true, fences: true };
pub(crate) const NONE: Abilities = Abilities { looks_up: false, keeps_keys: false, fences: false };

pub(crate) fn key() -> SigningKey {
    SigningKey::from_seed(&[1; 32])
}

pub(crate) fn refund(order: &str) -> Action {
    Action::new("refund", json!({"order": order, "cents": 900}))
}

pub(crate) fn ship(order: &str) -> Action {
    Action::new("ship", json!({"order": order}))
}

/// `rules` go before the tables.
pub(crate) fn policy(abilities: Abilities, rules: &str) -> Policy {
    let Abilities { looks_up, keeps_keys, fences } = abilities;
    let keys = [
        (true, "key_argument = 'request_id'"),
        (looks_up, "lookup = 'find_shipment', found = 'id'"),
        (keeps_keys, "key_lifetime = '24h'"),
        (fences, "fence = 'stop_shipment'"),
    ];
    let keys = Vec::from_iter(keys.into_iter().filter_map(|(is_on, key)| is_on.then_some(key))).join(", ");
    let once = "once = { by = ['order'], scope = 'agent', window = '30d' }";
    let tools = format!(
        "[tools]
        refund = {{ {once}, delivery = {{ provider = 'bank.pay_back' }} }}
        top_up = {{ once = true, delivery = {{ provider = 'bank.pay_back', state_argument = 'paid_so_far' }} }}
        ship = {{ {once}, delivery = {{ {keys} }} }}
        read = {{ read = 'path' }}"
    );
    format!("version = 1\ndefault = 'allow'\n{rules}\n{tools}").parse().unwrap()
}

#[derive(Clone)]
pub(crate) struct Shop {
    pub(crate) policy: Policy,
    pub(crate) disk: Arc<Disk>,
    pub(crate) ledger: Arc<dyn lifecycle::Store>,
    pub(crate) bank: Bank,
    pub(crate) ahead: Arc<Mutex<Duration>>,
}

#[derive(Clone)]
pub(crate) struct Process {
    authz: Authorizer,
    pub(crate) line: Arc<Line>,
}

impl Shop {
    pub(crate) fn new(abilities: Abilities, rules: &str) -> Shop {
        Shop::under(policy(abilities, rules), abilities)
    }

    pub(crate) fn under(policy: Policy, abilities: Abilities) -> Shop {
        Shop {
            policy,
            disk: Disk::of(Arc::new(MemoryStore::new())),
            ledger: Arc::new(lifecycle::MemoryStore::new()),
            bank: Bank { store: Arc::new(lifecycle::MemoryStore::new()), row: "shop".into(), abilities },
            ahead: Arc::default(),
        }
    }

    pub(crate) fn wait(&self, time: Duration) {
        *self.ahead.lock().unwrap() += time;
    }

    pub(crate) fn start(&self) -> Process {
        self.start_with(Faults::default()).unwrap()
    }

    /// The agent and its session are named after the bank's row.
    pub(crate) fn start_with(&self, faults: Faults) -> Result<Process, Error> {
        let faults = Arc::new(faults);
        let line =
            Arc::new(Line { bank: self.bank.clone(), faults: faults.clone(), meanwhile: Mutex::default() });
        let (tools, ahead) = (line.clone(), self.ahead.clone());
        let builder = Authorizer::builder(self.policy.clone())
            .workspace("/ws")
            .file_system(LexicalFs)
            .agent(&self.bank.row)
            .session(&self.bank.row)
            .store(Arc::new(FaultyJournal(self.disk.clone(), faults.clone())))
            .ledger(Arc::new(FaultyLedger(self.ledger.clone(), faults)))
            .clock(move || SystemTime::now() + *ahead.lock().unwrap())
            .provider("bank", line.clone())
            .tool_runner(move |tool, args, key| tools.run(tool, args, key));
        Ok(Process { authz: builder.build()?, line })
    }
}

impl Deref for Process {
    type Target = Authorizer;

    fn deref(&self) -> &Authorizer {
        &self.authz
    }
}

impl Process {
    /// Checks the call, with a person who approves it if asked.
    pub(crate) fn approved(&self, action: Action) -> Decision {
        match self.check(action) {
            Decision::Ask(request) => self.resolve(request.id(), Answer::once().by("ana")),
            decision => decision,
        }
    }

    /// Commits the permit, or runs its tool. Returns what the caller then knows.
    pub(crate) fn carry_out(&self, permit: Permit) -> EffectStatus {
        if permit.needs_commit() {
            return permit.commit().map_or(EffectStatus::Unknown, |committed| committed.status());
        }
        let outcome = self.line.run(permit.tool(), permit.args(), permit.idempotency_key().unwrap());
        match permit.finish(outcome) {
            Ok(seen) if seen.to_string().contains("re_") => EffectStatus::Done,
            _ => EffectStatus::Unknown,
        }
    }

    /// Carries the call out into a fault that leaves its outcome unknown.
    #[track_caller]
    pub(crate) fn lose(&self, action: Action, fault: Fault) -> lifecycle::LineageId {
        let permit = self.approved(action).permit();
        let effect = permit.effect().unwrap();
        self.line.faults.cue("deliver", fault);
        assert_eq!(self.carry_out(permit), EffectStatus::Unknown);
        effect
    }

    /// The status and the note of the one effect that recovery finds.
    #[track_caller]
    pub(crate) fn recover_one(&self) -> (EffectStatus, String) {
        let recovered = self.recover().unwrap();
        let [only] = &recovered[..] else { panic!("{recovered:#?}") };
        (only.status(), only.note().into())
    }
}
