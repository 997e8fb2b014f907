//! Narrower handles, sub-agents, and the channels between agents.

use agent_authz::Delegation;
use pyo3::prelude::*;

use crate::{
    authorizer::Authorizer,
    error::{invalid, raise},
    parse,
    permit::Seen,
};

#[pymethods]
impl Authorizer {
    /// A handle on the same session whose calls are journaled under this agent's name.
    fn as_agent(&self, name: &str) -> Authorizer {
        self.sibling(self.0.as_agent(name))
    }

    /// A handle on the same session that is also bound by the policy's rings up to `level`.
    fn in_ring(&self, py: Python<'_>, level: u8) -> PyResult<Authorizer> {
        self.require_ring(py, level)?;
        Ok(self.sibling(self.0.in_ring(level)))
    }

    /// Opens a sub-agent's session, with this session's labels and limits. It is denied all that the patterns in
    /// `only` do not cover. `prompt` is a model's text, so it vouches for nothing.
    #[pyo3(signature = (session, prompt, *, only=None, ring=0))]
    fn delegate(
        &self,
        py: Python<'_>,
        session: &str,
        prompt: &str,
        only: Option<Vec<String>>,
        ring: u8,
    ) -> PyResult<Authorizer> {
        self.require_ring(py, ring)?;
        let mut delegation = Delegation::to(session).ring(ring);
        if let Some(patterns) = only {
            delegation = delegation.only(parse::patterns(&patterns)?);
        }
        Ok(self.sibling(py.detach(|| self.0.delegate(delegation, prompt)).map_err(raise)?))
    }

    /// Gives a sub-agent's answer and labels to its parent. Show the parent's model what this returns.
    fn report_back(&self, py: Python<'_>, text: &str) -> PyResult<Seen> {
        py.detach(|| self.0.report_back(text)).map(Seen).map_err(raise)
    }

    /// Puts `text` in another session's mailbox. It raises if this session has a label which the other lacks.
    fn post(&self, py: Python<'_>, to: &str, text: &str) -> PyResult<()> {
        py.detach(|| self.0.post(to, text)).map_err(raise)
    }

    /// Takes the oldest message out of this session's mailbox.
    fn receive(&self, py: Python<'_>) -> PyResult<Option<Seen>> {
        Ok(py.detach(|| self.0.receive()).map_err(raise)?.map(Seen))
    }

    /// Puts `text` on the blackboard under `key`, with this session's labels.
    fn publish(&self, py: Python<'_>, key: &str, text: &str) -> PyResult<()> {
        py.detach(|| self.0.publish(key, text)).map_err(raise)
    }

    /// Reads what the blackboard has under `key`. This session takes on its labels.
    fn consult(&self, py: Python<'_>, key: &str) -> PyResult<Option<Seen>> {
        Ok(py.detach(|| self.0.consult(key)).map_err(raise)?.map(Seen))
    }
}

impl Authorizer {
    /// A ring that the policy lacks would bind less than the caller expects.
    fn require_ring(&self, py: Python<'_>, level: u8) -> PyResult<()> {
        let is_defined = py.detach(|| self.0.defines_ring(level));
        is_defined.then_some(()).ok_or_else(|| invalid(format!("the policy has no ring {level}")))
    }
}
