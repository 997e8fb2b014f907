//! From the layers as they are written to a [`Rulebook`].

mod budget;
mod condition;
mod flows;
mod protection;
mod provenance;
mod scan;
pub(crate) mod slips;

use std::{fmt, path::PathBuf, sync::Arc};

use cap_pattern::{Capability, Kind, Pattern};
use content_scan::Detector;
use fava_graph::Fact;
use fava_ir::Phrase;
use tool_effects::{Analyzer, FileSystem, LexicalFs, Programs, RealFs};

use crate::{
    Policy, PolicyError, Rulebook, Verdict, Watch,
    access::{Access, Ring},
    error::Place,
    format::{File, Level, Located, RuleList, When},
    policy::Layer,
    reason::Citation,
    selector::{Selector, Selectors},
    tool::{MODEL_TOOL, Tool, Tools},
};

/// Where a policy is to apply.
#[derive(Clone)]
#[non_exhaustive]
pub struct Setting {
    /// What `{workspace}` and relative paths mean. By default, the current folder.
    pub workspace: PathBuf,
    /// What `~` means. By default, the home folder of this process's user.
    pub home: Option<PathBuf>,
    /// What paths are resolved against. By default, the real one.
    pub file_system: Arc<dyn FileSystem>,
    /// Files and folders that the agent may not change, besides the policy's own files.
    pub protected: Vec<PathBuf>,
    /// More sources of findings for scanning.
    pub detectors: Vec<Arc<dyn Detector>>,
}

impl fmt::Debug for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Setting")
            .field("workspace", &self.workspace)
            .field("home", &self.home)
            .finish_non_exhaustive()
    }
}

impl Default for Setting {
    fn default() -> Setting {
        Setting {
            workspace: ".".into(),
            home: None,
            file_system: Arc::new(RealFs),
            protected: Vec::new(),
            detectors: Vec::new(),
        }
    }
}

type Rules = Vec<(Vec<Pattern>, Selector)>;

impl Policy {
    /// Resolves the policy's paths in a setting, and indexes its rules.
    #[doc(hidden)]
    pub fn bind(&self, setting: &Setting) -> Result<Rulebook, PolicyError> {
        let mut binder = Binder {
            policy: self,
            analyzer: self.analyzer(setting)?,
            watches: Vec::new(),
            sayings: Vec::new(),
        };
        let tools = self.tools()?;
        let access = binder.access(setting)?;
        let (flows, flow_rules) = binder.flows(&tools)?;
        let trusted = binder.rules(|file| &file.trusted)?.into_iter().collect();
        let provenance = binder.provenance(&tools)?;
        let (quotas, screen) = (binder.quotas()?, self.screen(setting)?);
        let clearance = self.last(|file| file.clearance.as_ref()).map(|(layer, levels)| {
            (levels.iter().filter_map(Level::mark).collect(), Citation::new(layer.place(levels), None))
        });

        let Binder { analyzer, watches, sayings, .. } = binder;
        let restricted = access.rings.iter().flat_map(|ring| ring.deny.patterns().chain(ring.ask.patterns()));
        let sinks = flows
            .constraints()
            .iter()
            .flat_map(|rule| &rule.sinks)
            .filter(|sink| sink.kinds().contains(&Kind::FileRead));
        let analyzer = analyzer
            .watch(restricted.chain(flows.sources().iter().map(|source| &source.on)).chain(sinks).cloned());
        let withholds = tools.values().any(|tool| tool.withholds);
        Ok(Rulebook {
            name: self.name.clone(),
            requires_confinement: self.last(|file| file.require_confinement).is_some_and(|(_, set)| set),
            analyzer,
            tools,
            access,
            trusted,
            clearance,
            flows,
            flow_rules,
            watches,
            sayings,
            provenance,
            withholds,
            quotas,
            screen,
        })
    }

    /// Finds every fault that does not depend on the setting, by binding to one that touches no disk.
    pub(crate) fn check(&self) -> Result<(), PolicyError> {
        let (workspace, home) = ("/workspace".into(), Some("/home".into()));
        self.bind(&Setting { workspace, home, file_system: Arc::new(LexicalFs), ..Setting::default() })
            .map(drop)
    }

    /// The value that the last layer to set it gives.
    pub(crate) fn last<'a, T>(&'a self, key: impl Fn(&'a File) -> Option<T>) -> Option<(&'a Layer, T)> {
        self.layers.iter().rev().find_map(|layer| Some((layer, key(&layer.file)?)))
    }

    /// The entries of a list in every layer, each with its place.
    pub(crate) fn each<'a, T: 'a>(
        &'a self,
        list: impl Fn(&'a File) -> &'a [Located<T>],
    ) -> impl Iterator<Item = (Place, &'a T)> {
        self.layers
            .iter()
            .flat_map(move |layer| list(&layer.file).iter().map(|entry| (layer.place(entry), &**entry)))
    }

    fn analyzer(&self, setting: &Setting) -> Result<Analyzer, PolicyError> {
        let mut programs = Programs::builtin();
        self.layers
            .iter()
            .filter_map(|layer| layer.file.programs.clone())
            .for_each(|more| programs.extend(more));
        let builder =
            Analyzer::builder(&setting.workspace).file_system(setting.file_system.clone()).programs(programs);
        setting
            .home
            .iter()
            .fold(builder, |builder, home| builder.home(home))
            .build()
            .map_err(|error| self.start().error(error))
    }

    /// A later layer's declaration replaces an earlier one's.
    fn tools(&self) -> Result<Tools, PolicyError> {
        let mut tools = Tools::from_iter(Tool::model().map(|model| (MODEL_TOOL.into(), model)));
        tools.extend(Tool::command());
        for layer in self.layers.iter() {
            for (name, entry) in &layer.file.tools {
                tools.insert(name.clone(), Tool::new(entry, layer.place(entry))?);
            }
        }
        tools.iter_mut().for_each(|(name, tool)| tool.itself = Some(Capability::tool(name)));
        Ok(tools)
    }
}

struct Binder<'a> {
    policy: &'a Policy,
    analyzer: Analyzer,
    watches: Vec<Watch>,
    sayings: Vec<(Fact, Vec<Phrase>)>,
}

impl<'a> Binder<'a> {
    fn anchor(&self, patterns: &[Pattern], place: &Place) -> Result<Vec<Pattern>, PolicyError> {
        patterns.iter().try_for_each(|pattern| slips::check(pattern, place))?;
        self.anchor_exactly(patterns, place)
    }

    /// For patterns that no one typed, and that may name any file.
    fn anchor_exactly(&self, patterns: &[Pattern], place: &Place) -> Result<Vec<Pattern>, PolicyError> {
        patterns
            .iter()
            .map(|pattern| self.analyzer.anchor(pattern).map_err(|error| place.error(error)))
            .collect()
    }

    /// For a list that would make its rule pointless if it were empty.
    fn anchor_some(
        &self,
        key: &str,
        patterns: &[Pattern],
        place: &Place,
    ) -> Result<Vec<Pattern>, PolicyError> {
        self.anchor(not_empty(key, patterns, place)?, place)
    }

    fn when(
        &mut self,
        when: Option<&When>,
        place: &Place,
    ) -> Result<Option<crate::condition::Condition>, PolicyError> {
        when.map(|when| self.condition(when, place)).transpose()
    }

    fn watch(&mut self, watch: Watch) -> Fact {
        let fact = watch.fact().clone();
        if self.watches.iter().all(|known| *known.fact() != fact) {
            self.watches.push(watch);
        }
        fact
    }

    fn rules(&mut self, list: impl Fn(&File) -> &RuleList) -> Result<Rules, PolicyError> {
        let mut rules = Vec::new();
        for layer in self.policy.layers.iter() {
            rules.extend(self.rules_in(layer, list(&layer.file))?);
        }
        Ok(rules)
    }

    fn rules_in(&mut self, layer: &Layer, list: &RuleList) -> Result<Rules, PolicyError> {
        let bind = |entry: &Located<crate::format::Abbreviated<crate::format::Rule>>| {
            let (place, rule) = (layer.place(entry), &entry.0);
            let selector = Selector {
                except: self.anchor(&rule.except, &place)?,
                when: self.when(rule.when.as_deref(), &place)?,
                citation: Citation::new(&place, rule.because.as_deref()),
            };
            Ok((self.anchor_some("match", &rule.matches, &place)?, selector))
        };
        list.iter().map(bind).collect()
    }

    fn access(&mut self, setting: &Setting) -> Result<Access, PolicyError> {
        let allow: Selectors = self.rules(|file| &file.allow)?.into_iter().collect();
        let mut deny = self.rules(|file| &file.deny)?;
        let ask: Selectors = self.rules(|file| &file.ask)?.into_iter().collect();
        deny.extend(self.protections(setting, &allow.patterns().chain(ask.patterns()).collect::<Vec<_>>())?);
        let mut rings = vec![Ring { level: 0, ceiling: None, ask, deny: deny.into_iter().collect() }];
        for layer in self.policy.layers.iter() {
            for ring in &layer.file.ring {
                let mut bind = |list| self.rules_in(layer, list).map(Selectors::from_iter);
                let ceiling = ring.allow.as_ref().map(&mut bind).transpose()?;
                rings.push(Ring {
                    level: ring.level.get(),
                    ceiling,
                    ask: bind(&ring.ask)?,
                    deny: bind(&ring.deny)?,
                });
            }
        }
        let default = self.policy.last(|file| file.default).map_or(Verdict::Ask, |(_, default)| default);
        Ok(Access { default, allow, rings })
    }
}

fn not_empty<'a, T>(key: &str, list: &'a [T], place: &Place) -> Result<&'a [T], PolicyError> {
    if list.is_empty() { Err(place.error(format!("`{key}` is empty"))) } else { Ok(list) }
}
