use std::{
    collections::{BTreeSet, HashMap, HashSet},
    time::SystemTime,
};

use authz_provenance::Fingerprint;
use cap_pattern::Pattern;

use crate::change::OpenAsk;

/// What people have been asked, and what they have allowed.
#[derive(Debug, Default)]
pub struct Approvals {
    pending: HashMap<String, OpenAsk>,
    by_expiry: BTreeSet<(SystemTime, String)>,
    /// The newest open ask that shows exactly these reasons.
    by_shown: HashMap<Vec<Fingerprint>, String>,
    /// The reasons that are waived for the session, each for one exact call.
    pub standing: HashSet<Fingerprint>,
    /// The patterns that count as `allow` rules for the session.
    pub granted: Vec<Pattern>,
    /// Those that count only for routine uses.
    pub adopted: Vec<Pattern>,
    /// The commands that may reach their usual hosts although the session has read a secret.
    pub let_through: Vec<Pattern>,
    /// The reasons that are waived for the next call that has them.
    pub once: HashSet<Fingerprint>,
}

impl Approvals {
    pub fn pending(&self, id: &str) -> Option<&OpenAsk> {
        self.pending.get(id)
    }

    /// The open ask about the same call, with the same reasons.
    pub fn pending_with(&self, shown: &[Fingerprint]) -> Option<&OpenAsk> {
        self.pending(self.by_shown.get(shown)?)
    }

    pub fn expired(&self, now: SystemTime) -> impl Iterator<Item = &String> {
        self.by_expiry.iter().take_while(move |(expires, _)| *expires <= now).map(|(_, id)| id)
    }

    /// The ids of the asks that can still be answered, the first to expire first.
    pub fn unexpired(&self, now: SystemTime) -> impl Iterator<Item = &String> {
        self.by_expiry.iter().skip_while(move |(expires, _)| *expires <= now).map(|(_, id)| id)
    }

    pub(crate) fn withdraw(&mut self, rule: &Pattern) {
        self.granted.retain(|known| known != rule);
        self.adopted.retain(|known| known != rule);
        self.let_through.retain(|known| known != rule);
    }

    pub(crate) fn open(&mut self, ask: OpenAsk) {
        self.by_expiry.insert((ask.expires, ask.id.clone()));
        self.by_shown.insert(ask.shown.clone(), ask.id.clone());
        self.pending.insert(ask.id.clone(), ask);
    }

    pub(crate) fn close(&mut self, id: &str) {
        if let Some(ask) = self.pending.remove(id) {
            if self.by_shown.get(&ask.shown) == Some(&ask.id) {
                self.by_shown.remove(&ask.shown);
            }
            self.by_expiry.remove(&(ask.expires, ask.id));
        }
    }
}
