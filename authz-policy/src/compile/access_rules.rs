//! Compiles `allow`, `ask`, `deny`, `trusted` and the rings.

use std::sync::Arc;

use super::{
    compiler::Compiler,
    index::{AccessIndex, Ring, RuleSet},
    overrides::Overrides,
    rule::{Rule, RuleKind},
    setting::Setting,
};
use crate::{
    error::{Location, PolicyError},
    reason::{Citation, Verdict},
    syntax::{self, Abbreviated},
};

impl<'a> Compiler<'a> {
    pub(super) fn access_rules(&mut self, setting: &Setting) -> Result<AccessIndex, PolicyError> {
        let layers = self.layers;
        let restrict = |ring, verdict| RuleKind::Restrict { ring, verdict };
        let allow = self.list(&RuleKind::Allow, layers.each(|file| &file.allow))?;
        let ask = self.ask_rules()?;
        let deny = self.list(&restrict(0, Verdict::Deny), layers.each(|file| &file.deny))?;
        let protections = self.protections(setting)?;
        self.rules.extend(protections.iter().cloned());
        let deny = RuleSet::new(deny.iter().chain(&protections));

        let mut rings = vec![Ring { level: 0, ask: RuleSet::new(&ask), deny, ceiling: None }];
        for layer in layers.iter() {
            for ring in &layer.file.ring {
                let level = ring.level.get();
                let ceiling = RuleKind::Ceiling(rings.len());
                let mut set =
                    |kind, list| self.list(&kind, layer.entries(list)).map(|rules| RuleSet::new(&rules));
                rings.push(Ring {
                    level,
                    ask: set(restrict(level, Verdict::Ask), &ring.ask)?,
                    deny: set(restrict(level, Verdict::Deny), &ring.deny)?,
                    ceiling: ring.allow.as_ref().map(|allow| set(ceiling, allow)).transpose()?,
                });
            }
        }
        let default = layers.last(|file| file.default).map_or(Verdict::Ask, |(_, default)| default);
        Ok(AccessIndex { default, allow: RuleSet::new(&allow), rings })
    }

    pub(super) fn trusted_rules(&mut self) -> Result<RuleSet, PolicyError> {
        Ok(RuleSet::new(&self.list(&RuleKind::Trust, self.layers.each(|file| &file.trusted))?))
    }

    /// Adds the entries of a list to the policy's rules, and returns them.
    fn list(
        &mut self,
        kind: &RuleKind,
        entries: impl Iterator<Item = (Location, &'a Abbreviated<syntax::Rule>)>,
    ) -> Result<Vec<Arc<Rule>>, PolicyError> {
        let mut rules = Vec::new();
        for (location, Abbreviated(entry)) in entries {
            if entry.overridable {
                return Err(location.error("only a rule in the policy's own `ask` can be `overridable`"));
            }
            rules.push(Arc::new(self.rule(kind, entry, &location)?));
        }
        self.rules.extend(rules.iter().cloned());
        Ok(rules)
    }

    fn ask_rules(&mut self) -> Result<Vec<Arc<Rule>>, PolicyError> {
        let (layers, kind) = (self.layers, RuleKind::Restrict { ring: 0, verdict: Verdict::Ask });
        let mut rules = Vec::new();
        for (at, layer) in layers.iter().enumerate() {
            let is_overridable = layer.file.ask.iter().any(|entry| entry.0.overridable);
            let overrides = Overrides::of(self, layers.iter().skip(at + 1).filter(|_| is_overridable))?;
            for (location, Abbreviated(entry)) in layer.entries(&layer.file.ask) {
                let mut rule = self.rule(&kind, entry, &location)?;
                if entry.overridable {
                    rule.except.extend(overrides.within(&rule.patterns));
                }
                rules.push(Arc::new(rule));
            }
        }
        self.rules.extend(rules.iter().cloned());
        Ok(rules)
    }

    fn rule(
        &mut self,
        kind: &RuleKind,
        entry: &syntax::Rule,
        location: &Location,
    ) -> Result<Rule, PolicyError> {
        Ok(Rule {
            kind: kind.clone(),
            patterns: self.anchor_some("match", &entry.matches, location)?,
            except: self.anchor(&entry.except, location)?,
            when: self.when(entry.when.as_deref(), location)?,
            citation: Citation::new(location, entry.because.as_deref()),
        })
    }
}
