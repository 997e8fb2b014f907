//! One transaction's view of the ledger: it runs the transition function, and keeps quotas and indexes in step.

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{
    Changes, Error, Intent, Lineage, LineageId, Outcome, Quota, Reason, Receipt, Stage, Status, View,
    crypto::{Digest, json},
    intent::Charge,
    key::Signature,
    lineage::Step,
    machine::{Event, Now, Phase, State, Witness},
    time::Millis,
};

pub(crate) const HEADER: &str = "header";
pub(crate) const RESERVATIONS: &str = "reservations";

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Header {
    pub(crate) version: u32,
    pub(crate) epoch: u64,
    pub(crate) policy: Option<String>,
}

/// Something that falls due. The keys of these rows sort by time.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Due {
    Expiry(LineageId),
    Lapse { meter: Digest, amount: u64 },
}

pub(crate) struct Books<'a> {
    view: &'a mut dyn View,
    pub(crate) changes: Changes,
    pub(crate) now: Now,
    policy: Option<String>,
}

/// Reads the version first, so that a newer format is refused by name and not for a changed field.
pub(crate) fn decode_versioned<T: DeserializeOwned>(what: &str, text: &str) -> Result<T, Error> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    let Versioned { version: found } =
        serde_json::from_str(text).map_err(|cause| Error::malformed(what, cause))?;
    if found != crate::VERSION {
        return Err(Error::Version { found });
    }
    serde_json::from_str(text).map_err(|cause| Error::malformed(what, cause))
}

fn decode<T: DeserializeOwned>(key: &str, row: &str) -> Result<T, Error> {
    serde_json::from_str(row).map_err(|cause| Error::malformed(format!("the ledger's row `{key}`"), cause))
}

impl<'a> Books<'a> {
    pub(crate) fn open(view: &'a mut dyn View, time_ms: Millis) -> Result<Self, Error> {
        // An emptied store has forgotten what was done, and must not pass for a new one.
        let header = view.get(HEADER)?.ok_or_else(|| Error::store("the ledger has been erased"))?;
        let Header { epoch, policy, .. } = decode_versioned("the ledger's header", &header)?;
        Ok(Self { view, changes: Changes::new(), now: Now { time_ms, epoch }, policy })
    }

    pub(crate) fn get<T: DeserializeOwned>(&mut self, key: &str) -> Result<Option<T>, Error> {
        match self.changes.get(key) {
            Some(changed) => changed.as_deref().map(|row| decode(key, row)).transpose(),
            None => self.view.get(key)?.map(|row| decode(key, &row)).transpose(),
        }
    }

    pub(crate) fn set(&mut self, key: String, value: Option<&impl Serialize>) {
        self.changes.insert(key, value.map(json));
    }

    pub(crate) fn remove(&mut self, key: String) {
        self.changes.insert(key, None);
    }

    /// The rows of a table, as they were when the transaction began.
    pub(crate) fn table<T: DeserializeOwned>(&mut self, name: &str) -> Result<Vec<T>, Error> {
        // `0` is the character after `/`.
        self.view
            .range(&format!("{name}/"), &format!("{name}0"))?
            .iter()
            .map(|(key, row)| decode(key, row))
            .collect()
    }

    pub(crate) fn find(&mut self, id: LineageId) -> Result<Option<Lineage>, Error> {
        self.get(&format!("lineage/{id}"))
    }

    pub(crate) fn load(&mut self, id: LineageId, stage: Stage) -> Result<Lineage, Error> {
        self.find(id)?.ok_or_else(|| stage.refuses(Reason::NoSuchLineage(id)))
    }

    pub(crate) fn unclaimed(&mut self) -> Result<Vec<Lineage>, Error> {
        let expiring = self.table("due")?.into_iter().filter_map(|due| match due {
            Due::Expiry(id) => Some(id),
            Due::Lapse { .. } => None,
        });
        expiring.map(|id| self.load(id, Stage::Recover)).collect()
    }

    /// H1.
    pub(crate) fn bind(&mut self, intent: &Intent) -> Result<Lineage, Error> {
        let in_force = self.policy.as_ref().is_none_or(|policy| *policy == intent.policy);
        Stage::Bind.requires(in_force, Reason::PolicyChanged)?;
        Lineage::bind(intent, self.now)
    }

    /// H2. If the same effect is already done, it reserves nothing and returns the receipt.
    pub(crate) fn reserve(
        &mut self,
        lineage: &mut Lineage,
        actor: Digest,
        confirmation: Option<Signature>,
    ) -> Result<Option<Receipt>, Error> {
        let event = Event::Reserve { actor, confirmation };
        // Only a request that is otherwise in order learns what became of its twin.
        self.next_state(lineage, &event, Stage::Reserve)?;
        if let Some(identity) = lineage.identity {
            let key = format!("once/{}", identity.digest);
            if let Some(id) = self.get(&key)? {
                let twin = self.load(id, Stage::Reserve)?;
                match twin.status() {
                    Status::Done(_) if twin.has_lapsed(self.now) || identity.repeats == Some(id) => {}
                    Status::Done(receipt) => return Ok(Some(receipt)),
                    Status::Unknown => return Err(Stage::Reserve.refuses(Reason::OutcomeUnknown(id))),
                    _ => return Err(Stage::Reserve.refuses(Reason::AlreadyReserved(id))),
                }
                lineage.displaced = Some(id);
            }
            self.set(key, Some(&lineage.id()));
        }
        self.apply(lineage, event, Stage::Reserve).map(|()| None)
    }

    /// Records a terminal answer about the attempt that has `key`.
    pub(crate) fn settle(
        &mut self,
        lineage: &mut Lineage,
        key: &str,
        outcome: Outcome,
        witness: Witness,
    ) -> Result<(), Error> {
        let result = if let Outcome::Done(result) = outcome { Some(result) } else { None };
        let digest = result.as_ref().map(|result| lineage.salt.digest("result", result));
        lineage.result = lineage.result.take().or(result);
        self.apply(lineage, Event::Settle { key: key.to_owned(), result: digest, witness }, Stage::Settle)
    }

    /// Settles, and releases if that was the first news of no effect. A fence that recovery set is left to recovery.
    pub(crate) fn close(
        &mut self,
        lineage: &mut Lineage,
        key: &str,
        outcome: Outcome,
        witness: Witness,
    ) -> Result<Status, Error> {
        let before = lineage.state;
        self.settle(lineage, key, outcome, witness)?;
        if lineage.state != before && lineage.state.phase == Phase::Fenced {
            self.apply(lineage, Event::Release, Stage::Settle)?;
        }
        Ok(lineage.status())
    }

    /// The time as a lineage sees it, which never runs backwards.
    pub(crate) fn now_for(&self, lineage: &Lineage) -> Now {
        Now { time_ms: self.now.time_ms.max(lineage.changed_ms()), ..self.now }
    }

    fn next_state(&self, lineage: &Lineage, event: &Event, stage: Stage) -> Result<State, Error> {
        lineage
            .terms
            .step(lineage.state, event, self.now_for(lineage))
            .map_err(|reason| stage.refuses(reason))
    }

    /// The only way in which a lineage changes state.
    pub(crate) fn apply(&mut self, lineage: &mut Lineage, event: Event, stage: Stage) -> Result<(), Error> {
        let (before, after) = (lineage.state, self.next_state(lineage, &event, stage)?);
        if before == after {
            return Ok(());
        }
        self.remove(index_row(lineage).0);
        lineage.history.push(Step { at: self.now_for(lineage), event });
        lineage.state = after;
        match (before.holds_quota(), after.holds_quota()) {
            (false, true) => self.charge(lineage)?,
            (true, false) => self.refund(lineage)?,
            _ => {}
        }
        self.save(lineage);
        Ok(())
    }

    pub(crate) fn save(&mut self, lineage: &Lineage) {
        let closed = lineage.state.is_closed();
        if !closed {
            let (key, row) = index_row(lineage);
            self.changes.insert(key, Some(row));
        }
        self.set(format!("lineage/{}", lineage.id()), (!(closed && lineage.transient)).then_some(lineage));
    }

    /// Releases the reservations that were not claimed in time, and takes old charges out of their windows.
    pub(crate) fn sweep(&mut self) -> Result<(), Error> {
        for (key, _) in self.view.range("due/", &format!("due/{:020}0", self.now.time_ms))? {
            // An earlier row's release may have removed this one.
            match self.get(&key)? {
                Some(Due::Lapse { meter, amount }) => self.credit(meter, amount)?,
                Some(Due::Expiry(id)) => {
                    let mut lineage = self.load(id, Stage::Recover)?;
                    self.apply(&mut lineage, Event::Release, Stage::Recover)?;
                }
                None => {}
            }
            self.remove(key);
        }
        Ok(())
    }

    pub(crate) fn spent(&mut self, meter: Digest) -> Result<u64, Error> {
        Ok(self.get(&format!("meter/{meter}"))?.unwrap_or(0))
    }

    fn set_spent(&mut self, meter: Digest, spent: u64) {
        self.set(format!("meter/{meter}"), (spent > 0).then_some(&spent));
    }

    fn credit(&mut self, meter: Digest, amount: u64) -> Result<(), Error> {
        self.spent(meter).map(|spent| self.set_spent(meter, spent.saturating_sub(amount)))
    }

    fn charge(&mut self, lineage: &Lineage) -> Result<(), Error> {
        for (Charge { quota, amount }, lapse) in charges(lineage) {
            let (meter, &Quota { limit, .. }, &amount) = (quota.meter(), quota, amount);
            let spent = self.spent(meter)?;
            let left = limit.saturating_sub(spent);
            if amount > left {
                let quota = quota.name.clone();
                return Err(Stage::Reserve.refuses(Reason::QuotaExhausted {
                    quota,
                    limit,
                    left,
                    needed: amount,
                }));
            }
            self.set_spent(meter, spent + amount);
            if let Some(key) = lapse {
                self.set(key, Some(&Due::Lapse { meter, amount }));
            }
        }
        Ok(())
    }

    /// Gives back the quota, and the effect's identity to the finished lineage that had it before, if any.
    fn refund(&mut self, lineage: &Lineage) -> Result<(), Error> {
        for (Charge { quota, amount }, lapse) in charges(lineage) {
            if let Some(key) = lapse {
                if self.get::<Due>(&key)?.is_none() {
                    continue;
                }
                self.remove(key);
            }
            self.credit(quota.meter(), *amount)?;
        }
        if let Some(identity) = lineage.identity {
            let displaced = lineage.displaced.map(|id| self.find(id)).transpose()?.flatten();
            self.set(format!("once/{}", identity.digest), displaced.map(|earlier| earlier.id()).as_ref());
        }
        Ok(())
    }

    /// Deletes a closed lineage, unless it still has a retry to answer.
    pub(crate) fn forget(&mut self, lineage: &Lineage) -> Result<bool, Error> {
        if let Some(identity) = lineage.identity {
            if lineage.state.holds_quota() && !lineage.has_lapsed(self.now) {
                return Ok(false);
            }
            let key = format!("once/{}", identity.digest);
            if self.get(&key)? == Some(lineage.id()) {
                self.remove(key);
            }
        }
        self.remove(format!("lineage/{}", lineage.id()));
        Ok(true)
    }
}

fn due_key(time_ms: Millis, id: LineageId, what: impl std::fmt::Display) -> String {
    format!("due/{time_ms:020}/{id}/{what}")
}

/// The row through which an open lineage is found: by the sweep until it is claimed, and then by recovery.
fn index_row(lineage: &Lineage) -> (String, String) {
    let id = lineage.id();
    if lineage.state.is_unclaimed() {
        (due_key(lineage.state.deadline_ms, id, "expiry"), json(&Due::Expiry(id)))
    } else {
        (format!("unsettled/{id}"), json(&id))
    }
}

/// Each charge, with the key of the row that takes it out of its window. The first step is the reservation.
fn charges(lineage: &Lineage) -> impl Iterator<Item = (&Charge, Option<String>)> {
    let reserved_ms = lineage.history.first().map_or(0, |step| step.at.time_ms);
    lineage.charges.iter().enumerate().map(move |(index, charge)| {
        (
            charge,
            charge
                .quota
                .window
                .map(|window| due_key(reserved_ms.saturating_add(window), lineage.id(), index)),
        )
    })
}
