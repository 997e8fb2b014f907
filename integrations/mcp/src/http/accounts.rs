//! What this process keeps for each identity: its counts, its rate, and its MCP sessions, which no other can use.

use std::{
    collections::{BTreeMap, HashMap},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::{Duration, Instant},
};

use axum::{
    body::Bytes,
    http::{Request, request::Parts},
    response::{IntoResponse, Response},
};
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use parking_lot::Mutex;
use rmcp::{
    ServerHandler,
    transport::streamable_http_server::{
        SessionManager, StreamableHttpServerConfig, StreamableHttpService,
        session::local::LocalSessionManager,
    },
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::{access::Limits, auth::Identity, problem::Problem};
use crate::{
    Guarded,
    guard::{Caller, Tally},
};

/// Supervisors name a new subject for each sandbox, so past this many, accounts that are idle are dropped.
const KEPT_ACCOUNTS: usize = 4096;
const IDLE: Duration = Duration::from_hours(1);
const TIME_TO_SETTLE: Duration = Duration::from_secs(10);

pub(super) struct Accounts<S> {
    server: Guarded<S>,
    limits: Limits,
    stopping: CancellationToken,
    open: Mutex<HashMap<String, Arc<Account<S>>>>,
}

#[derive(Serialize)]
#[serde(bound = "")]
struct Account<S> {
    #[serde(flatten)]
    tally: Arc<Tally>,
    rate_limited: AtomicU64,
    #[serde(skip)]
    rate: DefaultDirectRateLimiter,
    #[serde(skip)]
    last_seen: Mutex<Instant>,
    #[serde(skip)]
    sessions: Arc<LocalSessionManager>,
    #[serde(skip)]
    service: StreamableHttpService<Guarded<S>, LocalSessionManager>,
}

impl<S: ServerHandler + Clone> Accounts<S> {
    pub(super) fn new(server: Guarded<S>, limits: Limits, stopping: CancellationToken) -> Accounts<S> {
        Accounts { server, limits, stopping, open: Mutex::default() }
    }

    pub(super) async fn serve(
        &self,
        identity: Identity,
        mut parts: Parts,
        body: Bytes,
    ) -> Result<Response, Problem> {
        let Identity { authorizer, approves, gives_task } = identity;
        let (account, Limits { requests_per_second, sessions, .. }) =
            (self.of(authorizer.session_id()), self.limits);
        *account.last_seen.lock() = Instant::now();
        if account.rate.check().is_err() {
            account.rate_limited.fetch_add(1, Ordering::Relaxed);
            return Err(Problem::too_many(format_args!(
                "an identity has {requests_per_second} requests a second"
            )));
        } else if account.sessions.sessions.read().await.len() >= sessions && opens_a_session(&body) {
            return Err(Problem::too_many(format_args!("an identity has at most {sessions} MCP sessions")));
        }
        parts.extensions.insert(Caller { authorizer, approves, gives_task, tally: account.tally.clone() });
        Ok(account
            .service
            .handle(Request::from_parts(parts, axum::body::Body::from(body)))
            .await
            .into_response())
    }

    fn of(&self, identity: &str) -> Arc<Account<S>> {
        let mut open = self.open.lock();
        if let Some(account) = open.get(identity) {
            return account.clone();
        } else if open.len() >= KEPT_ACCOUNTS && open.len().is_power_of_two() {
            open.retain(|_, account| {
                account.last_seen.lock().elapsed() < IDLE || !account.tally.running.is_empty()
            });
        }
        let (server, sessions) = (self.server.clone(), Arc::new(LocalSessionManager::default()));
        // The gate has checked the host and the origin.
        let config = StreamableHttpServerConfig::default()
            .disable_allowed_hosts()
            .with_max_request_body_bytes(self.limits.body_bytes.get())
            .with_cancellation_token(self.stopping.clone());
        let account = Account {
            tally: Arc::default(),
            rate_limited: 0.into(),
            rate: RateLimiter::direct(Quota::per_second(self.limits.requests_per_second)),
            last_seen: Instant::now().into(),
            service: StreamableHttpService::new(move || Ok(server.clone()), sessions.clone(), config),
            sessions,
        };
        open.entry(identity.into()).or_insert(account.into()).clone()
    }

    pub(super) fn report(&self) -> Value {
        json!(self.open.lock().iter().collect::<BTreeMap<_, _>>())
    }

    /// Ends every MCP session, and waits a while for the outcomes of its calls to be recorded.
    pub(super) async fn settled(&self) {
        let accounts: Vec<_> = self.open.lock().values().cloned().collect();
        let settle = futures::future::join_all(accounts.iter().map(async |account| {
            let sessions: Vec<_> = account.sessions.sessions.read().await.keys().cloned().collect();
            for session in sessions {
                account.sessions.close_session(&session).await.ok();
            }
            account.tally.settled().await;
        }));
        if tokio::time::timeout(TIME_TO_SETTLE, settle).await.is_err() {
            tracing::warn!("some calls ignored their cancellation, and stay on record as running");
        }
    }
}

fn opens_a_session(body: &[u8]) -> bool {
    #[derive(Deserialize)]
    struct Message {
        method: String,
    }
    serde_json::from_slice(body).is_ok_and(|Message { method }| method == "initialize")
}
