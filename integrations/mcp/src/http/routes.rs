//! The routes of agents and of operators.

use std::sync::Arc;

use agent_authz::{Authorizer, token::Call};
use axum::{
    Json, Router,
    body::Bytes,
    extract::{DefaultBodyLimit, State},
    http::{HeaderMap, StatusCode, request::Parts},
    middleware,
    response::Response,
    routing::{any, get, post},
};
use rmcp::ServerHandler;
use serde_json::{Value, json};

use super::{
    accounts::Accounts,
    auth::Credential,
    gate::{Gate, admit, authorization, text},
    oauth,
    problem::Problem,
};
use crate::lines::{WIDE_INTEGER, has_wide_integer};

type Shared<S> = State<(Arc<Gate>, Arc<Accounts<S>>)>;

pub(super) fn router<S: ServerHandler + Clone>(gate: Arc<Gate>, accounts: Arc<Accounts<S>>) -> Router {
    Router::new()
        .route("/mcp", any(mcp))
        .route("/status", get(status))
        .route("/pause", post(|state: Shared<S>, headers| switch(state, headers, Authorizer::pause)))
        .route("/unpause", post(|state: Shared<S>, headers| switch(state, headers, Authorizer::unpause)))
        .route("/revoke", post(revoke))
        .with_state((gate.clone(), accounts))
        .merge(oauth::router(&gate))
        .layer(DefaultBodyLimit::disable())
        .layer(middleware::from_fn_with_state(gate, admit))
}

async fn mcp<S: ServerHandler + Clone>(
    State((gate, accounts)): Shared<S>,
    parts: Parts,
    body: Bytes,
) -> Result<Response, Problem> {
    let (request, signed) = (format!("{} /mcp", parts.method), body.clone());
    let identity = gate.authenticate("/mcp", parts.headers.clone(), move |auth, headers| {
        let (token, proof) = (authorization(headers, "Bearer"), text(headers, "captoken-proof"));
        auth.identify(&Credential { token, proof, call: Call::new(&request, &signed) })
    });
    let identity = identity.await?;
    if has_wide_integer(&body) {
        return Err(Problem::bad_request("invalid_request", WIDE_INTEGER));
    }
    accounts.serve(identity, parts, body).await
}

async fn as_operator<T: Send + 'static>(
    gate: &Arc<Gate>,
    route: &'static str,
    headers: HeaderMap,
    act: impl FnOnce(&Authorizer) -> Result<T, agent_authz::Error> + Send + 'static,
) -> Result<T, Problem> {
    let acted = gate.authenticate(route, headers, move |auth, headers| {
        act(&auth.operator(authorization(headers, "Bearer"))?).map_err(Problem::unavailable)
    });
    acted.await
}

async fn status<S: ServerHandler + Clone>(
    State((gate, accounts)): Shared<S>,
    headers: HeaderMap,
) -> Result<Json<Value>, Problem> {
    Ok(Json(json!({
        "paused": as_operator(&gate, "/status", headers, Authorizer::is_paused).await?,
        "scans": gate.auth.authorizer.scan_counters(),
        "refused_credentials": gate.refused_credentials,
        "identities": accounts.report(),
    })))
}

async fn switch<S>(
    State((gate, _)): Shared<S>,
    headers: HeaderMap,
    act: fn(&Authorizer) -> Result<(), agent_authz::Error>,
) -> Result<StatusCode, Problem> {
    as_operator(&gate, "the pause switch", headers, act).await.map(|()| StatusCode::NO_CONTENT)
}

/// The body is the id of a capability token's link.
async fn revoke<S>(
    State((gate, _)): Shared<S>,
    headers: HeaderMap,
    link: String,
) -> Result<StatusCode, Problem> {
    let link = link.trim().parse().map_err(|error| Problem::bad_request("invalid_request", error))?;
    as_operator(&gate, "/revoke", headers, move |authorizer| authorizer.revoke(link))
        .await
        .map(|()| StatusCode::NO_CONTENT)
}
