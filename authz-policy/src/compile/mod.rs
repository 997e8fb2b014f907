//! From the layers as they are written to a [`CompiledPolicy`], the one representation of the rules.

mod access_rules;
mod cached_fs;
mod compiler;
mod condition;
mod fact;
mod flow_rules;
mod index;
mod overrides;
mod policy;
mod property;
mod protection;
mod provenance;
mod quota;
mod rule;
mod scan;
mod screen;
mod setting;
mod slips;
mod tool;
mod when;

use self::compiler::Compiler;
pub(crate) use self::property::properties;
pub use self::{
    condition::{Atom, Condition, Globs, Number, Test, ValueTest},
    fact::{FactTerms, Join, SaidFact, WatchedFact},
    index::{AccessIndex, FlowIndex, Ring, RuleSet},
    policy::{Clearance, CompiledPolicy},
    property::{Count, Property},
    quota::Quota,
    rule::{LEVELS, Rule, RuleKind, any_covers},
    scan::ScanSettings,
    screen::Screen,
    setting::Setting,
    tool::{COMMAND_TOOL, Form, MODEL_TOOL, Tool, Tools, result_name},
};
use crate::{
    error::PolicyError,
    syntax::{LabelWrites, Layers, Level},
};
pub use crate::{
    reason::Citation,
    syntax::{Delivery, Once, Regex},
};

pub(crate) fn compile(layers: &Layers, setting: &Setting) -> Result<CompiledPolicy, PolicyError> {
    let mut compiler = Compiler::new(layers, setting)?;
    let mut tools = tool::tools(layers)?;
    let access = compiler.access_rules(setting)?;
    let trusted = compiler.trusted_rules()?;
    compiler.flow_rules(&tools)?;
    let provenance = compiler.provenance(&mut tools, &setting.facts)?;
    let quotas = compiler.quotas()?;
    let scan = compiler.scan_settings()?;
    compiler.compile_regexes()?;
    let screen = compiler.screen(&setting.detectors)?;

    let Compiler { programs, rules, watched_facts, said_facts, .. } = compiler;
    let analyzer = compiler::analyzer(layers, setting, setting.file_system.clone(), &programs)?;
    let restricting = rules.iter().filter(|rule| rule.kind.restricts());
    Ok(CompiledPolicy {
        name: layers.name.clone(),
        analyzer: analyzer.watch(restricting.flat_map(|rule| rule.patterns.iter().cloned())),
        programs,
        flows: FlowIndex::new(&rules, &tools),
        rules,
        access,
        trusted,
        clearance: layers.last(|file| file.clearance.as_ref()).map(|(layer, levels)| Clearance {
            label: levels.iter().filter_map(Level::mark).collect(),
            citation: Citation::new(layer.location(levels), None),
        }),
        tools,
        watched_facts,
        said_facts,
        quotas,
        provenance,
        scan,
        screen,
        labels_writes_by_session: layers
            .last(|file| file.label_writes)
            .is_none_or(|(_, by)| by == LabelWrites::Session),
        allows_if_confined: layers.last(|file| file.allow_if_confined).is_some_and(|(_, set)| set),
        requires_confinement: layers.last(|file| file.require_confinement).is_some_and(|(_, set)| set),
    })
}
