//! Sub-agents: narrower sessions that start with their parent's label and share its budgets.

use authz_session::{Change, DelegationChain, NewEntry, WriteTarget};
use cap_pattern::Pattern;
use fava_graph::Fact;

use crate::{Authorizer, Error, Seen};

const MAX_DEPTH: usize = 32;

/// What a sub-agent may do, within what its parent may.
#[derive(Clone, Debug)]
#[must_use]
pub struct Delegation {
    session: String,
    ring: u8,
    ceiling: Option<Vec<Pattern>>,
}

impl Delegation {
    /// To the session with this id: a new one, or one that the same parent has delegated to before.
    pub fn to(session: impl Into<String>) -> Delegation {
        Delegation { session: session.into(), ring: 0, ceiling: None }
    }

    /// Denies all that these patterns do not cover.
    pub fn only(self, patterns: impl IntoIterator<Item = Pattern>) -> Delegation {
        Delegation { ceiling: Some(patterns.into_iter().collect()), ..self }
    }

    /// Binds it by the policy's rings up to this level.
    pub fn ring(self, level: u8) -> Delegation {
        Delegation { ring: level, ..self }
    }
}

impl Authorizer {
    /// Opens a sub-agent's session, and gives it `prompt` under this session's label.
    ///
    /// It inherits the user's words and task, every limit of this handle, and the budgets. The prompt is a model's
    /// text, so it asks for nothing and vouches for nothing.
    pub fn delegate(&self, delegation: Delegation, prompt: &str) -> Result<Authorizer, Error> {
        let state = self.session.state()?;
        let (turns, supplied, label) = (state.user_turns.clone(), state.origins.planted(), state.label());
        let chain = self.chain_for(&delegation, state.delegation.clone(), turns.len())?;
        drop(state);

        let child = self.session(&delegation.session)?;
        let mut transaction = child.session.begin();
        loop {
            let state = transaction.state()?;
            if state.delegation.ancestors != chain.ancestors && !state.is_fresh() {
                return Err(Error::Delegation("that session is in use, and is no child of this one"));
            }
            let mut changes: Vec<_> = turns.iter().skip(state.delegation.inherited).cloned().collect();
            changes.push(Change::Delegated(chain.clone()));
            changes.push(Change::Supplied(supplied.clone()));
            changes.push(Change::Observed(label.marks().collect()));
            if transaction.append(self.entry_for_another("delegated", changes))?.is_some() {
                break;
            }
        }
        drop(transaction);
        child.observe(label, prompt)?;
        Ok(child)
    }

    /// This session's own `chain`, extended by this handle and by the delegation.
    fn chain_for(
        &self,
        delegation: &Delegation,
        mut chain: DelegationChain,
        turns: usize,
    ) -> Result<DelegationChain, Error> {
        let ceiling =
            delegation.ceiling.as_deref().map(|patterns| self.policy().anchor(patterns)).transpose()?;
        chain.ancestors.push(self.session.id.clone());
        chain.agent.get_or_insert_with(|| self.caller.agent.clone());
        chain.ring = chain.ring.max(self.caller.ring).max(delegation.ring);
        chain.ceilings.extend(self.caller.ceilings.iter().cloned().chain(ceiling));
        chain.tokens.extend(self.caller.token_terms());
        chain.inherited = turns;
        if chain.ancestors.contains(&delegation.session) {
            return Err(Error::Delegation("a session cannot be its own descendant"));
        }
        if chain.ancestors.len() > MAX_DEPTH {
            return Err(Error::Delegation("delegations nest at most 32 deep"));
        }
        Ok(chain)
    }

    /// Gives a sub-agent's answer to its parent, under the sub-agent's label. Show the parent's model what this returns.
    pub fn report_back(&self, text: &str) -> Result<Seen, Error> {
        let state = self.session.state()?;
        let (parent, supplied, label) =
            (state.delegation.ancestors.last().cloned(), state.origins.planted(), state.label());
        drop(state);
        let parent = self.session(&parent.ok_or(Error::Delegation("this session has no parent"))?)?;
        parent.session.record(self.entry_for_another("answered", vec![Change::Supplied(supplied)]))?;
        parent.observe(label, text)
    }

    /// A sub-agent works on its ancestors' files, so its writes void their facts too.
    pub(crate) fn notify_of_writes(
        &self,
        ancestors: &[String],
        facts: &[Fact],
        files: &[WriteTarget],
    ) -> Result<(), Error> {
        for ancestor in ancestors.iter().filter(|_| !facts.is_empty() || !files.is_empty()) {
            let change = Change::Disturbed { facts: facts.into(), files: files.into() };
            self.session(ancestor)?.session.record(self.entry_for_another("disturbed", vec![change]))?;
        }
        Ok(())
    }

    fn entry_for_another(&self, event: &'static str, changes: Vec<Change>) -> NewEntry<'_> {
        NewEntry { decided_by: self.session.id.as_str().into(), ..NewEntry::of(event, changes) }
    }
}
