//! What becomes of a call's result.

use std::borrow::Cow;

use authz_provenance::{Lookup, Origins, ResultReading, ToolResult};
use cap_pattern::Kind;
use fava_graph::{Evidence, Incremental, Labelling};
use ifc_lattice::Mark;
use serde::{Deserialize, Serialize};

use super::{
    access::CallMatcher, call::Call, condition::EvalContext, facts::FactPlan, table::any_permits,
    view::Authority,
};
use crate::compile::{CompiledPolicy, any_covers, result_name};

/// How a call's result is to be labelled and shown.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ResultHandling {
    /// The labels that its tool declares, or `None` if it is untrusted by default.
    declared: Option<Vec<Labelling>>,
    /// Whether the call itself brings in data that it could write to a file, by reading or fetching.
    pub brings_data: bool,
    /// Whether all that it reads are files such as tests, whose passwords are made up.
    pub reads_fixtures: bool,
    /// Whether it is kept from the model.
    pub is_withheld: bool,
    /// The labels that come off it, if the call succeeds.
    pub sanitizes: Vec<Mark>,
}

impl ResultHandling {
    /// The labels that it has beyond those of the call.
    pub fn labels(&self) -> Vec<Labelling> {
        let by_default =
            || Labelling::new(Mark::Untrusted, Evidence::note("a result is untrusted by default"));
        self.declared.clone().unwrap_or_else(|| vec![by_default()])
    }
}

impl CompiledPolicy {
    /// A result is untrusted unless its tool's `returns` or a `trusted` rule says otherwise.
    pub fn result_handling(&self, call: &Call<'_>) -> ResultHandling {
        let declared = call.tool.and_then(|tool| tool.returns.clone());
        ResultHandling {
            declared: declared.or_else(|| self.reads_only_trusted(call).then(Vec::new)),
            brings_data: call.is_shell() || call.has(Kind::FileRead) || call.has(Kind::Net),
            reads_fixtures: !call.is_effectful()
                && call.reads().next().is_some()
                && call.reads().all(|read| any_covers(&self.scan.fixtures, read)),
            is_withheld: call.tool.is_some_and(|tool| tool.withholds),
            sanitizes: call.tool.map(|tool| tool.sanitizes.clone()).unwrap_or_default(),
        }
    }

    /// What a call's result vouches for, and which untrusted values it shows.
    pub fn read_result(
        &self,
        tool: &str,
        origins: &Origins,
        lookup: &Lookup,
        parts: &[Cow<'_, str>],
        succeeded: bool,
    ) -> ResultReading {
        let undeclared = Default::default();
        let rules = self.tools.get(tool).map_or(&undeclared, |tool| &tool.provenance.results);
        self.provenance.read(
            origins,
            rules,
            lookup,
            &ToolResult { name: &result_name(tool), parts, succeeded },
        )
    }

    /// A trusted path says nothing of a tool that does more than read it, or of what a command prints.
    fn reads_only_trusted(&self, call: &Call<'_>) -> bool {
        if self.trusted.is_empty() || call.is_effectful() || !call.doubts().is_empty() {
            return false;
        }
        let context =
            &EvalContext { call, marks: &[], history: &Incremental::default(), facts: &FactPlan::default() };
        let mut inputs = call.uses().filter(|used| used.capability.kind() != Kind::Tool).peekable();
        inputs.peek().is_some()
            && inputs.all(|used| {
                any_permits(
                    &CallMatcher {
                        context,
                        used: &used,
                        capability: used.capability,
                        authority: Authority::default(),
                    },
                    &self.trusted,
                )
            })
    }
}
