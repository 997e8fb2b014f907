//! An ask, as an elicitation.

use std::time::SystemTime;

use agent_authz::{Answer, Request, printable};
use base64::{Engine, prelude::BASE64_STANDARD};
use rmcp::{
    ErrorData, RoleServer,
    model::{
        ClientResult, ElicitRequest, ElicitResult, ElicitationAction, InputRequest, InputRequiredResult,
        InputResponses, ProtocolVersion,
    },
    service::{PeerRequestOptions, RequestContext},
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::blocking::internal;

const KEY: &str = "agent-authz";

/// How a client can be asked.
#[derive(Clone, Copy, Debug)]
pub(super) enum Channel {
    /// By a request of ours, while its own waits.
    Request,
    /// By a result that makes it retry with the answer, as from protocol 2026-07-28.
    Retry,
}

impl Channel {
    pub(super) fn of(context: &RequestContext<RoleServer>) -> Option<Channel> {
        context.client_capabilities()?.elicitation.filter(|modes| modes.supports_form())?;
        let keeps_a_session = context.protocol_version().as_ref().is_none_or(ProtocolVersion::has_initialize);
        Some(if keeps_a_session { Channel::Request } else { Channel::Retry })
    }
}

/// What a retried request carries from the round before.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Round {
    pub(super) state: Option<String>,
    pub(super) responses: Option<InputResponses>,
}

/// Our `requestState`. It needs no seal: the session holds the call, and the client could send any `Round`.
#[derive(Serialize, Deserialize)]
struct Deferred<R> {
    #[serde(rename = "agent-authz")]
    ask: String,
    /// The [`digest`] of the request that was asked about.
    call: String,
    server: R,
}

/// Tells a retry from another request, in whatever order the client writes the arguments.
pub(super) fn digest(tool: &str, args: &Value) -> String {
    let mut call = json!([tool, args]);
    call.sort_all_objects();
    BASE64_STANDARD.encode(Sha256::digest(call.to_string()))
}

impl Round {
    /// If this round answers an ask about the request with this [`digest`], gives the ask's id and the answer, and
    /// becomes the round that the ask interrupted. An answer about another request is dropped.
    pub(super) fn take_answer(&mut self, digest: &str) -> Option<(String, Answer)> {
        let Deferred { ask, call, server } = serde_json::from_str(self.state.as_deref()?).ok()?;
        if call != digest {
            *self = Round::default();
            return None;
        }
        let response = std::mem::replace(self, server).responses?.remove(KEY)?;
        Some((ask, answer(&serde_json::from_value(response).ok()?)))
    }
}

pub(super) fn defer(
    request: &Request,
    call: String,
    round: &Round,
) -> Result<InputRequiredResult, ErrorData> {
    let state = serde_json::to_string(&Deferred { ask: request.id().into(), call, server: round })
        .map_err(internal)?;
    let question = InputRequest::Elicitation(form(request).map_err(internal)?);
    Ok(InputRequiredResult::new(Some([(KEY.into(), question)].into()), Some(state)))
}

/// The person's answer, unless the client fails, the ask expires or the call is cancelled.
pub(super) async fn put(request: &Request, context: &RequestContext<RoleServer>) -> Option<Answer> {
    let lifetime = request.expires().duration_since(SystemTime::now()).ok()?;
    let question = form(request).ok()?.into();
    let mut open =
        context.peer.send_cancellable_request(question, PeerRequestOptions::no_options()).await.ok()?;
    match context.ct.run_until_cancelled(tokio::time::timeout(lifetime, &mut open.rx)).await {
        Some(Ok(Ok(Ok(ClientResult::ElicitResult(result))))) => Some(answer(&result)),
        Some(Ok(_)) => None,
        _ => open.cancel(Some("the question is no longer open".into())).await.ok().and(None),
    }
}

fn form(request: &Request) -> serde_json::Result<ElicitRequest> {
    let mut lines = vec![format!("Allow this call of {}?", request.tool())];
    lines.extend(request.to_string().lines().map(String::from));
    let source = request.offers().iter().find(|offer| offer.accept() == Answer::trust_source());
    lines.extend(source.map(|offer| format!("`source`: {offer} {}", offer.gives_up())));
    let scopes: Vec<_> = ["once", "session"].into_iter().chain(source.map(|_| "source")).collect();
    let message = lines.iter().map(|line| printable(line)).collect::<Vec<_>>().join("\n");
    let scope = json!({
        "type": "string", "title": "Allow it", "enum": scopes, "default": "once",
        "description": "`session` also allows this same call from now on.",
    });
    let schema = json!({"type": "object", "properties": {"scope": scope}});
    serde_json::from_value(json!({"mode": "form", "message": message, "requestedSchema": schema}))
        .map(ElicitRequest::new)
}

fn answer(result: &ElicitResult) -> Answer {
    let scope = result.content.as_ref().and_then(|content| content.get("scope")).and_then(Value::as_str);
    match (&result.action, scope) {
        (ElicitationAction::Accept, Some("session")) => Answer::for_session(),
        (ElicitationAction::Accept, Some("source")) => Answer::trust_source(),
        (ElicitationAction::Accept, None | Some("once")) => Answer::once(),
        _ => Answer::refuse(),
    }
}
