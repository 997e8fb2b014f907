//! The shared state seldom moves, and reading a durable store costs more than a decision. So a check first goes by
//! what this process knows, and its entry lands only if the store knows no more.

use std::cell::Cell;

use audit_chain::Premise;

use crate::{error::Error, shared::Shared};

/// One check's knowledge of the shared state.
#[derive(Debug)]
pub struct SharedView<'a> {
    shared: &'a Shared,
    assumed: Cell<Option<Premise<'a>>>,
}

impl<'a> SharedView<'a> {
    pub fn assuming(shared: &'a Shared) -> SharedView<'a> {
        SharedView { shared, assumed: Cell::new(Some(shared.premise())) }
    }

    /// What the store has yet to confirm.
    pub fn premise(&self) -> Option<Premise<'a>> {
        self.assumed.get()
    }

    /// Reads the store, before anything is decided.
    pub fn refresh(&self) -> Result<(), Error> {
        self.assumed.set(None);
        self.shared.refresh()
    }

    /// Tests the premise now, before a step that a lost race would not undo. If it has failed, it stays in place:
    /// so the refusal for this error cannot land, and the check is done again.
    pub fn confirm(&self) -> Result<(), Error> {
        match self.premise() {
            Some(premise) if !premise.holds(&*self.shared.store)? => return Err(Error::Contended),
            _ => self.assumed.set(None),
        }
        Ok(())
    }
}
