//! Sub-agents: narrower sessions that start with their parent's label and share its budgets.

use cap_pattern::Pattern;
use fava_graph::Fact;

use crate::{
    Authorizer, Error, Seen,
    journal::Draft,
    session::{Change, Place, State},
};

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
        let rules = &self.runtime().rules;
        let anchored = |patterns: Vec<Pattern>| {
            patterns.iter().map(|pattern| rules.anchor(pattern)).collect::<Result<Vec<_>, _>>()
        };
        let ceiling = delegation.ceiling.map(anchored).transpose()?;
        let (mut descent, heritage, planted) = self
            .session
            .inspect(|state| Ok((state.descent.clone(), state.heritage.clone(), state.origins.planted())))?;
        descent.ancestors.push(self.session.id.clone());
        descent.agent.get_or_insert_with(|| self.caller.agent.clone());
        descent.ring = descent.ring.max(self.caller.ring).max(delegation.ring);
        descent.ceilings.extend(self.caller.ceilings.iter().cloned().chain(ceiling));
        descent.inherited = heritage.len();
        if descent.ancestors.contains(&delegation.session) {
            return Err(Error::Delegation("a session cannot be its own descendant"));
        } else if descent.ancestors.len() > MAX_DEPTH {
            return Err(Error::Delegation("delegations nest at most 32 deep"));
        }

        let (child, label) = (self.session(&delegation.session)?, self.label()?);
        let adopt = |state: &mut State| {
            if state.descent.ancestors != descent.ancestors && !state.is_fresh() {
                return Err(Error::Delegation("that session is in use, and is no child of this one"));
            }
            let mut changes: Vec<_> = heritage.iter().skip(state.descent.inherited).cloned().collect();
            let seen = Change::Observed(label.marks().collect());
            changes.extend([Change::Delegated(descent.clone()), Change::Supplied(planted.clone()), seen]);
            Ok((Draft { decided_by: self.session.id.clone().into(), ..Draft::of("delegated", changes) }, ()))
        };
        child.session.commit(adopt, |(), _, _| ())?;
        child.observe(label, prompt)?;
        Ok(child)
    }

    /// Gives a sub-agent's answer to its parent, under the sub-agent's label. Show the parent's model what this returns.
    pub fn report_back(&self, text: &str) -> Result<Seen, Error> {
        let (parent, planted) = self
            .session
            .inspect(|state| Ok((state.descent.ancestors.last().cloned(), state.origins.planted())))?;
        let parent = self.session(&parent.ok_or(Error::Delegation("this session has no parent"))?)?;
        let supplied = || vec![Change::Supplied(planted.clone())];
        parent.session.record(|| Draft {
            decided_by: self.session.id.clone().into(),
            ..Draft::of("answered", supplied())
        })?;
        parent.observe(self.label()?, text)
    }

    /// A sub-agent works on its ancestors' files, so its writes void their facts too.
    pub(crate) fn disturb(&self, ancestors: &[String], facts: &[Fact], files: &[Place]) -> Result<(), Error> {
        let change = || vec![Change::Disturbed { facts: facts.into(), files: files.into() }];
        let draft =
            || Draft { decided_by: self.session.id.clone().into(), ..Draft::of("disturbed", change()) };
        let mut affected = ancestors.iter().filter(|_| !facts.is_empty() || !files.is_empty());
        affected.try_for_each(|ancestor| self.session(ancestor)?.session.record(draft))
    }
}
