use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;

use super::Session;
use crate::{Error, runtime::Runtime};

/// The sessions that are in memory.
#[derive(Clone, Debug)]
pub(crate) struct Registry {
    runtime: Arc<Runtime>,
    open: Arc<Mutex<Open>>,
}

#[derive(Debug, Default)]
struct Open {
    sessions: HashMap<String, Arc<Session>>,
    /// How many were in use at the last sweep.
    in_use: usize,
}

impl Registry {
    pub(crate) fn new(runtime: Arc<Runtime>) -> Registry {
        Registry { runtime, open: Arc::default() }
    }

    pub(crate) fn session(&self, id: &str) -> Result<Arc<Session>, Error> {
        if let Some(session) = self.open.lock().sessions.get(id) {
            return Ok(session.clone());
        }
        // Rebuilding can be slow, so other sessions are not kept waiting for it.
        let session = Arc::new(Session::open(self.runtime.clone(), id)?);
        let mut open = self.open.lock();
        if open.sessions.len() >= open.in_use.saturating_add(self.runtime.options.idle_sessions) {
            open.sessions.retain(|_, session| Arc::strong_count(session) > 1);
            open.in_use = open.sessions.len();
        }
        Ok(open.sessions.entry(id.into()).or_insert(session).clone())
    }
}
