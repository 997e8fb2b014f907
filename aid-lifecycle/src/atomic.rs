//! The atomic profile: the claim, the effect and its outcome are one transaction, so no outcome is ever unknown.

use std::fmt;

use crate::{
    Boundary, BoxError, Error, Invocation, Ledger, Outcome, Reason, Request, Stage, Status, books::Books,
    boundary::claim, machine::Witness,
};

/// A provider whose whole state is [`Records`] in the ledger's store. It must have no effect anywhere else.
pub trait AtomicProvider: Sync {
    /// The name that requests [give](Request::via).
    fn name(&self) -> &str;

    /// The current state of what `request` acts on. Asked only if the request [expects](Request::expecting) one.
    fn state(&self, request: &Request, records: &mut Records<'_>) -> Result<String, BoxError>;

    /// Makes the effect. Its writes are kept only with [`Outcome::Done`]; on an error, not even the claim is.
    fn apply(&self, request: &Request, records: &mut Records<'_>) -> Result<Outcome, BoxError>;
}

/// An [`AtomicProvider`]'s own rows, inside the transaction.
pub struct Records<'a> {
    rows: &'a mut dyn Rows,
    provider: &'a str,
}

/// Keeps the lifetime of a transaction's view out of [`Records`].
trait Rows {
    fn read(&mut self, key: &str) -> Result<Option<String>, Error>;
    fn write(&mut self, key: String, value: Option<&str>);
}

impl Rows for Books<'_> {
    fn read(&mut self, key: &str) -> Result<Option<String>, Error> {
        self.get(key)
    }

    fn write(&mut self, key: String, value: Option<&str>) {
        self.set(key, value.as_ref());
    }
}

impl Records<'_> {
    fn key(&self, name: &str) -> String {
        format!("record/{}/{}", hex::encode(self.provider), hex::encode(name))
    }

    /// Reads a row.
    pub fn get(&mut self, name: &str) -> Result<Option<String>, Error> {
        self.rows.read(&self.key(name))
    }

    /// Writes a row, or with `None` deletes it.
    pub fn set(&mut self, name: &str, value: Option<&str>) {
        self.rows.write(self.key(name), value);
    }
}

impl fmt::Debug for Records<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Records").field("provider", &self.provider).finish_non_exhaustive()
    }
}

impl Ledger {
    /// Reads or sets up an [`AtomicProvider`]'s rows, in one transaction.
    pub fn records<T: Send>(
        &self,
        provider: &str,
        work: impl FnOnce(&mut Records<'_>) -> Result<T, Error> + Send,
    ) -> Result<T, Error> {
        self.transact(|books| work(&mut Records { rows: books, provider }))
    }
}

impl Boundary {
    /// H3, D2, the effect and its outcome, all or nothing.
    pub fn commit_atomic(
        &self,
        invocation: &Invocation,
        provider: &dyn AtomicProvider,
    ) -> Result<Status, Error> {
        self.authenticate(invocation)?;
        let (id, request) = (invocation.capability.lineage(), &invocation.request);
        Stage::Claim.requires(
            provider.name() == request.provider(),
            Reason::NoSuchProvider(request.provider().into()),
        )?;
        let failed = |cause| Error::Provider { lineage: id, cause };
        self.ledger.update(id, Stage::Claim, |books, lineage| {
            if let Some(receipt) = claim(books, lineage, invocation, provider.name())? {
                return Ok(Status::Done(receipt));
            }
            let before_effect = books.changes.clone();
            let mut records = Records { rows: books, provider: provider.name() };
            if let Some(expected) = request.expected_state() {
                let state = provider.state(request, &mut records).map_err(failed)?;
                Stage::Commit.requires(state == expected, Reason::StateChanged)?;
            }
            let outcome = provider.apply(request, &mut records).map_err(failed)?;
            if outcome == Outcome::NoEffect {
                books.changes = before_effect;
            }
            books.close(lineage, &lineage.idempotency_key(), outcome, Witness::Provider)
        })
    }
}
