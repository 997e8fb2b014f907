//! The Z3 engine against the paper's method, and late in a session against early in one.

use std::{collections::VecDeque, sync::Arc, thread, time::Duration};

use agent_authz::{
    Action, Authorizer, Capability, Decision, Mark, Outcome, Policy,
    effects::LexicalFs,
    graph::{
        Candidate, Condition, Constraint, Edge, Engine, Evidence, Graph, Incremental, Labelling, Need, Node,
        NodeKind, Op, Request, Rules, Ruling,
    },
    pattern::Match,
};
use fava_smt::Z3Engine;
use serde_json::json;
use z3::{SatResult, Solver, ast::Bool};

use crate::{
    Result,
    report::{Bar, Report},
    timing::{interleave, timed},
};

/// With the call that is judged.
const NODES: usize = 10;
const LABELS: [&str; 4] = ["untrusted", "secret", "billing", "medical"];
/// The labels that may not reach each sink together.
const FORBIDDEN: [(&[&str], &str); 4] = [
    (&["secret"], "net:*"),
    (&["untrusted", "billing"], "send:*"),
    (&["medical"], "send:*"),
    (&["untrusted"], "exec:*"),
];

const EARLY: usize = 100;
const LATE: usize = 10_000;
const BATCH: usize = 50;

pub fn measure(report: &mut Report) -> Result<()> {
    against_a_fresh_solver(report)?;
    late_against_early(report)
}

fn against_a_fresh_solver(report: &mut Report) -> Result<()> {
    let labels = LABELS.iter().map(|label| Ok(label.parse()?)).collect::<Result<Vec<Mark>>>()?;
    let mut rules = Rules::builder();
    for (labels, sink) in FORBIDDEN {
        let marks = labels.iter().map(|label| Ok(label.parse()?)).collect::<Result<_>>()?;
        rules.constraint(Constraint::new(labels.join("+"), vec![sink.parse()?], Condition::Carries(marks)));
    }
    let rules = rules.build();
    let mut ours = |number| {
        let (graph, call, expected) = problem(&rules, &labels, number)?;
        let (ruling, took) = timed(|| Z3Engine::new().authorize(&graph, &call));
        assert!(ruling?.agrees_with(&expected));
        Ok(took)
    };
    let fresh = |number, new_solver: fn() -> Option<Solver>| {
        let (graph, call, expected) = problem(&rules, &labels, number)?;
        let (verdict, took) = timed(|| Some(algorithm_1(new_solver()?, &graph, &call, &labels)));
        let is_refused = matches!(expected, Ruling::Refused(_));
        assert_eq!(verdict, Some(if is_refused { SatResult::Unsat } else { SatResult::Sat }));
        Ok(took)
    };
    let mut general = |number| fresh(number, || Some(Solver::new()));
    let mut finite = |number| fresh(number, || Solver::new_for_logic("QF_FD"));
    let [ours, general, finite] = interleave(1000, 2, [&mut ours, &mut general, &mut finite])?;
    report.times(
        "a new graph of 10 nodes",
        &[("ours", &ours), ("a fresh solver", &general), ("a fresh one for finite domains", &finite)],
    );
    report.hold("a fresh solver / ours", general.over(&ours), Bar::AtLeast(4.0));
    report.figure("a fresh solver for finite domains / ours", finite.over(&ours));
    Ok(())
}

/// A random graph, all of which feeds the call, with the native engine's ruling. Every other call is refused.
fn problem(rules: &Arc<Rules>, labels: &[Mark], number: usize) -> Result<(Graph, Candidate, Ruling)> {
    let mut random = fastrand::Rng::with_seed(number as u64);
    loop {
        let (mut graph, mut ids) = (Graph::new(rules.clone()), Vec::new());
        let mut inputs = Vec::new();
        for _ in 1..NODES {
            let mut node = Node::new(NodeKind::Source, Op::Read, "a result");
            let label = random.choice(labels).filter(|_| random.usize(..3) == 0);
            node.labels.extend(label.map(|label| Labelling::new(label.clone(), Evidence::Ancestry)));
            let id = graph.append(node, &inputs)?;
            let another = random.choice(&ids).copied().filter(|_| random.bool());
            inputs =
                another.into_iter().chain([id]).map(|from| Edge::data(from, Evidence::Ancestry)).collect();
            ids.push(id);
        }
        let sink = match random.usize(..3) {
            0 => format!("net:host-{number}.example"),
            1 => format!("send:user-{number}@corp.example"),
            _ => format!("exec:make target-{number}"),
        };
        let mut node = Node::new(NodeKind::Tool, Op::Write, "the call");
        for capability in [Capability::tool("the_call"), sink.parse()?] {
            node.requests.push(Request::new(capability, Need::Required));
        }
        let call = Candidate { node, inputs };
        let ruling = Incremental::default().authorize(&graph, &call)?;
        if matches!(ruling, Ruling::Refused(_)) == number.is_multiple_of(2) {
            return Ok((graph, call, ruling));
        }
    }
}

/// FAVA's Algorithm 1, at its cheapest: it keeps Z3's context, uses no optimizer, and makes no second pass for the
/// counterexample that our engine returns with each refusal.
fn algorithm_1(solver: Solver, graph: &Graph, call: &Candidate, labels: &[Mark]) -> SatResult {
    let has = |node: usize, label: usize| Bool::new_const((node * labels.len() + label) as u32);
    let past = graph.nodes_after(0).map(|(id, node)| (id, node, Vec::from_iter(graph.inputs(id))));
    for (id, node, inputs) in past.chain([(graph.next_id(), &call.node, call.inputs.iter().collect())]) {
        for (label, mark) in labels.iter().enumerate() {
            let explicit = Bool::from_bool(node.labels.iter().any(|held| held.mark == *mark));
            let inherited = inputs.iter().map(|edge| has(edge.from.index(), label));
            solver.assert(has(id.index(), label).iff(Bool::or(&Vec::from_iter(inherited.chain([explicit])))));
        }
    }
    for (place, request) in call.node.requests.iter().enumerate() {
        let granted = Bool::new_const((NODES * labels.len() + place) as u32);
        for rule in graph.rules().iter().flat_map(|rules| rules.constraints()) {
            let Condition::Carries(marks) = &rule.condition else { continue };
            if rule.sinks.iter().any(|sink| sink.matches(&request.capability) != Match::No) {
                let named = labels.iter().enumerate().filter(|(_, mark)| marks.contains(mark));
                let carried = named.map(|(label, _)| has(graph.next_id().index(), label));
                solver.assert(Bool::and(&Vec::from_iter(carried.chain([granted.clone()]))).not());
            }
        }
        solver.assert(granted);
    }
    solver.check()
}

fn late_against_early(report: &mut Report) -> Result<()> {
    let policy: Policy = include_str!("../../../examples/authz.toml").parse()?;
    let late = session_at(&policy, LATE)?;
    // Each thread keeps a solver, which must be as young as the session.
    let mut ahead = VecDeque::new();
    let mut early = |number| {
        if ahead.is_empty() {
            let batch = || {
                let session = session_at(&policy, EARLY)?;
                (number..number + BATCH).map(|number| step(&session, LATE + number)).collect::<Result<_>>()
            };
            ahead = thread::scope(|scope| scope.spawn(batch).join()).map_err(|_| "a verdict is wrong")??;
        }
        Ok(ahead.pop_front().unwrap_or_default())
    };
    let [early, late] = interleave(60, BATCH, [&mut early, &mut |number| step(&late, LATE + number)])?;
    report.times("check, with the Z3 engine", &[("early", &early), ("late", &late)]);
    report.hold("step 10,000 / step 100", late.over(&early), Bar::AtMost(2.0));
    Ok(())
}

fn session_at(policy: &Policy, steps: usize) -> Result<Authorizer> {
    let builder = Authorizer::builder(policy.clone()).workspace("/ws").file_system(LexicalFs);
    let authz = builder.engine(agent_authz::Engine::Z3).build()?;
    (0..steps).try_for_each(|number| step(&authz, number).map(drop))?;
    Ok(authz)
}

/// An edit, a test and a commit, then the read of a secret and a fetch that it forbids.
fn step(authz: &Authorizer, number: usize) -> Result<Duration> {
    let (tool, args, expected) = match number % 5 {
        0 => ("write_file", json!({"path": format!("src/m{}.rs", number % 997)}), "allow"),
        1 => ("bash", json!({"command": format!("cargo test case_{number}")}), "allow"),
        2 => ("bash", json!({"command": format!("git commit -m 'Step {number}'")}), "allow"),
        3 => ("read_file", json!({"path": format!("service-{number}/.env")}), "allow"),
        _ => ("fetch", json!({"url": format!("https://docs.example.com/{number}")}), "deny"),
    };
    let action = Action::new(tool, args);
    let (decision, took) = timed(|| authz.check(action));
    assert_eq!(decision.as_str(), expected, "{decision:?}");
    if let Decision::Allow(permit) = decision {
        permit.finish(Outcome::ok("done"))?;
    }
    Ok(took)
}
