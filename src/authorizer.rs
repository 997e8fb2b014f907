//! The main methods of an [`Authorizer`].

use audit_chain::Record;
use authz_policy::{Policy, Verdict, compile::CompiledPolicy};

use crate::{Action, Answer, Authorizer, Builder, Decision, Error, Explanation, Request, check};

impl Authorizer {
    /// Starts setting one up.
    pub fn builder(policy: Policy) -> Builder {
        Builder::new(policy)
    }

    /// Opens another session, or resumes it from its journal. It shares the policy, the stores, the labels on
    /// files, and this handle's agent name, ring and tokens.
    pub fn session(&self, id: &str) -> Result<Authorizer, Error> {
        self.runtime.current()?.open(id, self.caller.as_ref().clone())
    }

    /// Like [`session`](Self::session), but it shares no file labels or budgets with others: for replays and
    /// benchmarks, whose sessions touch nothing in common.
    pub fn isolated_session(&self, id: &str) -> Result<Authorizer, Error> {
        Ok(self.session(id)?.narrowed(|caller| caller.realm = id.into()))
    }

    /// The session's id.
    pub fn session_id(&self) -> &str {
        &self.session.id
    }

    /// Decides whether a call may run, and records the decision. Any failure is a denial that names it.
    ///
    /// The retry of an effect whose outcome was lost first has it [recovered](Self::recover), and so may wait for a
    /// provider.
    pub fn check(&self, action: Action) -> Decision {
        check::check(self, action, None)
    }

    /// Answers an ask, and checks its call again. An approval waives only the reasons that the request showed.
    pub fn resolve(&self, request: &str, answer: Answer) -> Decision {
        check::resolve(self, request, &answer)
    }

    /// The asks of this session that wait for an answer, oldest first, with the reasons that they have now.
    pub fn open_requests(&self) -> Result<Vec<Request>, Error> {
        check::open_requests(&*self.current()?)
    }

    /// Answers an ask without running its call, as from another process. After a yes, the same call passes when it is
    /// next checked. Unlike [`resolve`](Self::resolve), it vouches for no value.
    pub fn answer(&self, request: &str, answer: Answer) -> Result<(), Error> {
        check::answer(&*self.current()?, request, &answer)
    }

    /// What [`check`](Self::check) would say now, with no side effect and no record.
    pub fn explain(&self, action: Action) -> Explanation {
        check::explain(self, action)
    }

    /// Whether some call of `tool` might run, if need be with an approval. Hide the others from the model.
    pub fn could_allow(&self, tool: &str) -> bool {
        let options = &self.runtime.options;
        // While the store is down nothing is known, and each check says so.
        let Ok(authz) = self.current() else { return true };
        let Ok(state) = authz.session.state() else { return true };
        let best = authz.policy().upper_bound(tool, &self.caller.authority(&state));
        options.observes_only || best == Verdict::Allow || best == Verdict::Ask && !options.unattended
    }

    /// The policy that this handle was made under. See [`current`](Self::current).
    pub(crate) fn policy(&self) -> &CompiledPolicy {
        &self.runtime.environment.policy
    }

    /// An entry for the shared chain that says who made it.
    pub(crate) fn shared_record(&self, event: &'static str) -> Record<'_> {
        Record::new(self.runtime.environment.now(), event).agent(&self.caller.agent).session(&self.session.id)
    }
}

/// Leaves out the session's state, which is large and locked.
impl std::fmt::Debug for Authorizer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Authorizer")
            .field("session", &self.session.id)
            .field("agent", &self.caller.agent)
            .finish_non_exhaustive()
    }
}
