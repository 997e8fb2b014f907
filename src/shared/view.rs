//! The shared state seldom moves, and reading a durable store costs more than a decision. So a check first goes by
//! what this process knows, and its entry lands only if the store knows no more.

use std::cell::Cell;

use audit_chain::Premise;

use super::Shared;
use crate::Error;

/// One check's knowledge of the shared state.
pub(crate) struct View<'a> {
    shared: &'a Shared,
    assumed: Cell<Option<Premise<'static>>>,
}

impl<'a> View<'a> {
    pub(crate) fn assuming(shared: &'a Shared) -> View<'a> {
        View { shared, assumed: Cell::new(Some(shared.premise())) }
    }

    /// What the store has yet to confirm.
    pub(crate) fn premise(&self) -> Option<Premise<'static>> {
        self.assumed.get()
    }

    /// Reads the store, before anything is decided.
    pub(crate) fn refresh(&self) -> Result<(), Error> {
        self.assumed.set(None);
        self.shared.refresh()
    }

    /// Tests the premise now, before a step that a lost race would not undo. If it has failed, it stays in place:
    /// so the refusal for this error cannot land, and the check is done again.
    pub(crate) fn confirm(&self) -> Result<(), Error> {
        match self.premise() {
            Some(premise) if !premise.holds(&*self.shared.store)? => return Err(Error::Contended),
            _ => self.assumed.set(None),
        }
        Ok(())
    }
}
