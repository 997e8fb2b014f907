//! On seeded policies, sessions and calls, the prover's formulas come to the verdict that the evaluator gives.

#[path = "../../authz-policy/tests/evaluator/fixture.rs"]
mod fixture;
#[path = "../../authz-policy/tests/evaluator/generate.rs"]
mod generate;

use std::collections::BTreeMap;

use authz_policy::Verdict;
use fava_smt::proof::Formula;

use self::{
    fixture::{call, compile},
    generate::{Draft, calls, seeds, session},
};
use crate::{symbolic_policy::SymbolicPolicy, symbols::Symbols};

fn is_true(formula: &Formula, labels: &[usize], facts_hold: bool) -> bool {
    let is_true = |part| is_true(part, labels, facts_hold);
    match formula {
        Formula::Carries(label) => labels.contains(label),
        Formula::Holds(_) => facts_hold,
        Formula::Not(inner) => !is_true(inner),
        Formula::All(parts) => parts.iter().all(is_true),
        Formula::Any(parts) => parts.iter().any(is_true),
        other => panic!("a real call leaves nothing open, but has {other:?}"),
    }
}

#[test]
fn the_prover_and_the_evaluator_agree_on_real_calls() {
    let mut tally = BTreeMap::<Verdict, usize>::new();
    for mut rng in seeds() {
        let (draft, session) = (Draft::new(&mut rng), session(&mut rng));
        let policy = compile(&draft.text());
        let symbols = Symbols::default();
        let symbolic = SymbolicPolicy::new(&policy, session.ring, None, &symbols);
        for action in calls() {
            let call = call(&policy, &action);
            let effects = symbolic.effects_of_call(&call, |_, _| {});
            let own = effects.iter().flat_map(|effect| effect.labels.iter().copied());
            let labels: Vec<_> = session.marks.iter().map(|mark| symbolic.label(mark)).chain(own).collect();
            let holds = |formula| is_true(formula, &labels, session.facts_hold);
            let proved =
                match (effects.iter().any(|e| holds(&e.denied)), effects.iter().any(|e| holds(&e.asked))) {
                    (true, _) => Verdict::Deny,
                    (false, true) => Verdict::Ask,
                    (false, false) => Verdict::Allow,
                };
            let evaluation = session.evaluate(&policy, &call);
            let assessment = evaluation.assessment();
            assert_eq!(
                proved,
                assessment.verdict(),
                "{action:?} in {session:?}: {assessment:?}\n{}",
                draft.text()
            );
            *tally.entry(proved).or_default() += 1;
        }
    }
    assert!(tally.len() == 3 && tally.values().all(|&count| count > 500), "{tally:?}");
}
