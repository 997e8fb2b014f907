//! A small workspace, and a session that is given by its labels and facts.

use std::{borrow::Cow, sync::Arc, time::SystemTime};

use audit_chain::DigestKey;
use authz_policy::{
    Policy,
    compile::{CompiledPolicy, Setting},
    eval::{Authority, Call, Engines, Evaluation, SessionView, Spender, Successes, TaskRules, evaluate},
};
use authz_provenance::{Origins, Scope};
use fava_graph::{Evidence, FactEvent, Graph, Labelling, Node, NodeKind, Op};
use ifc_lattice::Mark;
use serde_json::Value;
use tool_effects::{MemoryFs, NothingWritten};

const TOOLS: &str = r#"
[tools]
bash = { shell = "command" }
read = { read = "path" }
search = { read_tree = "path" }
write = { write = "path" }
remove = { delete = "path" }
fetch = { url = "url" }
"#;

#[track_caller]
pub(crate) fn compile(rules: &str) -> CompiledPolicy {
    let files = ["/ws/a", "/ws/.env", "/ws/src/b", "/ws/src/.env", "/ws/vault/key"];
    let file_system = Arc::new(files.into_iter().fold(MemoryFs::new(), |fs, file| fs.file(file)));
    let policy: Policy = format!("version = 1\n{rules}\n{TOOLS}").parse().unwrap();
    policy.compile(&Setting { workspace: "/ws".into(), file_system, ..Setting::default() }).unwrap()
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Session {
    pub(crate) marks: Vec<Mark>,
    /// Whether all of the policy's facts hold, or none does.
    pub(crate) facts_hold: bool,
    pub(crate) ring: u8,
}

pub(crate) fn call<'a>(policy: &'a CompiledPolicy, (tool, args): &'a (&str, Value)) -> Call<'a> {
    Call::new(policy, tool, Cow::Borrowed(args), &NothingWritten)
}

impl Session {
    pub(crate) fn evaluate(&self, policy: &CompiledPolicy, call: &Call<'_>) -> Evaluation {
        self.evaluate_with(Engines::default(), policy, call)
    }

    pub(crate) fn evaluate_with(
        &self,
        mut engines: Engines,
        policy: &CompiledPolicy,
        call: &Call<'_>,
    ) -> Evaluation {
        let mut graph = Graph::new(policy.flows.layer.clone());
        let as_of = graph.next_id();
        let mut context = Node::new(NodeKind::Context, Op::Read, "the context");
        context.labels.extend(self.marks.iter().map(|mark| Labelling::new(mark.clone(), Evidence::Ancestry)));
        let facts = policy.watched_facts.iter().filter(|_| self.facts_hold);
        context.facts.extend(facts.map(|fact| FactEvent::Establishes { fact: fact.name.clone(), as_of }));
        let context = graph.append(context, []).unwrap();
        engines.native.catch_up(&graph);

        let key = &DigestKey::new(&[0; 32]);
        let view = SessionView {
            graph: &graph,
            engines: &engines,
            context,
            withheld: &[],
            added_labels: &[],
            task: &TaskRules::default(),
            successes: &Successes::default(),
            now: SystemTime::UNIX_EPOCH,
            scope: &Scope::default(),
            origins: &Origins::new(key.clone()),
            let_through: &[],
            authority: Authority { ring: self.ring, ..Authority::default() },
            spender: Spender { namespace: "", realm: "", agent: "", session: "", key },
        };
        evaluate(policy, call, &view)
    }
}
