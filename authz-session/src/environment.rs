use std::{fmt, sync::Arc, time::SystemTime};

use aid_lifecycle::Ledger;
use audit_chain::{DigestKey, Excerpt, Storage};
use authz_policy::{compile::CompiledPolicy, eval::Engines};
use authz_provenance::Fingerprint;
use content_scan::Reverser;

/// What all sessions of one authorizer are kept in and judged by.
#[derive(Debug)]
pub struct Environment {
    pub policy: CompiledPolicy,
    pub store: Arc<dyn Storage>,
    pub ledger: Ledger,
    /// The key of every keyed hash.
    pub key: DigestKey,
    pub journal: JournalOptions,
    /// It learns each alias that pseudonymizing makes.
    pub reverser: Option<Arc<Reverser>>,
    /// Whether chains are opened from their summaries.
    pub resumes_quickly: bool,
    /// Makes the engines of one session.
    pub engines: fn() -> Engines,
}

/// How entries are filled in.
pub struct JournalOptions {
    /// The agent's name, for entries that give none.
    pub agent: String,
    /// How much of arguments and results is quoted.
    pub excerpt_bytes: usize,
    pub clock: Arc<dyn Fn() -> SystemTime + Send + Sync>,
}

impl Default for JournalOptions {
    fn default() -> JournalOptions {
        JournalOptions { agent: String::new(), excerpt_bytes: 256, clock: Arc::new(SystemTime::now) }
    }
}

impl fmt::Debug for JournalOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("JournalOptions").field("agent", &self.agent).finish_non_exhaustive()
    }
}

impl Environment {
    pub fn now(&self) -> SystemTime {
        (self.journal.clock)()
    }

    pub fn fingerprint(&self, parts: &[&str]) -> Fingerprint {
        Fingerprint::of(&self.key, parts)
    }

    /// As much of `text` as may be quoted and, unless that is all, its digest.
    pub fn excerpt<'a>(&self, text: &'a str, is_quotable: bool) -> Excerpt<'a> {
        if is_quotable {
            Excerpt::new(text, self.journal.excerpt_bytes, &self.key)
        } else {
            Excerpt::digest_only(self.key.digest(text.as_bytes()))
        }
    }
}
