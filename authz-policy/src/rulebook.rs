use std::sync::Arc;

use cap_pattern::{Pattern, PatternError};
use fava_graph::{Counterexample, Fact, Labelling, Rules};
use fava_ir::{Extractor, Phrase};
use ifc_lattice::{Label, Mark};
use serde_json::Value;
use tool_effects::{Analyzer, Written};

use crate::{
    Call, Lesson, Origins, Outlook, Reason, Scope, Screen, Situation, Vouching, Watch,
    access::Access,
    budget::Quota,
    flows::{FlowRule, result_name},
    provenance::Provenance,
    reason::Citation,
    selector::Selectors,
    tool::Tools,
};

/// A policy bound to a workspace, and indexed. It holds no session state: each method is given what it needs.
#[derive(Debug)]
pub struct Rulebook {
    pub(crate) name: Arc<str>,
    pub(crate) requires_confinement: bool,
    pub(crate) analyzer: Analyzer,
    pub(crate) tools: Tools,
    pub(crate) access: Access,
    pub(crate) trusted: Selectors,
    pub(crate) clearance: Option<(Label, Citation)>,
    pub(crate) flows: Arc<Rules>,
    pub(crate) flow_rules: Vec<FlowRule>,
    pub(crate) watches: Vec<Watch>,
    /// The facts that the user establishes by saying one of some phrases.
    pub(crate) sayings: Vec<(Fact, Vec<Phrase>)>,
    pub(crate) provenance: Provenance,
    pub(crate) withholds: bool,
    pub(crate) quotas: Vec<Quota>,
    pub(crate) screen: Screen,
}

impl Rulebook {
    /// The policy file's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Resolves a pattern's paths as the policy's own were.
    pub fn anchor(&self, pattern: &Pattern) -> Result<Pattern, PatternError> {
        self.analyzer.anchor(pattern)
    }

    /// Works out what a call would do. Malformed arguments are left for [`object`](Self::object) to object to.
    pub fn understand<'a>(&'a self, tool: &str, args: &'a Value, written: &dyn Written) -> Call<'a> {
        Call::new(&self.analyzer, tool, self.tools.get(tool), args, written)
    }

    /// Adds the objections of `allow`, `ask`, `deny` and the rings; to whatever is malformed or not understood; of
    /// the clearance, to the labels that the call brings in; and of the graph, which has `refused` it so.
    pub fn object(
        &self,
        call: &Call<'_>,
        situation: &Situation<'_>,
        brought: &[Labelling],
        refused: Vec<Counterexample>,
        reasons: &mut Vec<Reason>,
    ) {
        self.access.object(call, situation, reasons);
        self.read_up(call, brought, reasons);
        for example in refused {
            reasons.extend(self.refusal(example, call, situation));
        }
    }

    /// The label, flow and obligation rules, as the first layer of a permission graph.
    pub fn flows(&self) -> &Arc<Rules> {
        &self.flows
    }

    /// The facts that the rules depend on.
    pub fn watches(&self) -> &[Watch] {
        &self.watches
    }

    /// The scanners.
    pub fn screen(&self) -> &Screen {
        &self.screen
    }

    /// Whether it has a ring of this level.
    pub fn defines_ring(&self, level: u8) -> bool {
        self.access.rings.iter().any(|ring| ring.level == level)
    }

    /// Whether some tool's results are kept from the model.
    pub fn withholds(&self) -> bool {
        self.withholds
    }

    /// The extractor of the policy's declared phrases, if it turns task scope on.
    pub fn extractor(&self) -> Option<&dyn Extractor> {
        self.provenance.enabled.then_some(&self.provenance.extractor)
    }

    /// What the user's words vouch for, and the facts that saying them establishes.
    pub fn hear(&self, origins: &Origins, text: &str) -> (Lesson, Vec<Fact>) {
        let said = self.sayings.iter().filter(|(_, phrases)| phrases.iter().any(|phrase| phrase.is_in(text)));
        let lesson = if self.provenance.enabled { origins.hear(text) } else { Lesson::default() };
        (lesson, said.map(|(fact, _)| fact.clone()).collect())
    }

    /// Task scope and vouched targets. They bind an effectful call once untrusted data feeds it, or the task's
    /// posture is not benign. With provenance on, it also returns where the call's targets came from.
    pub fn provenance(
        &self,
        call: &Call<'_>,
        origins: &Origins,
        scope: &Scope,
        situation: &Situation<'_>,
        reasons: &mut Vec<Reason>,
    ) -> Option<Box<Vouching>> {
        let provenance = &self.provenance;
        let untrusted = provenance.enabled && situation.marks.contains(&Mark::Untrusted);
        let mut vouching = provenance.enabled.then(|| {
            let mut vouching = if call.is_effectful() {
                provenance.vouch(origins, call, untrusted)
            } else {
                Vouching::default()
            };
            vouching.outlook = provenance.outlook(origins, call, untrusted);
            Box::new(vouching)
        });
        let because = match scope.risk() {
            _ if !call.is_effectful() => None,
            _ if untrusted => Some("The session has seen untrusted content.".into()),
            risk => risk.map(|posture| format!("The task is {posture}.")),
        };
        if let Some(because) = because {
            vouching.iter_mut().for_each(|vouching| reasons.append(&mut vouching.reasons));
            reasons.extend(provenance.out_of_scope(scope, call, &because));
        }
        vouching
    }

    /// What the result of a successful call vouches for, and which untrusted values it shows.
    pub fn read(&self, tool: &str, origins: &Origins, outlook: &Outlook, text: &str) -> Lesson {
        let none = Default::default();
        let rules = self.tools.get(tool).map_or(&none, |tool| &tool.results);
        self.provenance.read(origins, rules, outlook, &result_name(tool), text)
    }
}
