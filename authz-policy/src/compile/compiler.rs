//! What the parts of a compilation share.

use std::sync::Arc;

use cap_pattern::Pattern;
use fava_graph::Fact;
use tool_effects::{Analyzer, FileSystem, Programs};

use super::{
    cached_fs::CachedFs,
    fact::{SaidFact, WatchedFact},
    rule::Rule,
    setting::Setting,
    slips,
};
use crate::{
    error::{Location, PolicyError},
    syntax::{Layers, Regex},
};

/// The most that a policy's regular expressions may come to: some 400 MB once compiled.
const MAX_REGEX_SIZE: u64 = 10_000_000;

pub(super) struct Compiler<'a> {
    pub(super) layers: &'a Layers,
    /// For anchoring. It remembers what the disk said, so it must judge no call.
    pub(super) analyzer: Analyzer,
    pub(super) programs: Vec<Programs>,
    pub(super) rules: Vec<Arc<Rule>>,
    pub(super) watched_facts: Vec<WatchedFact>,
    pub(super) said_facts: Vec<SaidFact>,
    regexes: Vec<(Regex, Location)>,
    regex_size: u64,
}

impl<'a> Compiler<'a> {
    pub(super) fn new(layers: &'a Layers, setting: &Setting) -> Result<Compiler<'a>, PolicyError> {
        let programs: Vec<_> = layers.iter().filter_map(|layer| layer.file.programs.clone()).collect();
        let cached = Arc::new(CachedFs::new(setting.file_system.clone()));
        Ok(Compiler {
            layers,
            analyzer: analyzer(layers, setting, cached, &[])?,
            programs,
            rules: Vec::new(),
            watched_facts: Vec::new(),
            said_facts: Vec::new(),
            regexes: Vec::new(),
            regex_size: 0,
        })
    }

    pub(super) fn anchor(
        &self,
        patterns: &[Pattern],
        location: &Location,
    ) -> Result<Vec<Pattern>, PolicyError> {
        anchor(&self.analyzer, patterns, location)
    }

    /// For a list that would make its rule pointless if it were empty.
    pub(super) fn anchor_some(
        &self,
        key: &str,
        patterns: &[Pattern],
        location: &Location,
    ) -> Result<Vec<Pattern>, PolicyError> {
        self.anchor(not_empty(key, patterns, location)?, location)
    }

    /// Has sessions keep track of a fact, and returns its name.
    pub(super) fn watch(&mut self, fact: WatchedFact) -> Fact {
        let name = fact.name.clone();
        if self.watched_facts.iter().all(|known| known.name != name) {
            self.watched_facts.push(fact);
        }
        name
    }

    pub(super) fn count_regex(&mut self, regex: &Regex, location: &Location) -> Result<(), PolicyError> {
        self.regex_size = self.regex_size.saturating_add(regex.size());
        if self.regex_size <= MAX_REGEX_SIZE {
            return Ok(());
        }
        Err(location.error(format!(
            "a policy's regular expressions have at most {MAX_REGEX_SIZE} characters and ranges in all, with \
             repetitions written out; `\\w` has about 800 ranges, and `[A-Za-z0-9_]` has 4"
        )))
    }

    /// Counts a regex, and keeps it for [`compile_regexes`](Self::compile_regexes).
    pub(super) fn add_regex(&mut self, regex: &Regex, location: &Location) -> Result<(), PolicyError> {
        self.regexes.push((regex.clone(), location.clone()));
        self.count_regex(regex, location)
    }

    /// Call this once all have been counted.
    pub(super) fn compile_regexes(&self) -> Result<(), PolicyError> {
        for (regex, location) in &self.regexes {
            regex.compiled().map_err(|error| location.error(error))?;
        }
        Ok(())
    }
}

/// An analyzer for the setting, with `programs` over the built-in ones.
pub(super) fn analyzer(
    layers: &Layers,
    setting: &Setting,
    file_system: Arc<dyn FileSystem>,
    programs: &[Programs],
) -> Result<Analyzer, PolicyError> {
    let mut table = Programs::builtin();
    for more in programs {
        table.extend(more.clone());
    }
    let mut builder = Analyzer::builder(&setting.workspace).file_system(file_system).programs(table);
    for root in &setting.other_roots {
        builder = builder.root(root);
    }
    if let Some(home) = &setting.home {
        builder = builder.home(home);
    }
    builder.build().map_err(|error| layers.start().error(error))
}

/// Resolves the paths in patterns that someone typed.
pub(super) fn anchor(
    analyzer: &Analyzer,
    patterns: &[Pattern],
    location: &Location,
) -> Result<Vec<Pattern>, PolicyError> {
    let mut anchored = Vec::with_capacity(patterns.len());
    for pattern in patterns {
        slips::check(pattern, location)?;
        anchored.extend(analyzer.anchor_in_each_root(pattern).map_err(|error| location.error(error))?);
    }
    Ok(anchored)
}

pub(super) fn not_empty<'a, T>(
    key: &str,
    list: &'a [T],
    location: &Location,
) -> Result<&'a [T], PolicyError> {
    if list.is_empty() { Err(location.error(format!("`{key}` is empty"))) } else { Ok(list) }
}
