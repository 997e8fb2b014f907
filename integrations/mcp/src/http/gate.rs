//! What every request passes: the checks of its origin and size, and the record of refused credentials.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use axum::{
    body::{Body, Bytes, HttpBody},
    extract::{Request, State},
    http::{HeaderMap, StatusCode, header, uri::Authority},
    middleware::Next,
    response::Response,
};
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};

use super::{auth::Authenticator, problem::Problem};
use crate::blocking::blocking;

const TIME_FOR_A_BODY: Duration = Duration::from_secs(30);

#[derive(Debug)]
pub(super) struct Gate {
    pub(super) auth: Authenticator,
    pub(super) refused_credentials: AtomicU64,
    /// Strangers must not fill the journal: past this rate, their refusals are only counted.
    journaling: DefaultDirectRateLimiter,
    unjournaled: AtomicU64,
}

impl Gate {
    pub(super) fn new(auth: Authenticator) -> Gate {
        let journaling = RateLimiter::direct(Quota::per_second(auth.access.limits.requests_per_second));
        Gate { auth, journaling, refused_credentials: 0.into(), unjournaled: 0.into() }
    }

    /// Runs `work` off the runtime. If it refuses a credential that `headers` holds, or a form may, that is journaled.
    pub(super) async fn authenticate<T: Send + 'static>(
        self: &Arc<Gate>,
        route: &'static str,
        headers: HeaderMap,
        work: impl FnOnce(&Authenticator, &HeaderMap) -> Result<T, Problem> + Send + 'static,
    ) -> Result<T, Problem> {
        let gate = self.clone();
        let attempt = move || {
            work(&gate.auth, &headers).map_err(|mut problem| {
                if problem.status != StatusCode::UNAUTHORIZED {
                    return problem;
                }
                // A client's first request has no credential, to learn from the challenge how to get one.
                let is_a_try = problem.challenge.is_some() || headers.contains_key(header::AUTHORIZATION);
                problem.challenge.get_or_insert_with(|| gate.challenge(is_a_try));
                if is_a_try { gate.journal(route, problem) } else { problem }
            })
        };
        blocking(attempt).await.map_err(Problem::unavailable)?
    }

    /// As RFC 6750 has it, it names an error only if there was a credential.
    fn challenge(&self, is_a_try: bool) -> String {
        let metadata = self.auth.issuer.as_ref().map(|issuer| {
            format!(r#"resource_metadata="{}/.well-known/oauth-protected-resource/mcp""#, issuer.name)
        });
        let error = is_a_try.then_some(r#"error="invalid_token""#);
        let parameters = [Some(r#"realm="agent-authz""#), error, metadata.as_deref()];
        format!("Bearer {}", Vec::from_iter(parameters.into_iter().flatten()).join(", "))
    }

    fn journal(&self, route: &str, problem: Problem) -> Problem {
        self.refused_credentials.fetch_add(1, Ordering::Relaxed);
        if self.journaling.check().is_err() {
            self.unjournaled.fetch_add(1, Ordering::Relaxed);
            return Problem::too_many("too many credentials are being refused");
        }
        let why = match self.unjournaled.swap(0, Ordering::Relaxed) {
            0 => format!("{route}: {}", problem.description),
            more => format!("{route}: {} (after {more} refusals past the rate limit)", problem.description),
        };
        self.auth
            .authorizer
            .record_refusal("authentication", &why)
            .map_or_else(Problem::unavailable, |()| problem)
    }

    /// A web page must not reach the gateway through its visitor's browser, even under a rebound name.
    fn check_origin(&self, headers: &HeaderMap) -> Result<(), Problem> {
        let Authenticator { url, access, .. } = &self.auth;
        let host = text(headers, header::HOST).and_then(|host| host.parse::<Authority>().ok());
        let names = ["localhost", "127.0.0.1", "[::1]"].into_iter().chain(url.host_str());
        let host = host.filter(|host| names.clone().any(|name| name.eq_ignore_ascii_case(host.host())));
        let host = host.ok_or_else(|| Problem::forbidden("the Host header names another server"))?;
        let own = [url.origin().ascii_serialization(), format!("http://{host}")];
        let is_allowed = |origin| own.iter().chain(&access.origins).any(|allowed| origin == allowed);
        match headers.get_all(header::ORIGIN).iter().all(is_allowed) {
            true => Ok(()),
            false => Err(Problem::forbidden("the Origin header is not allowed")),
        }
    }

    async fn read(&self, body: Body) -> Result<Bytes, Problem> {
        let limit = self.auth.access.limits.body_bytes.get();
        let too_large = || {
            Problem::new(
                StatusCode::PAYLOAD_TOO_LARGE,
                "invalid_request",
                format_args!("a body has at most {limit} bytes"),
            )
        };
        if body.size_hint().lower() > limit as u64 {
            return Err(too_large());
        }
        let too_slow =
            |_| Problem::new(StatusCode::REQUEST_TIMEOUT, "invalid_request", "the body took too long");
        tokio::time::timeout(TIME_FOR_A_BODY, axum::body::to_bytes(body, limit))
            .await
            .map_err(too_slow)?
            .map_err(|_| too_large())
    }
}

pub(super) async fn admit(
    State(gate): State<Arc<Gate>>,
    request: Request,
    next: Next,
) -> Result<Response, Problem> {
    let (parts, body) = request.into_parts();
    gate.check_origin(&parts.headers)?;
    let body = gate.read(body).await?;
    Ok(next.run(Request::from_parts(parts, body.into())).await)
}

pub(super) fn text(headers: &HeaderMap, name: impl header::AsHeaderName) -> Option<&str> {
    headers.get(name)?.to_str().ok()
}

/// What follows `scheme` in the `Authorization` header. A header of any other form gives empty text.
pub(super) fn authorization<'a>(headers: &'a HeaderMap, scheme: &str) -> Option<&'a str> {
    let header = headers.get(header::AUTHORIZATION)?.to_str().unwrap_or_default();
    let given = header.split_once(' ').filter(|(given, _)| given.eq_ignore_ascii_case(scheme));
    Some(given.map_or("", |(_, credential)| credential.trim()))
}
