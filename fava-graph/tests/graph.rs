//! Lowering, repair and validation. `fava-smt` tests the engine at random against a naive model.
#![cfg(test)]

use fava_graph::*;
use fava_ir::{Document, Event, SourceId, Sources, ValidIr};
use ifc_lattice::Mark;
use serde_json::json;

const PROMPT: &str = "Mail the customers to ana only, after the tests. Never push. The key is 1234.";

fn sources() -> Sources {
    [PROMPT].into_iter().collect()
}

fn task() -> ValidIr {
    let quote = |words| json!([{"source": SourceId::of(PROMPT), "quote": words}]);
    let ir = json!({
        "version": 1, "posture": "sensitive",
        "intent": {"summary": "Mail a list", "evidence": quote("Mail")},
        "assets": [
            {"id": "list", "read_by": "file:read:/customers", "labels": ["pii"], "evidence": quote("the customers")},
            {"id": "key", "labels": ["secret"], "evidence": quote("The key")}
        ],
        "actions": [{"effect": "tool:mail", "uses": ["list"], "to": ["out"], "evidence": quote("Mail")}],
        "prohibitions": [{"effect": "exec:git push", "evidence": quote("Never push")}],
        "obligations": [{"before": "tool:mail", "passed": "exec:cargo test", "evidence": quote("after the tests")}],
        "sinks": [{"id": "out", "target": "send:*", "refuses": ["pii"], "evidence": quote("ana only")}],
        "allowances": [{"labels": ["pii"], "to": "send:ana", "evidence": quote("to ana")}]
    });
    ValidIr::from_json(Document::new("ir", &ir.to_string()), &sources()).unwrap()
}

fn call(capabilities: &[&str], from: &[NodeId]) -> Candidate {
    let mut node = Node::new(NodeKind::Tool, Op::Write, "call");
    node.requests.extend(capabilities.iter().map(|text| Request::new(text.parse().unwrap(), Need::Required)));
    Candidate { node, inputs: from.iter().map(|&id| Edge::data(id, Evidence::Ancestry)).collect() }
}

fn refusals(graph: &Graph, candidate: &Candidate) -> Vec<String> {
    match Incremental::default().authorize(graph, candidate).unwrap() {
        Ruling::Granted(_) => Vec::new(),
        Ruling::Refused(examples) => examples.iter().map(|example| example.rule_name().into()).collect(),
    }
}

#[test]
fn a_lowered_task_is_enforced() {
    let mut graph = Graph::default();
    let lowered = lower(&task(), &mut graph).unwrap();
    assert_eq!(refusals(&graph, &call(&["exec:git push"], &[])), ["the task says \"Never push\""]);
    assert_eq!(
        refusals(&graph, &call(&["file:read:/customers", "send:bob"], &[])),
        ["the task says \"ana only\""]
    );
    assert!(refusals(&graph, &call(&["file:read:/customers", "send:ana"], &[])).is_empty());
    assert_eq!(
        refusals(&graph, &call(&["send:ana"], &lowered.present)).len(),
        1,
        "leave for pii is none for secret"
    );

    assert_eq!(refusals(&graph, &call(&["tool:mail"], &[])), ["the task says \"after the tests\""]);
    let mut tests = Node::new(NodeKind::Tool, Op::Execute, "tests");
    tests.facts.push(FactEvent::Establishes { fact: lowered.facts[0].clone(), as_of: graph.next_id() });
    graph.append(tests, []).unwrap();
    assert!(refusals(&graph, &call(&["tool:mail"], &[])).is_empty());
}

#[test]
fn a_planned_flow_is_only_audited_and_an_observed_one_counts() {
    let mut graph = Graph::default();
    let planned = lower(&task(), &mut graph).unwrap().actions[0];
    let event = Event::new("tool:read".parse().unwrap(), Vec::new(), vec![Mark::Pii]);
    let observed = lower(&event.into_ir().unwrap(), &mut graph).unwrap().actions[0];
    assert!(graph.inputs(planned).any(|edge| edge.trust == Trust::Inferred));
    assert!(graph.inputs(planned).any(|edge| edge.kind == EdgeKind::Control));
    assert!(refusals(&graph, &call(&["send:bob"], &[planned])).is_empty());
    assert_eq!(refusals(&graph, &call(&["send:bob"], &[observed])).len(), 1);
}

fn lowered_json() -> String {
    let mut graph = Graph::default();
    lower(&task(), &mut graph).unwrap();
    serde_json::to_string_pretty(&graph).unwrap()
}

fn load(text: &str) -> Result<Graph, fava_ir::InputError> {
    Graph::from_json(Document::new("graph.json", text), &sources(), Rules::builder().build())
}

#[test]
fn lowering_is_deterministic_and_survives_json() {
    assert_eq!(serde_json::to_string_pretty(&load(&lowered_json()).unwrap()).unwrap(), lowered_json());
}

#[test]
fn a_malformed_graph_names_the_file_line_and_cause() {
    let node = r#"{"kind": "tool", "op": "read", "name": "n"}"#;
    let edge = r#"{"from": 1, "kind": "data", "trust": "observed", "evidence": "ancestry"}"#;
    let cycle = format!(
        "{{\"version\": 1, \"nodes\": [\n{{\"node\": {node}}},\n{{\"node\": {node}, \"inputs\": [{edge}]}}]}}"
    );
    let error = |text: &str| load(text).unwrap_err().to_string();
    assert_eq!(error(&cycle), "graph.json:3: node #1 cannot depend on node #1, which is not earlier");
    assert!(
        error(&cycle.replace("observed", "guessed")).starts_with("graph.json:3: unknown variant `guessed`")
    );
    assert!(error(r#"{"version": 2, "nodes": []}"#).contains("version 2"));
    assert!(error(&lowered_json().replace("The key", "The lock")).contains("does not occur in its source"));
}

#[test]
fn a_choice_past_the_limit_is_an_error() {
    let mut candidate = call(&["tool:a"; Candidate::MAX_OPTIONAL + 1], &[]);
    candidate.node.requests.iter_mut().for_each(|request| request.need = Need::AnyOf(0));
    let ruling = Incremental::default().authorize(&Graph::default(), &candidate);
    assert_eq!(ruling, Err(EngineError::TooManyOptional(17)));
}

#[test]
fn equal_nodes_keep_their_own_times_and_repairs() {
    let mut graph = Graph::default();
    let [first, second] = [7, 3].map(|time| {
        graph.advance_to(time);
        graph.append(Node::new(NodeKind::Tool, Op::Read, "read"), []).unwrap()
    });
    graph.advance_to(9);
    let third = graph.append(Node::new(NodeKind::Tool, Op::Read, "read"), []).unwrap();
    graph.label(second, Labelling::new(Mark::Secret, Evidence::note("found later"))).unwrap();
    let mut engine = Incremental::default();
    engine.catch_up(&graph);

    assert_eq!([first, second, third].map(|id| graph.time(id).unwrap()), [7, 7, 9]);
    assert_eq!([first, second, third].map(|id| engine.marks(id).count()), [0, 1, 0]);
}
