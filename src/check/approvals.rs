//! The third step: what people have approved. An approval is bound to the tool, the arguments and the reasons that
//! were shown.

use std::{
    collections::HashSet,
    time::{Duration, SystemTime},
};

use authz_policy::{Reason, ReasonKind, Verdict, eval::Assessment};
use authz_provenance::{Fingerprint, ProvenanceDelta, Source, Vouching};
use authz_session::{Change, OpenAsk, State};
use cap_pattern::{Extent, Pattern};

use super::{evaluate::EvaluatedCall, prepare::PreparedCall};
use crate::{Action, Answer, Authorizer, Error, Offer, Request, approval::Choice, error::catching};

/// A century: for ever, without overflow.
const LONGEST_LIFETIME: Duration = Duration::from_hours(100 * 365 * 24);

const MAX_OFFERED_SOURCES: usize = 3;

/// An answer, with the ask that the session holds for it.
pub(crate) struct Consent<'a> {
    ask: OpenAsk,
    pub(super) answer: &'a Answer,
}

/// The assessment once approvals are counted.
pub(super) struct Approved {
    pub(super) assessment: Assessment,
    /// What the answer adds to the session, if the call runs.
    pub(super) lasting: Option<Change>,
    /// What the call, and the answer, add to the values that the session knows.
    pub(super) provenance: ProvenanceDelta,
}

/// An ask becomes an allow if each of its reasons is approved. If one is new they all stay, so that the next request
/// shows the whole picture.
pub(super) fn apply_approvals(
    call: &PreparedCall<'_>,
    state: &State,
    evaluated: &EvaluatedCall<'_>,
    consent: Option<&Consent<'_>>,
) -> Approved {
    let vouching = evaluated.evaluation.vouching();
    let if_run = || vouching.map(|vouching| vouching.if_run.clone()).unwrap_or_default();
    let unapproved = |assessment| Approved { assessment, lasting: None, provenance: if_run() };
    let assessment = evaluated.evaluation.assessment().clone().and(call.assessment.clone());
    let Assessment::Ask(reasons) = &assessment else { return unapproved(assessment) };

    let standing = &state.approvals.standing;
    let was_shown = |waiver| consent.is_some_and(|consent| consent.ask.shown.binary_search(waiver).is_ok());
    let needed = waivers(call, reasons);
    if !needed.iter().all(|waiver| standing.contains(waiver) || was_shown(waiver)) {
        if !call.authz.runtime.options.unattended {
            return unapproved(assessment);
        }
        let objection = "it needs an approval, and nobody is there to give one";
        return unapproved(assessment.and(Reason::new(
            Verdict::Deny,
            ReasonKind::NotApproved,
            &call.action.tool,
            objection,
        )));
    }
    let choice = consent.map(|consent| consent.answer.choice);
    let lasting = match choice {
        Some(Choice::ForSession | Choice::TrustSources) => Some(Change::Approved(needed)),
        Some(Choice::AsRule) => Some(Change::Granted(suggested_rules(call, state, evaluated, reasons))),
        Some(Choice::Once | Choice::Refuse) | None => None,
    };
    let provenance = match (choice, vouching) {
        (Some(Choice::ForSession), Some(vouching)) => vouching.if_approved(),
        (Some(Choice::TrustSources), Some(vouching)) => {
            let mut delta = vouching.if_approved();
            delta.trusted_sources =
                offered_sources(call, vouching).into_iter().map(|(hash, _)| hash).collect();
            delta
        }
        _ => if_run(),
    };
    Approved { assessment: Assessment::Allow, lasting, provenance }
}

/// Opens an ask, and clears away those that have expired.
pub(super) fn open_ask(
    call: &PreparedCall<'_>,
    state: &State,
    evaluated: &EvaluatedCall<'_>,
    assessment: Assessment,
) -> Result<(Request, Vec<Change>), Error> {
    let Authorizer { runtime, session, .. } = call.authz;
    let now = runtime.environment.now();
    let mut changes = Vec::new();
    for expired in state.approvals.expired(now) {
        session.discard(&vault_name(expired));
        changes.push(Change::Closed(expired.clone()));
    }
    let id = runtime.options.random_id()?;
    session.keep(&vault_name(&id), call.json.as_bytes())?;

    let Action { tool, args, repeats } = call.action.clone();
    let expires = now + runtime.options.ask_lifetime.min(LONGEST_LIFETIME);
    let mut shown = waivers(call, assessment.reasons());
    shown.sort_unstable();
    changes.push(Change::Asked(OpenAsk { id: id.clone(), tool: tool.clone(), shown, expires, repeats }));
    let suggested_rules = suggested_rules(call, state, evaluated, assessment.reasons());
    let offers = offers(call, evaluated, assessment.reasons(), &suggested_rules);
    let is_confidential = call.is_confidential;
    Ok((Request { id, tool, args, assessment, is_confidential, suggested_rules, offers, expires }, changes))
}

fn offers(
    call: &PreparedCall<'_>,
    evaluated: &EvaluatedCall<'_>,
    reasons: &[Reason],
    rules: &[Pattern],
) -> Vec<Offer> {
    let mut offers = Vec::new();
    let is_unvouched = reasons.iter().any(|reason| reason.kind() == ReasonKind::Unvouched);
    if let Some(vouching) = evaluated.evaluation.vouching().filter(|_| is_unvouched) {
        let sources: Vec<_> = offered_sources(call, vouching).into_iter().map(|(_, source)| source).collect();
        offers.extend((!sources.is_empty()).then(|| Offer::trust_sources(&sources)));
        offers.push(Offer::trust_values());
    }
    offers.extend((!rules.is_empty()).then(|| Offer::rules(rules)));
    offers
}

/// The sources of the call's unvouched values that can be named, if they are few enough to weigh.
fn offered_sources(call: &PreparedCall<'_>, vouching: &Vouching) -> Vec<(Fingerprint, Source)> {
    let hashes =
        Some(vouching.sources()).filter(|hashes| hashes.len() <= MAX_OFFERED_SOURCES).unwrap_or_default();
    hashes.into_iter().filter_map(|hash| Some((hash, call.authz.session.source(&hash)?))).collect()
}

/// Names each reason for this exact call.
fn waivers(call: &PreparedCall<'_>, reasons: &[Reason]) -> Vec<Fingerprint> {
    let environment = &call.authz.runtime.environment;
    let args = environment.key.digest(call.json.as_bytes()).to_string();
    let waiver = |reason: &Reason| {
        environment.fingerprint(&[&call.action.tool, &args, reason.subject(), reason.objection()])
    };
    reasons.iter().map(waiver).collect()
}

/// The narrowest `allow` rules for what no rule matched. Rules are journaled, so none is made of a secret.
fn suggested_rules(
    call: &PreparedCall<'_>,
    state: &State,
    evaluated: &EvaluatedCall<'_>,
    reasons: &[Reason],
) -> Vec<Pattern> {
    let unmatched: HashSet<_> =
        reasons.iter().filter(|reason| reason.kind() == ReasonKind::Unmatched).map(Reason::subject).collect();
    if call.is_confidential || unmatched.is_empty() {
        return Vec::new();
    }
    let mut patterns: Vec<_> = (evaluated.call.uses())
        .map(|used| used.in_graph(state.graph().rules().len()))
        .filter(|capability| {
            capability.extent() != Extent::Unknown && unmatched.contains(&*capability.to_string())
        })
        .filter_map(|capability| Pattern::covering(&capability).ok())
        .collect();
    patterns.dedup();
    patterns
}

impl<'a> Consent<'a> {
    /// The call that the ask with this id is about, if the ask is open.
    pub(super) fn load(
        authz: &Authorizer,
        id: &str,
        answer: &'a Answer,
    ) -> Result<Option<(Action, Self)>, Error> {
        let Some(ask) = authz.session.state()?.approvals.pending(id).cloned() else { return Ok(None) };
        let what = "the request's arguments";
        let args = serde_json::from_slice(&authz.session.fetch(&vault_name(id), what)?)
            .map_err(|_| Error::Erased(what))?;
        Ok(Some((Action { tool: ask.tool.clone(), args, repeats: ask.repeats }, Consent { ask, answer })))
    }

    /// Why the answer approves nothing.
    pub(super) fn why_unusable(&self, state: &State, now: SystemTime) -> Option<Reason> {
        if state.approvals.pending(&self.ask.id).is_none() {
            Some(not_open())
        } else if self.answer.choice == Choice::Refuse {
            Some(not_approved("the user refused it"))
        } else {
            (now >= self.ask.expires).then(|| not_approved("it expired before it was answered"))
        }
    }

    /// Whatever comes of it, an answer uses its ask up.
    pub(super) fn closing(&self, state: &State) -> Option<Change> {
        state.approvals.pending(&self.ask.id).map(|ask| Change::Closed(ask.id.clone()))
    }

    /// If the answer could not be recorded, the ask is still open and needs its arguments.
    pub(super) fn discard_arguments_if_closed(&self, authz: &Authorizer) {
        let is_closed = catching(|| Ok(authz.session.state()?.approvals.pending(&self.ask.id).is_none()));
        if is_closed.unwrap_or(false) {
            authz.session.discard(&vault_name(&self.ask.id));
        }
    }
}

pub(super) fn not_open() -> Reason {
    not_approved("it is not open in this session: it was answered already, or expired")
}

fn not_approved(objection: &'static str) -> Reason {
    Reason::new(Verdict::Deny, ReasonKind::NotApproved, "the request for approval", objection)
}

fn vault_name(id: &str) -> String {
    format!("ask/{id}")
}
