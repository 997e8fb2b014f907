//! A journal and a ledger that belong together each remember the other. So the loss of one, or an old copy in its
//! place, is never taken for a fresh start, which would shed labels or pay twice.

use std::sync::Arc;

use aid_lifecycle::Ledger;
use audit_chain::{Checkpoint, Storage};
use authz_session::NewEntry;

use crate::{Error, runtime::Options};

const KEYS: &str = "keys";
/// The ledger holds the id of its journal's key. The journal holds the ledger's count of reservations.
const JOURNAL_ID: &str = "journal";
const RESERVATIONS: &str = "reservations";

/// How far the builder's stores are known to belong together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Pairing {
    /// They were given one by one, and nothing is checked.
    #[default]
    Unknown,
    Checked,
    /// An operator has accepted that the ledger forgot things.
    AcceptsLedgerLoss,
}

impl crate::Builder {
    /// For `effects accept-loss`: takes the ledger as it is now, or starts a new one. What it has lost can happen
    /// again. Call this before the state is given.
    #[doc(hidden)]
    pub fn dangerously_accept_ledger_loss(mut self) -> Self {
        self.options.pairing = Pairing::AcceptsLedgerLoss;
        self
    }

    #[cfg(any(feature = "sqlite", feature = "postgres"))]
    pub(crate) fn paired(self, journal: Arc<dyn Storage>, ledger: Arc<dyn aid_lifecycle::Store>) -> Self {
        let accepts_loss = self.options.pairing == Pairing::AcceptsLedgerLoss;
        let mut builder = self.store(journal).ledger(ledger);
        builder.options.pairing = if accepts_loss { Pairing::AcceptsLedgerLoss } else { Pairing::Checked };
        builder
    }
}

impl crate::Authorizer {
    /// For `effects accept-loss`: journals who accepted it.
    #[doc(hidden)]
    pub fn record_ledger_loss(&self, operator: &str) -> Result<(), Error> {
        Ok(self.session.record(NewEntry {
            decided_by: operator.into(),
            reasons: vec![
                "the ledger is taken as it is now, and may have forgotten effects and quotas".into(),
            ],
            ..NewEntry::of("repair", Vec::new())
        })?)
    }
}

pub(crate) fn damaged(what: impl Into<String>) -> Error {
    Error::Damaged(what.into())
}

/// Refuses a damaged pair, and binds a new one. Each sign of use is read before the thing that it promises, so that
/// processes can start together on new stores.
pub(crate) fn check(
    journal: &dyn Storage,
    ledger: &Arc<dyn aid_lifecycle::Store>,
    options: &Options,
) -> Result<(), Error> {
    if options.pairing == Pairing::Unknown {
        return Ok(());
    }
    Checkpoint::last_in(journal)
        .and_then(|last| last.map_or(Ok(()), |last| last.check_heads(journal)))
        .map_err(cut)?;
    let checks_ledger = options.pairing == Pairing::Checked;
    let noted = noted_reservations(journal)?;
    let is_used = noted.is_some() || !journal.heads()?.is_empty();
    if is_used && checks_ledger && !Ledger::exists(&**ledger)? {
        return Err(damaged("the ledger is gone or empty, though the journal has been used"));
    }
    let ledger = Ledger::open(ledger.clone())?;
    let owner = ledger.records(KEYS, |records| records.get(JOURNAL_ID))?;
    // Stores of the first release are not bound to each other.
    let needs_key = is_used || owner.is_some() || !ledger.lineages()?.is_empty();
    let key = match journal.get(KEYS, "digest")? {
        Some(key) => key,
        None if needs_key => {
            return Err(damaged("the journal is gone, empty or without its key, though it has been used"));
        }
        None => journal.get_or_put(KEYS, "digest", &options.random::<32>()?)?,
    };
    let key = key.as_array().ok_or_else(|| damaged("the journal's key has the wrong length"))?;
    let id = audit_chain::DigestKey::new(key).digest(b"pairing").to_string();
    match (&owner, noted) {
        (Some(owner), _) if *owner != id => return Err(damaged("the ledger belongs to another journal")),
        (None, Some(_)) if checks_ledger => {
            return Err(damaged("the ledger is not the one that the journal knew"));
        }
        (Some(_), Some(noted)) if checks_ledger => return check_count(&ledger, noted),
        _ => {}
    }
    journal.sync()?;
    ledger.records(KEYS, |records| {
        records.set(JOURNAL_ID, Some(&id));
        Ok(())
    })?;
    note_reservations(journal, ledger.reservations()?)
}

fn check_count(ledger: &Ledger, noted: u64) -> Result<(), Error> {
    match noted.saturating_sub(ledger.reservations()?) {
        0 => Ok(()),
        lost => Err(damaged(format!(
            "the ledger is older than the journal, and lacks the last {lost} of its reservations"
        ))),
    }
}

/// The journal's own failure stays what it is. A broken promise of a checkpoint is damage.
pub(crate) fn cut(error: audit_chain::Error) -> Error {
    match error {
        audit_chain::Error::Broken(broken) => {
            damaged(format!("the journal is not what its checkpoint signed: {broken}"))
        }
        error => error.into(),
    }
}

fn noted_reservations(journal: &dyn Storage) -> Result<Option<u64>, Error> {
    let count = |bytes: Vec<u8>| {
        bytes
            .try_into()
            .map(u64::from_be_bytes)
            .map_err(|_| damaged("the journal's note of the ledger is unreadable"))
    };
    journal.get(KEYS, RESERVATIONS)?.map(count).transpose()
}

pub(crate) fn note_reservations(journal: &dyn Storage, count: u64) -> Result<(), Error> {
    Ok(journal.put(KEYS, RESERVATIONS, &count.to_be_bytes())?)
}
