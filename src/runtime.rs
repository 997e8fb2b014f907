use std::{fmt, io, sync::Arc, time::Duration};

use audit_chain::DigestKey;
use authz_policy::{
    Policy, Verdict,
    compile::{CompiledPolicy, Setting},
};
use authz_session::{Environment, Generation, Registry, Shared};
use fava_ir::Extractor;
use parking_lot::Mutex;

use crate::{Authorizer, Error, Hook, caller::Caller, delivery::Services, pairing::Pairing};

type Random = Box<dyn Fn(&mut [u8]) -> io::Result<()> + Send + Sync>;

/// What the sessions of one namespace share, under one policy. Clones share it too.
#[derive(Clone, Debug)]
pub(crate) struct Runtime {
    pub(crate) environment: Arc<Environment>,
    pub(crate) sessions: Arc<Registry>,
    pub(crate) shared: Arc<Shared>,
    pub(crate) options: Arc<Options>,
    pub(crate) tenant: Arc<Tenant>,
}

/// What all namespaces of one authorizer share.
#[derive(Debug)]
pub(crate) struct Deployment {
    /// The policy in force.
    pub(crate) policy: Mutex<(Policy, Generation)>,
    /// That of the default namespace.
    pub(crate) setting: Setting,
    /// The shared state of the default namespace, whose revocations bind all.
    pub(crate) root: Arc<Shared>,
    pub(crate) key: DigestKey,
    pub(crate) idle_sessions: usize,
    /// Whether sessions outlast the process, and the ledger does not.
    pub(crate) lacks_ledger: bool,
}

/// What a namespace keeps when the policy is replaced.
#[derive(Debug)]
pub(crate) struct Tenant {
    pub(crate) deployment: Arc<Deployment>,
    pub(crate) setting: Setting,
    /// Its sessions, under the last policy that it has used.
    pub(crate) latest: Mutex<Arc<Registry>>,
}

/// Refuses a policy whose budgets would be forgotten while its sessions last.
pub(crate) fn compile(
    policy: &Policy,
    setting: &Setting,
    lacks_ledger: bool,
) -> Result<CompiledPolicy, Error> {
    let compiled = policy.compile(setting)?;
    if lacks_ledger && compiled.has_budgets() { Err(Error::NoLedger) } else { Ok(compiled) }
}

impl Runtime {
    pub(crate) fn new(
        deployment: Arc<Deployment>,
        setting: Setting,
        environment: Environment,
        shared: Arc<Shared>,
        options: Arc<Options>,
    ) -> Runtime {
        let environment = Arc::new(environment);
        let sessions = Arc::new(Registry::new(environment.clone(), deployment.idle_sessions));
        let tenant = Arc::new(Tenant { deployment, setting, latest: Mutex::new(sessions.clone()) });
        Runtime { environment, sessions, shared, options, tenant }
    }

    /// A handle on a session. Each permit clones its handle, so counts that sessions shared would make their threads
    /// contend.
    pub(crate) fn open(self, session: &str, caller: Caller) -> Result<Authorizer, Error> {
        let session = self.sessions.session(session)?;
        Ok(Authorizer { runtime: Arc::new(self), session, caller: Arc::new(caller) })
    }
}

/// The builder's choices about how calls are checked.
pub(crate) struct Options {
    pub(crate) observes_only: bool,
    /// Whether an ask is still put to someone in observe mode.
    pub(crate) asks_anyway: bool,
    pub(crate) unattended: bool,
    pub(crate) ask_lifetime: Duration,
    pub(crate) extractor: Option<Box<dyn Extractor>>,
    /// A further reader of tasks, of whose answer only the restrictions count.
    pub(crate) narrower: Option<Box<dyn Extractor>>,
    pub(crate) hooks: Vec<Box<dyn Hook>>,
    pub(crate) random: Random,
    pub(crate) services: Services,
    pub(crate) pairing: Pairing,
    pub(crate) absolute_paths: bool,
    pub(crate) task_is_optional: bool,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            observes_only: false,
            asks_anyway: false,
            unattended: false,
            ask_lifetime: Duration::from_secs(15 * 60),
            extractor: None,
            narrower: None,
            hooks: Vec::new(),
            random: Box::new(|bytes| getrandom::fill(bytes).map_err(io::Error::other)),
            services: Services::default(),
            pairing: Pairing::default(),
            absolute_paths: false,
            task_is_optional: false,
        }
    }
}

impl fmt::Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Options")
            .field("observes_only", &self.observes_only)
            .field("unattended", &self.unattended)
            .finish_non_exhaustive()
    }
}

impl Options {
    /// Whether a call with this verdict gets a permit whatever else objects to it.
    pub(crate) fn lets_run(&self, verdict: Verdict) -> bool {
        self.observes_only && !(self.asks_anyway && verdict == Verdict::Ask)
    }

    pub(crate) fn has_result_hooks(&self) -> bool {
        self.hooks.iter().any(|hook| hook.reads_results())
    }

    pub(crate) fn random<const N: usize>(&self) -> Result<[u8; N], Error> {
        let mut bytes = [0; N];
        (self.random)(&mut bytes).map_err(Error::Randomness)?;
        Ok(bytes)
    }

    pub(crate) fn random_id(&self) -> Result<String, Error> {
        self.random::<16>().map(hex::encode)
    }
}
