//! The gateway on streamable HTTP, where labels follow the authenticated identity.

mod access;
mod accounts;
mod auth;
mod gate;
mod listener;
mod oauth;
mod problem;
mod routes;

use std::sync::Arc;

use agent_authz::{Authorizer, audit::Vault};
use rmcp::ServerHandler;
use tokio_util::sync::CancellationToken;

pub use self::{access::Access, listener::Listener};
use self::{accounts::Accounts, auth::Authenticator, gate::Gate};
use crate::{Error, Guarded};

/// Guards an MCP server for many agents. Each authenticated identity has a session of its own in the
/// authorizer's store, whatever MCP sessions or connections it uses.
#[derive(Debug)]
pub struct HttpGateway {
    gate: Arc<Gate>,
    listener: Listener,
}

impl HttpGateway {
    /// `vault` keeps revoked access tokens, used proofs and registered clients. Gateways that are to act as one
    /// must share it, their authorizers' stores, and `access`.
    pub fn new(
        listener: Listener,
        access: Access,
        authorizer: Authorizer,
        vault: Arc<dyn Vault>,
    ) -> Result<HttpGateway, Error> {
        let url = access.url_on(&listener)?;
        let authenticator = Authenticator::new(access, url, authorizer, vault)?;
        Ok(HttpGateway { gate: Arc::new(Gate::new(authenticator)), listener })
    }

    /// Where clients send MCP requests. It is also the audience that credentials must name.
    pub fn url(&self) -> &str {
        &self.gate.auth.audience
    }

    /// Serves until `stop` completes, then cuts off the calls that are running and records their outcomes.
    /// Each MCP session, and each request outside one, gets a clone of `server`.
    pub async fn serve(
        self,
        server: impl ServerHandler + Clone,
        stop: impl Future<Output = ()>,
    ) -> Result<(), Error> {
        let (HttpGateway { gate, listener }, stopping) = (self, CancellationToken::new());
        let limits = gate.auth.access.limits;
        let accounts = Arc::new(Accounts::new(Guarded::for_authenticated(server), limits, stopping.clone()));
        let served = tokio::select! {
            served = listener.serve(routes::router(gate, accounts.clone())) => served,
            () = stop => Ok(()),
        };
        stopping.cancel();
        accounts.settled().await;
        Ok(served?)
    }
}
