use std::{collections::HashMap, fmt, sync::Arc};

use agent_authz::{BoxError, ir::SourceId};
use parking_lot::Mutex;

/// A labelled value.
pub(super) struct Kept {
    pub(super) text: String,
    /// Its sentences as vectors, for a method that compares those.
    #[cfg_attr(not(feature = "candle"), expect(dead_code))]
    pub(super) sentences: Vec<Box<[f32]>>,
}

/// The labelled values of each session.
#[derive(Default)]
pub(super) struct Memory(Mutex<HashMap<String, Session>>);

#[derive(Default)]
struct Session {
    values: Vec<(SourceId, Arc<Kept>)>,
    bytes: usize,
    /// Why no more of its calls may pass.
    spoilt: Option<String>,
}

impl Memory {
    pub(super) fn remember(
        &self,
        session: &str,
        value: &str,
        limit: usize,
        keep: impl FnOnce() -> Result<Kept, BoxError>,
    ) -> Result<(), BoxError> {
        let id = SourceId::of(value);
        let is_new = |held: &Session| match held.values.iter().any(|(known, _)| *known == id) {
            false if held.bytes + value.len() > limit => {
                Err(format!("a leak check remembers at most {limit} bytes of a session's labelled text"))
            }
            known => Ok(!known),
        };
        if value.trim().is_empty() || !self.with(session, |held| is_new(held))? {
            return Ok(());
        }
        // This is slow, so other sessions are not kept waiting for it.
        let kept = keep()?;
        self.with(session, |held| {
            if is_new(held)? {
                held.bytes += value.len();
                held.values.push((id, kept.into()));
            }
            Ok(())
        })
    }

    pub(super) fn recall(&self, session: &str) -> Result<Vec<Arc<Kept>>, BoxError> {
        match self.0.lock().get(session) {
            Some(Session { spoilt: Some(why), .. }) => Err(why.as_str().into()),
            Some(held) => Ok(held.values.iter().map(|(_, kept)| kept.clone()).collect()),
            None => Ok(Vec::new()),
        }
    }

    pub(super) fn spoil(&self, session: &str, why: String) {
        self.with(session, |held| held.spoilt = Some(why));
    }

    pub(super) fn forget(&self, session: &str) {
        self.0.lock().remove(session);
    }

    fn with<T>(&self, session: &str, work: impl FnOnce(&mut Session) -> T) -> T {
        work(self.0.lock().entry(session.into()).or_default())
    }
}

impl fmt::Debug for Memory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Memory").finish_non_exhaustive()
    }
}
