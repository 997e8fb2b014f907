use std::sync::Arc;

use authz_provenance::{Provenance, Reading};
use cap_pattern::{Pattern, PatternError};
use fava_graph::Fact;
use fava_ir::Extractor;
use ifc_lattice::{Label, Mark, no_read_up};
use tool_effects::{Analyzer, Programs};

use super::{
    fact::{SaidFact, WatchedFact},
    index::{AccessIndex, FlowIndex, RuleSet},
    quota::Quota,
    rule::Rule,
    scan::ScanSettings,
    screen::Screen,
    tool::Tools,
};
use crate::reason::Citation;

/// A policy in one workspace. It holds no session state.
///
/// The prover names every field, so it does not compile until it handles a new one or lists it as approximated.
#[derive(Debug)]
pub struct CompiledPolicy {
    /// The policy file's name.
    pub name: Arc<str>,
    /// Works out what a call does.
    pub analyzer: Analyzer,
    /// What the layers add to the analyzer's table of programs.
    pub programs: Vec<Programs>,
    pub tools: Tools,
    /// Every rule. The next three fields index them.
    pub rules: Vec<Arc<Rule>>,
    pub access: AccessIndex,
    pub trusted: RuleSet,
    pub flows: FlowIndex,
    pub clearance: Option<Clearance>,
    pub watched_facts: Vec<WatchedFact>,
    pub said_facts: Vec<SaidFact>,
    pub quotas: Vec<Quota>,
    pub provenance: Provenance,
    pub scan: ScanSettings,
    /// The scanners that `scan` describes.
    pub screen: Screen,
    /// Whether a written file keeps all of the session's labels, and not only those of the call.
    pub labels_writes_by_session: bool,
    /// Whether a command must be refused where it cannot be confined in full.
    pub requires_confinement: bool,
    /// Whether unknown programs, and code that is not understood, are allowed if they run confined.
    pub allows_if_confined: bool,
}

/// The labels that a session may read up to.
#[derive(Debug)]
pub struct Clearance {
    pub label: Label,
    pub citation: Citation,
}

impl CompiledPolicy {
    /// Resolves the paths of patterns as the policy's own were.
    pub fn anchor(&self, patterns: &[Pattern]) -> Result<Vec<Pattern>, PatternError> {
        let anchored = patterns.iter().map(|pattern| self.analyzer.anchor_in_each_root(pattern));
        Ok(anchored.collect::<Result<Vec<_>, _>>()?.concat())
    }

    pub fn defines_ring(&self, level: u8) -> bool {
        self.access.rings.iter().any(|ring| ring.level == level)
    }

    /// Whether some tool's results are kept from the model.
    pub fn withholds(&self) -> bool {
        self.tools.values().any(|tool| tool.withholds)
    }

    pub fn is_above_clearance(&self, mark: &Mark) -> bool {
        let is_above =
            |clearance: &Clearance| no_read_up(&clearance.label, &Label::from_iter([mark.clone()])).is_err();
        self.clearance.as_ref().is_some_and(is_above)
    }

    /// The extractor that needs no model, if the policy turns task scope or directives on.
    pub fn extractor(&self) -> Option<&dyn Extractor> {
        (self.provenance.enabled || self.provenance.has_directives).then_some(&self.provenance)
    }

    /// The facts that the user establishes by these words.
    pub fn facts_said_in(&self, turn: &Reading<'_>) -> Vec<Fact> {
        let said = self.said_facts.iter().filter(|fact| fact.phrases.iter().any(|phrase| turn.says(phrase)));
        said.map(|fact| fact.name.clone()).collect()
    }
}
