//! The lasting answers that an ask offers.

use std::collections::HashSet;

use authz_policy::{
    Reason, ReasonKind,
    eval::{CapabilityUse, is_about_earlier_secret, lasting_rule, rules_for_network},
};
use authz_provenance::{Fingerprint, Source, Vouching};
use cap_pattern::{Capability, Extent, Kind, Pattern};

use super::{evaluate::EvaluatedCall, prepare::PreparedCall};
use crate::{Offer, Scope};

const MAX_OFFERED_SOURCES: usize = 3;

/// More are too many for a person to weigh.
const MAX_OFFERED_RULES: usize = 8;

pub(super) fn offers(
    call: &PreparedCall<'_>,
    evaluated: &EvaluatedCall<'_>,
    reasons: &[Reason],
) -> Vec<Offer> {
    let mut offers = Vec::new();
    let is_unvouched = reasons.iter().any(|reason| reason.kind() == ReasonKind::Unvouched);
    if let Some(vouching) = evaluated.evaluation.vouching().filter(|_| is_unvouched) {
        let sources: Vec<_> = offered_sources(call, vouching).into_iter().map(|(_, source)| source).collect();
        offers.extend((!sources.is_empty()).then(|| Offer::trust_sources(&sources)));
        offers.push(Offer::trust_values());
    }
    let rules = offered_rules(call, evaluated, reasons);
    if (1..=MAX_OFFERED_RULES).contains(&rules.len()) {
        offers.extend([Scope::Workspace, Scope::Session].map(|scope| Offer::rules(scope, &rules)));
    }
    let is_about_secret = |reason: &Reason| reason.counterexample().is_some_and(is_about_earlier_secret);
    if !call.is_confidential && reasons.iter().all(is_about_secret) {
        let mut commands = rules_for_network(&evaluated.call).unwrap_or_default();
        commands.dedup();
        offers.extend((!commands.is_empty()).then(|| Offer::let_through(commands)));
    }
    offers
}

/// The sources of the call's unvouched values that can be named, if they are few enough to weigh.
pub(super) fn offered_sources(call: &PreparedCall<'_>, vouching: &Vouching) -> Vec<(Fingerprint, Source)> {
    let hashes =
        Some(vouching.sources()).filter(|hashes| hashes.len() <= MAX_OFFERED_SOURCES).unwrap_or_default();
    hashes.into_iter().filter_map(|hash| Some((hash, call.authz.session.source(&hash)?))).collect()
}

fn offered_rules(call: &PreparedCall<'_>, evaluated: &EvaluatedCall<'_>, reasons: &[Reason]) -> Vec<Pattern> {
    // Removing a file counts as writing it, and is no reason to offer its folder.
    let removes = evaluated.call.uses().any(|used| used.capability.kind() == Kind::FileDelete);
    let mut rules = Vec::new();
    for (used, _) in unmatched(call, evaluated, reasons) {
        let rule = lasting_rule(&evaluated.call, &used)
            .filter(|_| !removes || used.capability.kind() != Kind::FileWrite);
        rules.extend(rule.filter(|rule| !rules.contains(rule)));
    }
    rules
}

/// The narrowest `allow` rules for what no rule matched.
pub(super) fn suggested_rules(
    call: &PreparedCall<'_>,
    evaluated: &EvaluatedCall<'_>,
    reasons: &[Reason],
) -> Vec<Pattern> {
    let capabilities = unmatched(call, evaluated, reasons).into_iter().map(|(_, capability)| capability);
    let known = capabilities.filter(|capability| capability.extent() != Extent::Unknown);
    let mut patterns: Vec<_> = known.filter_map(|capability| Pattern::covering(&capability).ok()).collect();
    patterns.dedup();
    patterns
}

/// What no rule matched, each with its form in the graph. Rules are journaled, so a call with a secret has none.
fn unmatched<'a>(
    call: &PreparedCall<'_>,
    evaluated: &'a EvaluatedCall<'_>,
    reasons: &[Reason],
) -> Vec<(CapabilityUse<'a>, Capability)> {
    let subjects: HashSet<_> =
        reasons.iter().filter(|reason| reason.kind() == ReasonKind::Unmatched).map(Reason::subject).collect();
    if call.is_confidential || subjects.is_empty() {
        return Vec::new();
    }
    let is_subject = |capability: &Capability| subjects.contains(&*capability.to_string());
    let uses = evaluated.call.uses().map(|used| (used, used.in_graph().into_owned()));
    uses.filter(|(used, in_graph)| is_subject(used.capability) || is_subject(in_graph)).collect()
}
