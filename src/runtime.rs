use std::{
    fmt, io,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, SystemTime},
};

use aid_lifecycle::Ledger;
use audit_chain::{DigestKey, Storage};
use authz_policy::{Fingerprint, Rulebook};
use content_scan::Reverser;
use fava_ir::Extractor;

use crate::{Engine, Error, Hook, shared::Shared};

pub(crate) type Clock = Arc<dyn Fn() -> SystemTime + Send + Sync>;
pub(crate) type Random = Box<dyn Fn(&mut [u8]) -> io::Result<()> + Send + Sync>;

/// What all the sessions of one authorizer share.
#[derive(Debug)]
pub(crate) struct Runtime {
    pub(crate) rules: Rulebook,
    pub(crate) store: Arc<dyn Storage>,
    pub(crate) key: DigestKey,
    pub(crate) options: Options,
    pub(crate) ledger: Ledger,
    pub(crate) shared: Arc<Shared>,
    /// A pause that is not yet on record.
    pub(crate) halted: AtomicBool,
}

/// The builder's choices that last.
pub(crate) struct Options {
    pub(crate) agent: String,
    pub(crate) engine: Engine,
    pub(crate) observes_only: bool,
    pub(crate) unattended: bool,
    pub(crate) ask_lifetime: Duration,
    pub(crate) excerpt_bytes: usize,
    pub(crate) idle_sessions: usize,
    pub(crate) extractor: Option<Box<dyn Extractor>>,
    pub(crate) hooks: Vec<Box<dyn Hook>>,
    pub(crate) reverser: Option<Arc<Reverser>>,
    pub(crate) clock: Clock,
    pub(crate) random: Random,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            agent: String::new(),
            engine: Engine::Native,
            observes_only: false,
            unattended: false,
            ask_lifetime: Duration::from_secs(15 * 60),
            excerpt_bytes: 256,
            idle_sessions: 1024,
            extractor: None,
            hooks: Vec::new(),
            reverser: None,
            clock: Arc::new(SystemTime::now),
            random: Box::new(|bytes| getrandom::fill(bytes).map_err(io::Error::other)),
        }
    }
}

impl fmt::Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Options { agent, engine, observes_only, unattended, .. } = self;
        (f.debug_struct("Options").field("agent", agent).field("engine", engine))
            .field("observes_only", observes_only)
            .field("unattended", unattended)
            .finish_non_exhaustive()
    }
}

impl Options {
    pub(crate) fn random<const N: usize>(&self) -> Result<[u8; N], Error> {
        let mut bytes = [0; N];
        (self.random)(&mut bytes).map_err(Error::Randomness)?;
        Ok(bytes)
    }

    pub(crate) fn random_id(&self) -> Result<String, Error> {
        self.random::<16>().map(hex::encode)
    }
}

impl Runtime {
    pub(crate) fn now(&self) -> SystemTime {
        (self.options.clock)()
    }

    pub(crate) fn is_halted(&self) -> bool {
        self.halted.load(Ordering::Acquire)
    }

    pub(crate) fn fingerprint(&self, parts: &[&str]) -> Fingerprint {
        Fingerprint::of(&self.key, parts)
    }
}
