//! Asks and their answers. An approval is bound to the tool, the arguments and the reasons that were shown.

use std::{sync::Arc, time::SystemTime};

use authz_policy::{Call, Fingerprint, Reason, ReasonKind, Verdict};
use cap_pattern::Pattern;
use serde::Serialize;
use serde_json::Value;

use crate::{
    Action, Authorizer, Decision, Denial, Error,
    case::Case,
    check::check,
    decision::Objections,
    error::catching,
    journal::Draft,
    judge::Judgement,
    session::{Change, Pending, State},
};

/// A question for a person. It is for display only: [`resolve`](crate::Authorizer::resolve) takes just its id.
#[derive(Clone, Debug, Serialize)]
pub struct Request {
    id: String,
    tool: Arc<str>,
    args: Value,
    #[serde(rename = "reasons")]
    pub(crate) objections: Objections,
    suggested_rules: Vec<Pattern>,
    expires: SystemTime,
}

impl Request {
    /// What to pass to `resolve`, once.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The tool.
    pub fn tool(&self) -> &str {
        &self.tool
    }

    /// The arguments, as the model gave them.
    pub fn args(&self) -> &Value {
        &self.args
    }

    /// What an approval would waive. These are for people: they may quote a withheld value.
    pub fn reasons(&self) -> &[Reason] {
        &self.objections.reasons
    }

    /// The narrowest `allow` rules for the capabilities that no rule matched. [`Answer::as_rule`] adopts them
    /// for the session; add them to the policy to keep them.
    pub fn suggested_rules(&self) -> &[Pattern] {
        &self.suggested_rules
    }

    /// When it can no longer be answered.
    pub fn expires(&self) -> SystemTime {
        self.expires
    }

    /// Text to return as the tool's result if nobody can be asked now. It never shows a withheld value.
    pub fn for_model(&self) -> String {
        self.objections.for_model("This call needs the user's approval, and did not run.")
    }
}

/// A person's answer to a [`Request`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Answer {
    choice: Choice,
    by: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Choice {
    Refuse,
    Once,
    ForSession,
    AsRule,
}

impl Answer {
    /// No.
    pub fn refuse() -> Answer {
        Answer { choice: Choice::Refuse, by: None }
    }

    /// Yes, this time. It vouches for nothing.
    pub fn once() -> Answer {
        Answer { choice: Choice::Once, by: None }
    }

    /// Yes, and again whenever this tool has these arguments in this session. It also vouches for the call's targets.
    pub fn for_session() -> Answer {
        Answer { choice: Choice::ForSession, by: None }
    }

    /// Yes, and the request's [suggested rules](Request::suggested_rules) hold for the rest of the session.
    pub fn as_rule() -> Answer {
        Answer { choice: Choice::AsRule, by: None }
    }

    /// Who answered, for the journal.
    #[must_use]
    pub fn by(self, person: impl Into<String>) -> Answer {
        Answer { by: Some(person.into()), ..self }
    }

    pub(crate) fn decider(&self) -> &str {
        self.by.as_deref().unwrap_or("the user")
    }
}

/// An answer, with the ask that the session holds for it.
pub(crate) struct Consent<'a> {
    ask: &'a Pending,
    pub(crate) answer: &'a Answer,
}

impl Consent<'_> {
    /// Closes the ask. If it approves nothing, says why.
    pub(crate) fn use_up(&self, state: &State, now: SystemTime, changes: &mut Vec<Change>) -> Option<Reason> {
        if state.approvals.pending(&self.ask.id).is_none() {
            return Some(not_approved(UNKNOWN));
        }
        changes.push(Change::Closed(self.ask.id.clone()));
        match self.answer.choice {
            Choice::Refuse => Some(not_approved("the user refused it")),
            _ if now >= self.ask.expires => Some(not_approved("it expired before it was answered")),
            _ => None,
        }
    }
}

const UNKNOWN: &str = "it is not open in this session: it was answered already, or expired";

fn not_approved(objection: &'static str) -> Reason {
    Reason::new(Verdict::Deny, ReasonKind::NotApproved, "the request for approval", objection)
}

fn raw_name(id: &str) -> String {
    format!("ask/{id}")
}

/// Names each reason for this exact call.
fn waivers<'a>(case: &'a Case<'_>, reasons: &'a [Reason]) -> impl Iterator<Item = Fingerprint> {
    let runtime = case.authz.runtime();
    let call = runtime.key.digest(case.text.as_bytes()).to_string();
    reasons.iter().map(move |reason| {
        runtime.fingerprint(&[&case.action.tool, &call, reason.subject(), reason.objection()])
    })
}

fn suggestions(reasons: &[Reason], call: &Call<'_>, state: &State) -> Vec<Pattern> {
    let unmatched: std::collections::HashSet<_> =
        reasons.iter().filter(|reason| reason.kind() == ReasonKind::Unmatched).map(Reason::subject).collect();
    let wanted = call
        .as_ruled(state.graph.rules())
        .filter(|capability| unmatched.contains(capability.to_string().as_str()));
    let known = wanted.filter(|capability| capability.extent() != cap_pattern::Extent::Unknown);
    let mut patterns: Vec<_> = known.filter_map(|capability| Pattern::covering(&capability).ok()).collect();
    patterns.dedup();
    patterns
}

/// The call's reasons all ask. If each is approved, takes them off, and returns what the answer adds to the session.
/// If one is new they all stay, so that the next request shows the whole picture.
pub(crate) fn waive(
    case: &Case<'_>,
    state: &State,
    consent: Option<&Consent<'_>>,
    judgement: &mut Judgement<'_>,
) -> Option<Change> {
    let standing = &state.approvals.standing;
    if consent.is_none() && standing.is_empty() {
        return None;
    }
    let needed: Vec<_> = waivers(case, &judgement.reasons).collect();
    let shown = |waiver| consent.is_some_and(|consent| consent.ask.shown.binary_search(waiver).is_ok());
    if !needed.iter().all(|waiver| standing.contains(waiver) || shown(waiver)) {
        return None;
    }
    let reasons = std::mem::take(&mut judgement.reasons);
    match consent.map(|consent| consent.answer.choice) {
        Some(Choice::ForSession) => {
            judgement.vouching.iter_mut().for_each(|vouching| vouching.approve());
            Some(Change::Approved(needed))
        }
        // Rules are journaled, so none is made of a secret.
        Some(Choice::AsRule) if !case.is_confidential() => {
            Some(Change::Granted(suggestions(&reasons, judgement.call, state)))
        }
        _ => None,
    }
}

/// Opens an ask, and clears away those that have expired.
pub(crate) fn ask(
    case: &Case<'_>,
    state: &State,
    objections: Objections,
    call: &Call<'_>,
    changes: &mut Vec<Change>,
) -> Result<Request, Error> {
    let (Case { action, text, .. }, session) = (case, &case.authz.session);
    let (id, now) = (session.runtime.options.random_id()?, session.runtime.now());
    for expired in state.approvals.expired(now) {
        session.discard(&raw_name(expired));
        changes.push(Change::Closed(expired.clone()));
    }
    session.keep(&raw_name(&id), text.as_bytes())?;
    let expires = now + session.runtime.options.ask_lifetime.min(LONGEST_LIFETIME);
    let mut shown: Vec<_> = waivers(case, &objections.reasons).collect();
    shown.sort_unstable();
    changes.push(Change::Asked(Pending {
        id: id.clone(),
        tool: action.tool.clone(),
        shown,
        expires,
        repeats: action.repeats,
    }));
    let suggested_rules =
        if objections.confidential { Vec::new() } else { suggestions(&objections.reasons, call, state) };
    Ok(Request {
        id,
        tool: action.tool.clone(),
        args: action.args.clone(),
        objections,
        suggested_rules,
        expires,
    })
}

/// A century: for ever, without overflow.
const LONGEST_LIFETIME: std::time::Duration = std::time::Duration::from_hours(100 * 365 * 24);

pub(crate) fn resolve(authz: &Authorizer, id: &str, answer: &Answer) -> Decision {
    let session = &authz.session;
    let loaded = catching(|| {
        let Some(ask) = session.inspect(|state| Ok(state.approvals.pending(id).cloned()))? else {
            return Ok(None);
        };
        let what = "the request's arguments";
        let args =
            serde_json::from_slice(&session.fetch(&raw_name(id), what)?).map_err(|_| Error::Erased(what))?;
        Ok(Some((Action { tool: ask.tool.clone(), args, repeats: ask.repeats }, ask)))
    });
    let reason = match loaded {
        Ok(Some((action, ask))) => {
            let decision = check(authz, action, Some(&Consent { ask: &ask, answer }));
            // If the answer could not be recorded, the ask is still open and needs its arguments.
            if catching(|| session.inspect(|state| Ok(state.approvals.pending(id).is_none())))
                .unwrap_or(false)
            {
                session.discard(&raw_name(id));
            }
            return decision;
        }
        Ok(None) => not_approved(UNKNOWN),
        Err(error) => error.into(),
    };
    let draft = || Draft {
        outcome: "deny",
        decided_by: answer.decider().into(),
        reasons: vec![reason.to_string()],
        ..Draft::of("resolve", Vec::new())
    };
    let recorded = catching(|| session.record(draft));
    Decision::Deny(Denial::because(recorded.map_or_else(Reason::from, |()| reason)))
}
