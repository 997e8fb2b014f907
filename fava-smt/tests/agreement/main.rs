//! The two engines against a slow, obvious model.
#![cfg(test)]

mod naive;
mod random;

use fava_graph::*;
use fava_smt::Z3Engine;
use proptest::{prelude::*, test_runner::RngSeed};
use random::{Growth, Scenario};

fn config() -> ProptestConfig {
    let cases = std::env::var("PROPTEST_CASES").map_or(3000, |cases| cases.parse().unwrap());
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(2), ..Default::default() }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn the_engines_agree_with_the_model(scenario in random::scenario()) {
        let Scenario { rules, growth, call } = scenario;
        let mut graph = Graph::new(rules.build());
        let (mut native, mut z3) = (Incremental::default(), Z3Engine::new());
        for (step, growth) in growth.iter().enumerate() {
            growth.apply(&mut graph);
            // Looking at uneven intervals makes an engine catch up on several changes at once.
            if step % 5 == 1 || step % 7 == 0 {
                native.catch_up(&graph);
            }
            if step == 6 {
                z3.authorize(&graph, &call.candidate(&graph)).unwrap();
            }
        }
        let candidate = call.candidate(&graph);
        let model = naive::Model::new(&graph, &candidate);
        let expected = model.decide();
        for ruling in [native.authorize(&graph, &candidate).unwrap(), z3.authorize(&graph, &candidate).unwrap()] {
            prop_assert_eq!(model.checked(&ruling), expected.clone());
        }
    }

    #[test]
    fn more_taint_never_lifts_a_refusal(
        scenario in random::scenario(),
        more in prop::collection::vec(random::growth(), 1..8),
    ) {
        let mut graph = Graph::new(scenario.rules.build());
        scenario.growth.iter().for_each(|growth| growth.apply(&mut graph));
        let mut candidate = scenario.call.candidate(&graph);
        candidate.node.facts.clear();
        let mut engine = Incremental::default();
        let before = engine.authorize(&graph, &candidate).unwrap();
        more.into_iter().map(Growth::taint_only).for_each(|growth| growth.apply(&mut graph));
        let after = engine.authorize(&graph, &candidate).unwrap();
        prop_assert!(matches!(before, Ruling::Granted(_)) || matches!(after, Ruling::Refused(_)));
    }
}

/// The properties above would be empty if the generator were lopsided.
#[test]
fn the_scenarios_reach_every_kind_of_ruling() {
    use proptest::{strategy::ValueTree, test_runner::TestRunner};
    let mut runner = TestRunner::deterministic();
    let (mut choices, mut long_paths, mut unmet, mut seen) = (0, 0, 0, 0);
    for _ in 0..1000 {
        let Scenario { rules, growth, call } = random::scenario().new_tree(&mut runner).unwrap().current();
        let mut graph = Graph::new(rules.build());
        growth.iter().for_each(|growth| growth.apply(&mut graph));
        let (candidate, mut engine) = (call.candidate(&graph), Incremental::default());
        match engine.authorize(&graph, &candidate).unwrap() {
            Ruling::Granted(granted) => {
                choices += usize::from(granted.len() + 2 <= candidate.node.requests.len())
            }
            Ruling::Refused(examples) => match examples[0].cause() {
                Cause::Flow(traces) => {
                    long_paths += usize::from(traces.iter().any(|trace| trace.path.len() > 2))
                }
                Cause::Unmet(_) => unmet += 1,
            },
        }
        seen += usize::from(engine.seen("tested"));
    }
    let counts = [choices, long_paths, unmet, seen];
    assert!(counts.iter().all(|&count| count >= 20), "{counts:?}");
}

fn a_refused_call() -> (Graph, Candidate) {
    let rule = Constraint::new("never", vec!["tool:*".parse().unwrap()], Condition::Lacks("tested".into()));
    let graph = Graph::new(Rules::builder().constraint(rule).build());
    let mut node = Node::new(NodeKind::Tool, Op::Write, "call");
    node.requests.push(Request::new("tool:a".parse().unwrap(), Need::Required));
    (graph, Candidate { node, inputs: Vec::new() })
}

#[test]
fn an_exhausted_budget_is_an_error_and_leaves_the_solver_usable() {
    let (graph, candidate) = a_refused_call();
    assert!(matches!(
        Z3Engine::new().with_budget(1).authorize(&graph, &candidate),
        Err(EngineError::Undecided(_))
    ));
    assert!(matches!(Z3Engine::new().authorize(&graph, &candidate), Ok(Ruling::Refused(_))));
}

#[test]
fn a_program_may_swap_the_threads_context() {
    let (graph, candidate) = a_refused_call();
    let refuses = || matches!(Z3Engine::new().authorize(&graph, &candidate), Ok(Ruling::Refused(_)));
    assert!(refuses());
    assert!(z3::with_z3_config(&z3::Config::new(), refuses));
    assert!(refuses());
}
