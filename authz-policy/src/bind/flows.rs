use std::sync::Arc;

use fava_graph::{Condition, Constraint, Evidence, Rules, RulesBuilder, Source};
use ifc_lattice::{Label, Mark, WriteRuling};

use super::{Binder, not_empty};
use crate::{
    PolicyError, Verdict, Watch,
    error::{Place, nearest},
    flows::{FlowRule, result_name},
    reason::Citation,
    tool::Tools,
};

/// The graph's constraints and the policy's side of each, in the same order.
#[derive(Default)]
struct Flows {
    graph: RulesBuilder,
    rules: Vec<FlowRule>,
}

impl Flows {
    fn push(&mut self, constraint: Constraint, rule: FlowRule) {
        self.graph.constraint(constraint);
        self.rules.push(rule);
    }
}

impl Binder<'_> {
    pub(super) fn flows(&mut self, tools: &Tools) -> Result<(Arc<Rules>, Vec<FlowRule>), PolicyError> {
        let mut flows = Flows::default();
        let given = self.label_sources(tools, &mut flows.graph)?;
        self.forbidden_flows(&given, &mut flows)?;
        self.obligations(&mut flows)?;
        self.tainted_writes(&mut flows);
        for (place, rule) in self.policy.each(|file| &file.declassify) {
            for sink in self.anchor_some("to", &rule.to, &place)? {
                for mark in spelt_right(&rule.labels, &given, &place)? {
                    flows.graph.allowance(mark.clone(), sink.clone());
                }
            }
        }
        for (name, tool) in tools {
            for mark in &tool.sanitizes {
                flows.graph.sanitizer(result_name(name), mark.clone());
            }
        }
        Ok((flows.graph.build(), flows.rules))
    }

    /// Returns every mark that something can give.
    fn label_sources(&self, tools: &Tools, graph: &mut RulesBuilder) -> Result<Vec<Mark>, PolicyError> {
        let mut given = LEVELS.to_vec();
        given.extend(
            tools.values().flat_map(|tool| tool.returns.iter().flatten()).map(|label| label.mark.clone()),
        );
        for (place, rule) in self.policy.each(|file| &file.label) {
            let except = self.anchor(&rule.except, &place)?;
            for on in self.anchor_some("on", &rule.on, &place)? {
                for mark in not_empty("as", &rule.labels, &place)? {
                    spelt_right(std::slice::from_ref(mark), &LEVELS, &place)?;
                    let mut source = Source::new(on.clone(), mark.clone(), Evidence::note(place.to_string()));
                    source.except.clone_from(&except);
                    graph.source(source);
                }
            }
            given.extend(rule.labels.iter().cloned());
        }
        Ok(given)
    }

    fn forbidden_flows(&mut self, given: &[Mark], flows: &mut Flows) -> Result<(), PolicyError> {
        for (place, rule) in self.policy.each(|file| &file.forbid) {
            let carries = Condition::Carries(spelt_right(&rule.labels, given, &place)?.to_vec());
            let mut constraint =
                Constraint::new(place.to_string(), self.anchor_some("to", &rule.to, &place)?, carries);
            constraint.except = self.anchor(&rule.except, &place)?;
            constraint.heeds_later_layers = rule.unless_task_allows;
            let (when, citation) =
                (self.when(rule.when.as_ref(), &place)?, Citation::new(&place, rule.because.as_deref()));
            flows.push(constraint, FlowRule { verdict: rule.verdict.into(), when, citation });
        }
        Ok(())
    }

    fn obligations(&mut self, flows: &mut Flows) -> Result<(), PolicyError> {
        for (place, rule) in self.policy.each(|file| &file.require) {
            if rule.only_if_changed {
                not_empty("since", &rule.since, &place)?;
            }
            let (passed, since) =
                (self.anchor_some("passed", &rule.passed, &place)?, self.anchor(&rule.since, &place)?);
            let lacks = Condition::Lacks(self.watch(Watch::new(passed, since, rule.only_if_changed)));
            let mut constraint =
                Constraint::new(place.to_string(), self.anchor_some("before", &rule.before, &place)?, lacks);
            constraint.except = self.anchor(&rule.except, &place)?;
            let (when, citation) =
                (self.when(rule.when.as_ref(), &place)?, Citation::new(&place, rule.because.as_deref()));
            flows.push(constraint, FlowRule { verdict: rule.verdict.into(), when, citation });
        }
        Ok(())
    }

    /// navra's no write down, where every effect lands in a clean place.
    fn tainted_writes(&self, flows: &mut Flows) {
        let Some((layer, mode)) = self.policy.last(|file| file.tainted_writes.as_ref()) else { return };
        let verdict = match mode.rule(&Label::UNTRUSTED, &Label::CLEAN) {
            WriteRuling::Allowed => return,
            WriteRuling::NeedsApproval => Verdict::Ask,
            WriteRuling::Denied => Verdict::Deny,
        };
        let citation = Citation::new(layer.place(mode), None);
        for mark in [Mark::Untrusted, Mark::Sensitive] {
            let mut constraint =
                Constraint::new(citation.name.clone(), Vec::new(), Condition::Carries(vec![mark]));
            constraint.on_effects = true;
            flows.push(constraint, FlowRule { verdict, when: None, citation: citation.clone() });
        }
    }
}

const LEVELS: [Mark; 4] = [Mark::Untrusted, Mark::Sensitive, Mark::Pii, Mark::Secret];

/// Any word is a tag, so a misspelt label would make a rule that never fires.
fn spelt_right<'a>(marks: &'a [Mark], given: &[Mark], place: &Place) -> Result<&'a [Mark], PolicyError> {
    let names = || given.iter().map(Mark::as_str);
    match marks.iter().find(|mark| !given.contains(mark) && nearest(mark.as_str(), names()).is_some()) {
        Some(typo) => {
            Err(place.error(format!("`{typo}` is not a known label")).suggesting(typo.as_str(), names()))
        }
        None => not_empty("labels", marks, place),
    }
}
