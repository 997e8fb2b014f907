//! The clearance, forbidden flows and obligations.

use std::collections::HashMap;

use cap_pattern::Capability;
use fava_graph::{Candidate, Cause, Counterexample, Labelling, Need, Node, NodeKind, Request, Ruling, Trace};
use ifc_lattice::Mark;

use super::{
    assessment::Assessment,
    call::{Call, CapabilityUse},
    condition::EvalContext,
    suggestion::command_behind,
    view::SessionView,
};
use crate::{
    compile::{CompiledPolicy, any_covers},
    reason::{Citation, Reason, ReasonKind, Verdict},
};

/// No read up: denies each label that the call would bring in above the session's clearance.
pub(super) fn within_clearance(policy: &CompiledPolicy, call: &Call<'_>, own: &[Labelling]) -> Assessment {
    let Some(clearance) = &policy.clearance else { return Assessment::Allow };
    let returned = call.tool.and_then(|tool| tool.returns.as_deref()).unwrap_or_default();
    let above = own.iter().chain(returned).filter(|label| policy.is_above_clearance(&label.mark));
    Assessment::all(above.map(|label| {
        let objection = format!("it would read `{}` data, above the session's clearance", label.mark);
        Reason::new(Verdict::Deny, ReasonKind::Flow, &call.itself, objection).citing(&clearance.citation)
    }))
}

/// Has the engines rule on the call as the permission graph's next node.
pub(super) fn assess(
    policy: &CompiledPolicy,
    context: &EvalContext<'_>,
    session: &SessionView<'_>,
    own: &[Labelling],
) -> Assessment {
    let (call, layers) = (context.call, session.graph.rules());
    let is_guarded = |used: CapabilityUse<'_>| {
        layers.iter().any(|layer| layer.may_guard(used.capability.kind(), call.is_effectful()))
    };
    if !call.uses().any(is_guarded) {
        return Assessment::Allow;
    }
    let mut node = Node::new(NodeKind::Tool, call.op(), call.name());
    node.labels = own.into();
    node.requests.extend(call.uses().map(|used| {
        let mut request = Request::new(used.in_graph().into_owned(), Need::Required);
        request.effectful = call.changes_something(&used);
        request.local_facts = context.facts.local(&used).map(|(fact, holds)| (fact.clone(), holds)).collect();
        request
    }));
    let candidate = Candidate { node, inputs: session.inputs().collect() };
    match session.engines.authorize(session.graph, &candidate) {
        Ok(Ruling::Granted(_)) => Assessment::Allow,
        Ok(Ruling::Refused(examples)) => refusals(policy, context, session, &candidate, examples),
        Err(error) => failure(error.to_string()),
    }
}

fn refusals(
    policy: &CompiledPolicy,
    context: &EvalContext<'_>,
    session: &SessionView<'_>,
    candidate: &Candidate,
    examples: Vec<Counterexample>,
) -> Assessment {
    if examples.is_empty() {
        return failure("the engine refused the call, and gave no reason".into());
    }
    let mut uses = HashMap::<&Capability, Vec<_>>::new();
    for (request, used) in candidate.node.requests.iter().zip(context.call.uses()) {
        uses.entry(&request.capability).or_default().push(used);
    }
    Assessment::all(examples.into_iter().map(|example| {
        let Some((rule, verdict)) = policy.flows.rule(example.rule()) else {
            let binds = |used| session.task.binds(example.rule(), context, used);
            let stands = uses.get(example.sink()).is_none_or(|uses| uses.iter().any(binds));
            return if stands { task_reason(policy, example, context).into() } else { Assessment::Allow };
        };
        // A refusal of something that the call does not seem to use stands as it is.
        let Some(uses) = uses.get(example.sink()) else {
            return reason(example, verdict, &rule.citation, context).into();
        };
        let is_own = |label: &Labelling| label.mark == Mark::Secret;
        let asks_about_secret = verdict == Verdict::Ask
            && is_about_earlier_secret(&example)
            && !candidate.node.labels.iter().any(is_own);
        let is_let_through = |used| {
            asks_about_secret
                && command_behind(context.call, used)
                    .is_some_and(|command| any_covers(session.let_through, command.capability))
        };
        let bound = uses
            .iter()
            .filter(|used| !context.truth(rule.when.as_ref(), used).is_false && !is_let_through(used));
        match bound.map(|used| policy.access.refusal(used.requested(), verdict)).max() {
            Some(verdict) => reason(example, verdict, &rule.citation, context).into(),
            None => Assessment::Allow,
        }
    }))
}

/// Whether all that speaks against a sink is a secret that an earlier call has read.
pub fn is_about_earlier_secret(example: &Counterexample) -> bool {
    let Cause::Flow(traces) = example.cause() else { return false };
    matches!(traces.as_slice(), [trace] if trace.mark == Mark::Secret && trace.path.len() > 1)
}

/// The objection of a task's rule, which quotes its words. A person can overrule what was read from their own.
fn task_reason(policy: &CompiledPolicy, example: Counterexample, context: &EvalContext<'_>) -> Reason {
    let citation = Citation::new(example.rule_name(), None);
    let ask = |kind, objection| Reason::new(Verdict::Ask, kind, example.sink(), objection).citing(&citation);
    let reason = match example.cause() {
        Cause::Flow(traces) if traces.is_empty() => ask(ReasonKind::OutOfScope, "the task rules it out"),
        Cause::Unmet(_) if policy.provenance.has_directives => {
            ask(ReasonKind::Obligation, "something else must succeed first")
                .advising("That counts only if its own exit status shows it, and nothing has changed since.")
        }
        Cause::Flow(_) | Cause::Unmet(_) => return reason(example, Verdict::Deny, &citation, context),
    };
    reason.shown_by(example)
}

fn reason(
    example: Counterexample,
    verdict: Verdict,
    citation: &Citation,
    context: &EvalContext<'_>,
) -> Reason {
    let sink = example.sink();
    let reason = match example.cause() {
        Cause::Flow(traces) if traces.is_empty() => {
            let objection = if verdict == Verdict::Deny { "it is denied" } else { "it needs approval" };
            Reason::new(verdict, ReasonKind::Rule, sink, objection).citing(citation)
        }
        Cause::Flow(traces) => {
            let marks: Vec<_> = traces.iter().map(|trace| trace.mark.as_str()).collect();
            let objection = format!("`{}` data may not go there", marks.join(" + "));
            let reason = Reason::new(verdict, ReasonKind::Flow, sink, objection).citing(citation);
            match traces.first() {
                Some(trace) => reason.advising(&origin_and_way_out(trace, verdict)),
                None => reason,
            }
        }
        Cause::Unmet(fact) => {
            let objection = format!("it must wait until {fact}");
            let reason = Reason::new(verdict, ReasonKind::Obligation, sink, objection).citing(citation);
            match context.history.unsettled(fact).next() {
                Some(_) => {
                    reason.advising("A write is in flight or of unknown outcome: await or retry it first.")
                }
                None => reason,
            }
        }
    };
    reason.shown_by(example)
}

fn origin_and_way_out(trace: &Trace, verdict: Verdict) -> String {
    let [origin, _, ..] = trace.path.as_slice() else { return "This very call brings the label.".into() };
    let way_out = match verdict {
        Verdict::Deny => "Only a new session is without it",
        Verdict::Ask | Verdict::Allow => "A person can let this call through",
    };
    format!("The label comes from {} ({}). {way_out}.", origin.name, origin.evidence)
}

fn failure(cause: String) -> Assessment {
    Reason::new(Verdict::Deny, ReasonKind::Internal, "the authorizer", cause).into()
}
