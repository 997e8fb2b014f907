use std::sync::Arc;

use audit_chain::Record;
use authz_policy::{Policy, Verdict};
use cap_pattern::Capability;
use ifc_lattice::Mark;

use crate::{
    Action, Answer, Builder, Decision, Error, Explanation, approval,
    caller::Caller,
    check,
    runtime::Runtime,
    session::{Registry, Session},
    shared::SharedChange,
};

/// A handle on one session. Clones share it, and may be used from many threads at once.
#[derive(Clone)]
pub struct Authorizer {
    registry: Arc<Registry>,
    pub(crate) session: Arc<Session>,
    pub(crate) caller: Arc<Caller>,
}

impl Authorizer {
    /// Starts setting one up.
    pub fn builder(policy: Policy) -> Builder {
        Builder::new(policy)
    }

    pub(crate) fn start(runtime: Runtime, caller: Caller, session: &str) -> Result<Authorizer, Error> {
        let registry = Arc::new(Registry::new(Arc::new(runtime)));
        Ok(Authorizer { session: registry.session(session)?, registry, caller: Arc::new(caller) })
    }

    /// Opens another session, or resumes it from its journal. It shares the policy, the stores, the labels on
    /// files, and this handle's agent name, ring and tokens.
    pub fn session(&self, id: &str) -> Result<Authorizer, Error> {
        // Each permit clones its handle, so a count that sessions shared would make their threads contend.
        let (registry, caller) = (Registry::clone(&self.registry).into(), Caller::clone(&self.caller).into());
        Ok(Authorizer { session: self.registry.session(id)?, registry, caller })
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
    pub fn check(&self, action: Action) -> Decision {
        check::check(self, action, None)
    }

    /// Answers an ask, and checks its call again. An approval waives only the reasons that the request showed.
    pub fn resolve(&self, request: &str, answer: Answer) -> Decision {
        approval::resolve(self, request, &answer)
    }

    /// What [`check`](Self::check) would say now, with no side effect and no record.
    pub fn explain(&self, action: Action) -> Explanation {
        check::explain(self, action)
    }

    /// Whether some call of `tool` might run, if need be with an approval. Hide the others from the model.
    pub fn could_allow(&self, tool: &str) -> bool {
        let Runtime { rules, options, .. } = self.runtime();
        let best = self.session.inspect(|state| {
            let ceilings: Vec<_> =
                self.caller.ceilings.iter().chain(&state.descent.ceilings).map(Vec::as_slice).collect();
            Ok(rules.best_verdict(tool, self.caller.ring.max(state.descent.ring), &ceilings))
        });
        // While the store is down nothing is known, and each check says so.
        let best = best.unwrap_or(Verdict::Allow);
        options.observes_only || best == Verdict::Allow || best == Verdict::Ask && !options.unattended
    }

    pub(crate) fn runtime(&self) -> &Runtime {
        &self.session.runtime
    }

    /// An entry for the shared chain that says who made it.
    pub(crate) fn record(&self, event: &'static str) -> Record<'_> {
        Record::new(self.runtime().now(), event).agent(&self.caller.agent).session(&self.session.id)
    }

    /// Puts `marks` on what these writes touch.
    pub(crate) fn label_files(&self, writes: &[Capability], marks: &[Mark]) -> Result<(), Error> {
        let (shared, realm) = (&self.runtime().shared, &self.caller.realm);
        if shared.known(|shared| shared.unlabelled(realm, writes, marks).next().is_none()) {
            return Ok(());
        }
        let labelled = |path: &str| SharedChange::Labelled {
            realm: realm.clone(),
            path: path.into(),
            marks: marks.into(),
        };
        shared.change(self.record("label"), |shared| {
            shared.unlabelled(realm, writes, marks).map(labelled).collect()
        })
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
