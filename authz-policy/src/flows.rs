//! Labels on results, and the graph's counterexamples as reasons.

use cap_pattern::Kind;
use fava_graph::{Cause, Counterexample, Evidence, Labelling};
use ifc_lattice::{Label, Mark, no_read_up};

use crate::{Call, Reason, ReasonKind, Rulebook, Situation, Verdict, condition::Condition, reason::Citation};

/// What the graph's constraint of the same number leaves to the policy.
#[derive(Debug)]
pub(crate) struct FlowRule {
    pub(crate) verdict: Verdict,
    pub(crate) when: Option<Condition>,
    pub(crate) citation: Citation,
}

/// What becomes of a call's result.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Returns {
    /// The labels that its tool declares, or `None` if it is untrusted by default.
    declared: Option<Vec<Labelling>>,
    /// Whether the call itself brings in data that it could write to a file, by reading or fetching.
    pub brings_data: bool,
    /// Whether it is kept from the model.
    pub withheld: bool,
    /// The labels that come off it, if the call succeeds.
    pub sanitizes: Vec<Mark>,
}

impl Returns {
    /// The labels that it has beyond those of the call.
    pub fn labels(&self) -> Vec<Labelling> {
        let by_default =
            || Labelling::new(Mark::Untrusted, Evidence::note("a result is untrusted by default"));
        self.declared.clone().unwrap_or_else(|| vec![by_default()])
    }
}

/// The name of the node for a tool's result, under which the policy trusts it as a sanitizer.
pub fn result_name(tool: &str) -> String {
    ["the result of ", tool].concat()
}

impl Rulebook {
    /// What becomes of the call's result. It is untrusted unless `returns` or a `trusted` rule says otherwise.
    pub fn returns(&self, call: &Call<'_>) -> Returns {
        let declared = call.tool.and_then(|tool| tool.returns.clone());
        Returns {
            declared: declared.or_else(|| self.reads_only_trusted(call).then(Vec::new)),
            brings_data: call.is_shell() || call.has(Kind::FileRead) || call.has(Kind::Net),
            withheld: call.tool.is_some_and(|tool| tool.withholds),
            sanitizes: call.tool.map(|tool| tool.sanitizes.clone()).unwrap_or_default(),
        }
    }

    /// A trusted path says nothing of a tool that does more than read it, or of what a command prints.
    fn reads_only_trusted(&self, call: &Call<'_>) -> bool {
        if self.trusted.is_empty() || call.is_effectful() || call.doubts().next().is_some() {
            return false;
        }
        let (engine, plan) = Default::default();
        let situation = Situation::new(&[], &engine, &plan, 0, &[]);
        let mut inputs =
            call.subjects(&situation).filter(|subject| subject.capability.kind() != Kind::Tool).peekable();
        inputs.peek().is_some() && inputs.all(|input| self.trusted.permit(input.capability, &input))
    }

    /// No read up: an objection to each label that the call would bring in above the session's clearance.
    pub(crate) fn read_up(&self, call: &Call<'_>, labels: &[Labelling], reasons: &mut Vec<Reason>) {
        let Some((clearance, citation)) = &self.clearance else { return };
        let returned = call.tool.and_then(|tool| tool.returns.as_deref()).unwrap_or_default();
        let above = labels
            .iter()
            .chain(returned)
            .filter(|l| no_read_up(clearance, &Label::from_iter([l.mark.clone()])).is_err());
        let reason = |label: &Labelling| {
            let objection = format!("it would read `{}` data, above the session's clearance", label.mark);
            Reason::new(Verdict::Deny, ReasonKind::Flow, &call.itself, objection).citing(citation)
        };
        reasons.extend(above.map(reason));
    }

    /// The objection that a counterexample makes, unless its rule's condition is false.
    pub(crate) fn refusal(
        &self,
        example: Counterexample,
        call: &Call<'_>,
        situation: &Situation<'_>,
    ) -> Option<Reason> {
        let rule = self.flow_rules.get(example.rule().index).filter(|_| example.rule().layer == 0);
        if let Some(when) = rule.and_then(|rule| rule.when.as_ref()) {
            let mut uses = call.subjects(situation).filter(|subject| subject.capability == example.sink());
            uses.find(|subject| when.holds(subject) != Some(false))?;
        }
        let (mut verdict, mut advice) = (rule.map_or(Verdict::Deny, |rule| rule.verdict), None);
        let (kind, objection) = match example.cause() {
            Cause::Flow(traces) if traces.is_empty() => {
                // The user who ruled it out may since have changed their mind.
                verdict = Verdict::Ask;
                (ReasonKind::OutOfScope, "the task rules it out".into())
            }
            Cause::Flow(traces) => {
                let marks: Vec<_> = traces.iter().map(|trace| trace.mark.as_str()).collect();
                let origin = traces.first().and_then(|trace| trace.path.first());
                advice = origin.map(|hop| format!("The label comes from {}.", hop.name));
                (ReasonKind::Flow, format!("`{}` data may not go there", marks.join(" + ")))
            }
            Cause::Unmet(fact) => {
                let unsettled = situation.engine.unsettled(fact).next();
                advice = unsettled
                    .map(|_| "A write is in flight or of unknown outcome: await or retry it first.".into());
                (ReasonKind::Obligation, format!("it must wait until {fact}"))
            }
        };
        let of_task = Citation::new(example.rule_name(), None);
        let reason = Reason::new(verdict, kind, example.sink(), objection)
            .citing(rule.map_or(&of_task, |rule| &rule.citation));
        Some(advice.iter().map(String::as_str).fold(reason, Reason::advising).shown_by(example))
    }
}
