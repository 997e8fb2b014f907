//! Sessions whose user cannot be heard, as behind an MCP gateway.

use authz_policy::{ReasonKind, eval::Assessment};
use authz_provenance::Harm;
use authz_session::State;

use super::prepare::PreparedCall;
use crate::{Authorizer, Builder};

impl Builder {
    /// For a program that may never get the user's words. Until they come, a declared tool that only adds or changes
    /// something needs no task to ask for it. Its targets must still be vouched, and a tool that sends, destroys, pays,
    /// gives away or runs commands still asks once the session is untrusted.
    pub fn task_is_optional(mut self) -> Builder {
        self.options.task_is_optional = true;
        self
    }
}

impl Authorizer {
    /// Whether the policy holds calls to what the user asked for.
    #[doc(hidden)]
    pub fn has_task_scope(&self) -> bool {
        self.policy().provenance.enabled
    }
}

pub(super) fn unless_task_is_absent(
    call: &PreparedCall<'_>,
    state: &State,
    assessment: Assessment,
) -> Assessment {
    let is_mild = || {
        call.authz.policy().tools.get(&*call.action.tool).is_some_and(|tool| {
            !tool.is_shell
                && tool.provenance.nature.harm < Harm::Sends
                && tool.provenance.grave_choices.is_empty()
        })
    };
    if !(call.authz.runtime.options.task_is_optional && state.user_turns.is_empty() && is_mild()) {
        return assessment;
    }
    Assessment::all(
        assessment.reasons().iter().filter(|reason| reason.kind() != ReasonKind::OutOfScope).cloned(),
    )
}
