//! What the rules make of one call. Nothing here changes the session.

use authz_policy::{Budget, Call, FactPlan, Reason, ReasonKind, Spender, Verdict, Vouching};
use fava_graph::Labelling;
use serde_json::Value;

use crate::{
    Error,
    case::Case,
    session::{Marks, State},
    written::WrittenTexts,
};

/// All that was worked out about one call.
#[derive(Debug)]
pub(crate) struct Judgement<'a> {
    pub(crate) call: &'a Call<'a>,
    /// The arguments that were judged, if they are not the ones that were given.
    pub(crate) final_args: Option<&'a Value>,
    pub(crate) plan: &'a FactPlan,
    /// The labels that it has of its own. They are journaled with it, so that no later policy can lower them.
    pub(crate) labels: Vec<Labelling>,
    /// The labels of all that feeds it.
    pub(crate) marks: Marks,
    pub(crate) reasons: Vec<Reason>,
    pub(crate) vouching: Option<Box<Vouching>>,
    pub(crate) budget: Option<Box<Budget>>,
}

impl Case<'_> {
    /// Derives the capabilities, once scanning has had its say about the arguments, and lends the judgement.
    pub(crate) fn judge<T>(
        &self,
        state: &mut State,
        conclude: impl FnOnce(&State, &mut Judgement<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let (session, realm) = (&*self.authz.session, &self.authz.caller.realm);
        let rules = &session.runtime.rules;
        let understand = |args| rules.understand(&self.action.tool, args, &WrittenTexts { session, state });
        let given = understand(self.args());
        let screening = session.screen.outgoing(&given);
        let filtered = screening.as_ref().and_then(|screening| screening.args.as_ref());
        let redacted = filtered.map(|args| Box::new(understand(args)));
        let call = redacted.as_deref().unwrap_or(&given);

        let mut labels = call.labels(state.graph.rules());
        session.runtime.shared.known(|shared| shared.add_labels(realm, call.reads(), &mut labels));
        screening.iter().for_each(|screening| labels.extend_from_slice(&screening.labels));
        self.raised.iter().for_each(|label| labels.push(label.clone()));
        let mut judgement = Judgement {
            call,
            final_args: call.decoded_args().or(filtered).or(self.rewritten.as_deref()),
            plan: &FactPlan::new(rules.watches().iter().chain(&state.task_watches), call),
            marks: state.marks_at(&labels, &self.uses),
            labels,
            reasons: Vec::new(),
            vouching: None,
            budget: None,
        };
        judgement.weigh(self, state)?;
        self.reasons.iter().for_each(|reason| judgement.reasons.push(reason.clone()));
        screening.iter().for_each(|screening| judgement.reasons.extend(screening.refusal.clone()));
        conclude(state, &mut judgement)
    }
}

impl Judgement<'_> {
    /// Tokens, access rules, the graph, provenance and budgets each object.
    fn weigh(&mut self, case: &Case<'_>, state: &mut State) -> Result<(), Error> {
        let (session, caller, action) = (&*case.authz.session, &*case.authz.caller, case.action);
        let (rules, call, reasons) = (&session.runtime.rules, self.call, &mut self.reasons);
        let refused = state.refusals(call, self.plan, &self.labels, &case.uses)?;
        let (descent, ring) = (&state.descent, caller.ring.max(state.descent.ring));
        let situation = state.situation(&self.marks, self.plan, ring, &state.approvals.granted);

        for ceiling in &caller.ceilings {
            reasons.extend(call.beyond(ceiling, "the token"));
        }
        for ceiling in descent.ceilings.iter().filter(|ceiling| !caller.ceilings.contains(ceiling)) {
            reasons.extend(call.beyond(ceiling, "the delegation"));
        }
        rules.object(call, &situation, &self.labels, refused, reasons);
        self.vouching = rules.provenance(call, &state.origins, &state.scope, &situation, reasons);
        if let Some(effect) = action.repeats {
            let objection = format!("it has happened already, as {effect}, and would happen again");
            reasons.push(Reason::new(Verdict::Ask, ReasonKind::Duplicate, &action.tool, objection));
        }
        let spender = Spender {
            realm: &caller.realm,
            agent: descent.agent.as_deref().unwrap_or(&caller.agent),
            session: descent.ancestors.first().unwrap_or(&session.id),
        };
        match rules.budget(call, &situation, spender, &session.runtime.key, action.repeats) {
            Ok(budget) => self.budget = budget,
            Err(reason) => reasons.push(*reason),
        }
        Ok(())
    }

    /// Whether the caller may have the result of an earlier, identical effect.
    pub(crate) fn may_be_told(&self) -> bool {
        self.budget.as_ref().is_some_and(|budget| budget.may_be_told_despite(&self.reasons))
    }
}
