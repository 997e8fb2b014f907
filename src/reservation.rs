//! Quotas and at-most-once effects. The ledger and the journal cannot commit together, so the order is reserve,
//! journal, claim.

use aid_lifecycle::{self as ledger, Admission, Claim, Ledger, LineageId};
use authz_policy::{Budget, Reason};
use ifc_lattice::Label;

use crate::{Error, Part, Seen, messages::Parcel, runtime::Runtime};

/// The vault's name for the results of at-most-once effects, which can cross sessions.
const RESULTS: &str = "effects";

/// What the ledger says of a call.
pub(crate) enum Standing<T> {
    Free(T),
    Done(LineageId, Seen),
    Refused(Reason),
}

/// A reservation. Unless it is claimed, it is given back.
#[derive(Debug)]
pub(crate) struct Reserved {
    ledger: Ledger,
    lineage: LineageId,
    unclaimed: Option<ledger::Reservation>,
    is_once: bool,
}

/// A claimed reservation. Dropping it leaves the outcome unknown.
#[derive(Debug)]
pub(crate) struct Claimed {
    claim: Claim,
    is_once: bool,
}

impl Runtime {
    pub(crate) fn preview(&self, tool: &str, budget: &Budget) -> Result<Standing<()>, Error> {
        self.standing(tool, self.ledger.preview(&budget.intent), |()| ())
    }

    pub(crate) fn reserve(&self, tool: &str, budget: &Budget) -> Result<Standing<Reserved>, Error> {
        self.standing(tool, self.ledger.reserve(&budget.intent), |reservation| Reserved {
            ledger: self.ledger.clone(),
            lineage: reservation.lineage(),
            unclaimed: Some(reservation),
            is_once: budget.is_once,
        })
    }

    fn standing<T, U>(
        &self,
        tool: &str,
        answer: Result<Admission<T>, ledger::Error>,
        hold: impl FnOnce(T) -> U,
    ) -> Result<Standing<U>, Error> {
        Ok(match answer {
            Ok(Admission::Granted(granted)) => Standing::Free(hold(granted)),
            Ok(Admission::Done(receipt)) => Standing::Done(receipt.lineage(), self.result_of(&receipt)?),
            Err(ledger::Error::Refused(refusal)) => Standing::Refused(self.rules.over_budget(tool, &refusal)),
            Err(error) => return Err(error.into()),
        })
    }

    /// The stored result or, if an operator settled the effect or the result was erased, what the ledger has.
    fn result_of(&self, receipt: &ledger::Receipt) -> Result<Seen, Error> {
        let stored = self
            .store
            .get(RESULTS, &receipt.lineage().to_string())?
            .map(|bytes| Parcel::unpack(&bytes))
            .transpose()?;
        let told = Some(receipt.result()).filter(|text| !text.is_empty()).unwrap_or("This was done earlier.");
        let (label, parts) = stored
            .map_or((Label::UNTRUSTED, vec![told.into()]), |parcel| (parcel.marks.into(), parcel.parts));
        Ok(Seen { parts, label, handle: None })
    }
}

impl Reserved {
    pub(crate) fn lineage(&self) -> LineageId {
        self.lineage
    }

    pub(crate) fn claim(mut self) -> Result<Claimed, Error> {
        let reservation = self.unclaimed.take().ok_or(Error::Erased("the reservation"))?;
        Ok(Claimed { claim: self.ledger.claim(reservation)?, is_once: self.is_once })
    }
}

impl Drop for Reserved {
    fn drop(&mut self) {
        if self.unclaimed.is_some()
            && let Err(error) = self.ledger.release(self.lineage)
        {
            tracing::warn!(%error, "a reservation could not be given back, so it lasts until it expires");
        }
    }
}

impl Claimed {
    pub(crate) fn idempotency_key(&self) -> Option<&str> {
        self.is_once.then(|| self.claim.idempotency_key())
    }

    /// The effect happened, and a retry is to be shown `parts`.
    pub(crate) fn succeeded(self, runtime: &Runtime, label: &Label, parts: &[Part]) -> Result<(), Error> {
        if self.is_once {
            runtime.store.put(
                RESULTS,
                &self.claim.lineage().to_string(),
                &Parcel::pack(label, parts.into())?,
            )?;
        }
        self.close(runtime, ledger::Outcome::Done(String::new()))
    }

    pub(crate) fn had_no_effect(self, runtime: &Runtime) -> Result<(), Error> {
        self.close(runtime, ledger::Outcome::NoEffect)
    }

    /// A failure is no proof of no effect: quota stays spent, and an at-most-once effect stays unknown.
    pub(crate) fn left_in_doubt(self, runtime: &Runtime) -> Result<(), Error> {
        if self.is_once { Ok(()) } else { self.close(runtime, ledger::Outcome::Done(String::new())) }
    }

    fn close(self, runtime: &Runtime, outcome: ledger::Outcome) -> Result<(), Error> {
        Ok(runtime.ledger.finish(self.claim, outcome).map(drop)?)
    }
}
