use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;

use crate::{environment::Environment, error::Error, session::Session};

/// The sessions that are in memory.
#[derive(Debug)]
pub struct Registry {
    pub environment: Arc<Environment>,
    /// How many sessions that nobody holds may stay.
    max_idle: usize,
    open: Mutex<Open>,
}

#[derive(Debug, Default)]
struct Open {
    sessions: HashMap<String, Arc<Session>>,
    /// How many were in use at the last sweep.
    in_use: usize,
}

impl Registry {
    pub fn new(environment: Arc<Environment>, max_idle: usize) -> Registry {
        Registry { environment, max_idle, open: Mutex::default() }
    }

    /// Opens a session, or resumes it from its journal.
    pub fn session(&self, id: &str) -> Result<Arc<Session>, Error> {
        if let Some(session) = self.open.lock().sessions.get(id) {
            return Ok(session.clone());
        }
        // Rebuilding can be slow, so other sessions are not kept waiting for it.
        let session = Arc::new(Session::open(self.environment.clone(), id)?);
        let mut open = self.open.lock();
        if open.sessions.len() >= open.in_use.saturating_add(self.max_idle) {
            open.sessions.retain(|_, session| Arc::strong_count(session) > 1);
            open.in_use = open.sessions.len();
        }
        Ok(open.sessions.entry(id.into()).or_insert(session).clone())
    }
}
