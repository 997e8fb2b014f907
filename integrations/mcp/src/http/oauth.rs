//! The OAuth endpoints: metadata (RFC 8414, 9728), client credentials (RFC 6749), revocation (RFC 7009) and
//! registration (RFC 7591).

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use axum::{
    Json, Router,
    body::Bytes,
    extract::State,
    http::{HeaderMap, StatusCode, header},
    response::IntoResponse,
    routing::{get, post},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    access::Hashed,
    auth::{Authenticator, Issuer, random_text},
    gate::{Gate, authorization},
    problem::Problem,
};

const GRANT: &str = "client_credentials";
const METHODS: [&str; 2] = ["client_secret_basic", "client_secret_post"];
const NO_STORE: [(header::HeaderName, &str); 1] = [(header::CACHE_CONTROL, "no-store")];
const REGISTERED: &str = "gateway/1/clients";
const CLIENTS_PER_AGENT: usize = 64;

/// Only what is enforced is served, or advertised.
pub(super) fn router(gate: &Arc<Gate>) -> Router {
    let Authenticator { issuer: Some(issuer), access, audience, .. } = &gate.auth else {
        return Router::new();
    };
    let (base, scopes) =
        (&issuer.name, Vec::from_iter(access.oauth.iter().flat_map(|oauth| oauth.scopes.keys())));
    let mut server = json!({
        "issuer": base,
        // RFC 8414 lets it be left out where no grant uses it, but the official TypeScript clients demand it.
        "authorization_endpoint": format!("{base}/oauth/authorize"),
        "token_endpoint": format!("{base}/oauth/token"),
        "revocation_endpoint": format!("{base}/oauth/revoke"),
        "jwks_uri": format!("{base}/oauth/jwks"),
        "grant_types_supported": [GRANT],
        "response_types_supported": [],
        "scopes_supported": scopes,
        "token_endpoint_auth_methods_supported": METHODS,
        "revocation_endpoint_auth_methods_supported": METHODS,
    });
    let resource = json!({
        "resource": audience,
        "authorization_servers": [base],
        "scopes_supported": scopes,
        "bearer_methods_supported": ["header"],
    });
    let mut router = Router::new();
    if let Some(fields) = server.as_object_mut().filter(|_| registers(&gate.auth)) {
        fields.insert("registration_endpoint".into(), format!("{base}/oauth/register").into());
        router = router.route("/oauth/register", post(register));
    }
    router
        .route("/.well-known/oauth-authorization-server", get(Json(server)))
        .route("/.well-known/oauth-protected-resource/mcp", get(Json(resource)))
        .route("/oauth/jwks", get(Json(json!({"keys": [issuer.public_key]}))))
        .route("/oauth/authorize", get(authorize))
        .route("/oauth/token", post(token))
        .route("/oauth/revoke", post(revoke))
        .with_state(gate.clone())
}

async fn authorize() -> Problem {
    Problem::bad_request(
        "unsupported_response_type",
        format_args!("the only grant is `{GRANT}`, at /oauth/token"),
    )
}

fn registers(auth: &Authenticator) -> bool {
    auth.access.oauth.as_ref().is_some_and(|oauth| oauth.registration)
}

fn issuer(auth: &Authenticator) -> Result<&Issuer, Problem> {
    auth.issuer.as_ref().ok_or_else(|| Problem::unavailable("OAuth is not set up"))
}

struct Form(HashMap<String, String>);

impl Form {
    fn parse(body: &[u8]) -> Result<Form, Problem> {
        let mut fields = HashMap::new();
        for (name, value) in url::form_urlencoded::parse(body).filter(|(_, value)| !value.is_empty()) {
            if fields.insert(name.into(), value.into()).is_some() {
                return Err(Problem::bad_request("invalid_request", "a parameter is given twice"));
            }
        }
        Ok(Form(fields))
    }

    fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    fn require(&self, name: &str) -> Result<&str, Problem> {
        self.get(name)
            .ok_or_else(|| Problem::bad_request("invalid_request", format_args!("`{name}` is missing")))
    }
}

/// A way to get tokens for an agent. It is no identity of its own, so registering one sheds no label.
#[derive(Serialize, Deserialize)]
struct Client {
    agent: String,
    secret: Hashed,
    scopes: BTreeSet<String>,
    /// The agent's token at registration. Replacing that token withdraws the client.
    sponsor: Option<Hashed>,
}

impl Client {
    /// The client that a request authenticates as, with its id.
    fn of(auth: &Authenticator, headers: &HeaderMap, form: &Form) -> Result<(String, Client), Problem> {
        let (id, secret) = match authorization(headers, "Basic") {
            Some(encoded) => basic(encoded),
            None => form
                .get("client_id")
                .zip(form.get("client_secret"))
                .map(|(id, secret)| (id.into(), secret.into())),
        }
        .unwrap_or_default();
        let client = Client::find(auth, &id)?.filter(|client| client.secret == Hashed::of(&secret));
        let refused =
            Problem::new(StatusCode::UNAUTHORIZED, "invalid_client", "the client or its secret is unknown");
        let client = client.ok_or_else(|| refused.with_challenge(r#"Basic realm="agent-authz""#))?;
        auth.oauth_rate
            .check_key(&client.agent)
            .map_err(|_| Problem::too_many("the client asks too often"))?;
        Ok((id, client))
    }

    fn find(auth: &Authenticator, id: &str) -> Result<Option<Client>, Problem> {
        if let Some(agent) = auth.access.agents.get(id) {
            let client =
                |secret| Client { agent: id.into(), secret, scopes: agent.scopes.clone(), sponsor: None };
            return Ok(agent.client_secret_sha256.map(client));
        } else if !registers(auth) {
            return Ok(None);
        }
        let stored = auth.memos.vault.get(REGISTERED, &Client::key(id)).map_err(Problem::unavailable)?;
        let client = stored
            .map(|bytes| serde_json::from_slice::<Client>(&bytes))
            .transpose()
            .map_err(Problem::unavailable)?;
        Ok(client.filter(|client| {
            auth.access.agents.get(&client.agent).is_some_and(|it| it.token_sha256 == client.sponsor)
        }))
    }

    /// An id is a stranger's text, of any length.
    fn key(id: &str) -> String {
        Hashed::of(id).into()
    }
}

fn basic(encoded: &str) -> Option<(String, String)> {
    let pair = String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok()?;
    let decode = |text| Some(percent_encoding::percent_decode_str(text).decode_utf8().ok()?.into());
    pair.split_once(':').and_then(|(id, secret)| decode(id).zip(decode(secret)))
}

/// Those of the `granted` scopes that are asked for, or else all. Asking for more is no error: an MCP client asks for
/// every scope in the metadata, and the answer says which it got.
fn narrow(granted: &BTreeSet<String>, asked: Option<&str>) -> Option<BTreeSet<String>> {
    let is_asked =
        |scope: &&String| asked.is_none_or(|asked| asked.split_whitespace().any(|it| it == *scope));
    Some(granted.iter().filter(is_asked).cloned().collect()).filter(|scopes: &BTreeSet<_>| !scopes.is_empty())
}

/// The scheme and the host may be in any case.
fn names(resource: &str, audience: &str) -> bool {
    url::Url::parse(resource).is_ok_and(|url| url.as_str() == audience)
}

fn joined(scopes: &BTreeSet<String>) -> String {
    Vec::from_iter(scopes.iter().map(String::as_str)).join(" ")
}

async fn token(
    State(gate): State<Arc<Gate>>,
    headers: HeaderMap,
    body: Bytes,
) -> Result<impl IntoResponse, Problem> {
    let form = Form::parse(&body)?;
    let issued = gate.authenticate("/oauth/token", headers, move |auth, headers| {
        let (issuer, (id, client)) = (issuer(auth)?, Client::of(auth, headers, &form)?);
        if form.require("grant_type")? != GRANT {
            return Err(Problem::bad_request("unsupported_grant_type", format_args!("the only grant is {GRANT}")));
        } else if form.get("resource").is_some_and(|resource| !names(resource, &auth.audience)) {
            return Err(Problem::bad_request("invalid_target", format_args!("the only resource is {}", auth.audience)));
        }
        let not_granted = || Problem::bad_request("invalid_scope", format_args!("the client has: {}", joined(&client.scopes)));
        let scope = joined(&narrow(&client.scopes, form.get("scope")).ok_or_else(not_granted)?);
        let token = issuer.issue(&client.agent, &id, &scope)?;
        Ok(json!({"access_token": token, "token_type": "Bearer", "expires_in": issuer.lifetime, "scope": scope}))
    });
    Ok((NO_STORE, Json(issued.await?)))
}

async fn revoke(State(gate): State<Arc<Gate>>, headers: HeaderMap, body: Bytes) -> Result<(), Problem> {
    let form = Form::parse(&body)?;
    let revoked = gate.authenticate("/oauth/revoke", headers, move |auth, headers| {
        let (id, _) = Client::of(auth, headers, &form)?;
        issuer(auth)?.revoke(form.require("token")?, &id)
    });
    revoked.await
}

#[derive(Deserialize)]
struct Application {
    scope: Option<String>,
    grant_types: Option<Vec<String>>,
    token_endpoint_auth_method: Option<String>,
}

/// An agent's bearer token is the initial access token.
async fn register(
    State(gate): State<Arc<Gate>>,
    headers: HeaderMap,
    body: Bytes,
) -> Result<impl IntoResponse, Problem> {
    let registered = gate.authenticate("/oauth/register", headers, move |auth, headers| {
        let sponsor = authorization(headers, "Bearer").and_then(|token| auth.bearer(token));
        let (name, agent) =
            sponsor.ok_or_else(|| Problem::bad_token("registering needs an agent's token"))?;
        let unfit = |why: &str| Problem::bad_request("invalid_client_metadata", why);
        let application: Application =
            serde_json::from_slice(&body).map_err(|error| unfit(&error.to_string()))?;
        let method = application.token_endpoint_auth_method.unwrap_or_else(|| METHODS[0].into());
        if application.grant_types.is_some_and(|grants| grants != [GRANT])
            || !METHODS.contains(&method.as_str())
        {
            return Err(unfit("a client has a secret, and uses the client credentials grant"));
        }
        let scopes = narrow(&agent.scopes, application.scope.as_deref())
            .ok_or_else(|| unfit("the agent lacks that scope"))?;
        let secret = random_text()?;
        let client =
            Client { agent: name.clone(), secret: Hashed::of(&secret), scopes, sponsor: agent.token_sha256 };
        Ok::<Value, _>(json!({
            "client_id": enrol(auth, &client)?,
            "client_secret": secret,
            "client_secret_expires_at": 0,
            "grant_types": [GRANT],
            "token_endpoint_auth_method": method,
            "scope": joined(&client.scopes),
        }))
    });
    Ok((StatusCode::CREATED, NO_STORE, Json(registered.await?)))
}

/// Stores a client under the first free id of its sponsor's.
fn enrol(auth: &Authenticator, client: &Client) -> Result<String, Problem> {
    let record = serde_json::to_vec(client).map_err(Problem::unavailable)?;
    for slot in 0..CLIENTS_PER_AGENT {
        let id = Client::key(&json!([client.sponsor, slot]).to_string());
        if auth
            .memos
            .vault
            .get_or_put(REGISTERED, &Client::key(&id), &record)
            .map_err(Problem::unavailable)?
            == record
        {
            return Ok(id);
        }
    }
    Err(Problem::forbidden(format_args!("a token can register {CLIENTS_PER_AGENT} clients")))
}
