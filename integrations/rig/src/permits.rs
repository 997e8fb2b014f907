//! Permits between a call's dispatch and its outcome.

use std::{collections::HashMap, sync::Arc};

use agent_authz::{AsyncPermit, Authorizer};
use parking_lot::Mutex;
use rig_agent::agent::HookContext;
use rig_core::effect::EffectId;

/// A permitted call that rig is running.
#[derive(Debug)]
pub(crate) struct Running {
    pub(crate) permit: AsyncPermit,
    /// The arguments that were judged, as rig was given them.
    pub(crate) args: String,
}

/// The calls in flight in one run. They end with the run, so a run that is dropped leaves their outcomes unknown.
#[derive(Clone, Debug, Default)]
pub(crate) struct InFlight(Arc<Mutex<HashMap<(String, EffectId), Running>>>);

impl InFlight {
    pub(crate) fn of(run: &HookContext) -> InFlight {
        run.scratchpad().update(|calls: &mut InFlight| calls.clone())
    }

    pub(crate) fn insert(&self, authz: &Authorizer, call: EffectId, running: Running) {
        self.0.lock().insert((authz.session_id().into(), call), running);
    }

    pub(crate) fn remove(&self, authz: &Authorizer, call: EffectId) -> Option<Running> {
        self.0.lock().remove(&(authz.session_id().into(), call))
    }
}
