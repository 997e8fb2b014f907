use authz_provenance::{EffectWords, Provenance, ValueKind};
use cap_pattern::{Capability, Pattern};
use fava_ir::{Phrase, Posture};

use super::{compiler::Compiler, slips, tool::Tools};
use crate::error::{Location, PolicyError};

impl Compiler<'_> {
    pub(super) fn provenance(
        &self,
        tools: &mut Tools,
        own_facts: &[(String, String)],
    ) -> Result<Provenance, PolicyError> {
        let mut provenance =
            Provenance { workspace: self.analyzer.workspace().into(), ..Provenance::default() };
        provenance.has_directives = self.layers.last(|file| file.directives).is_some_and(|(_, set)| set);
        let mut by_pattern = Vec::new();
        for (location, table) in self.layers.each(|file| file.provenance.as_slice()) {
            provenance.enabled = table.enabled.unwrap_or(true);
            provenance.delegated_trust = table.delegated_trust.unwrap_or(provenance.delegated_trust);
            provenance.only_fills_gaps = table.only_fills_gaps.unwrap_or(provenance.only_fills_gaps);
            provenance.incidental.extend(self.anchor(&table.incidental, &location)?);
            for (kind, facts) in &table.facts {
                let kind = ValueKind::from(kind.clone());
                facts
                    .iter()
                    .try_for_each(|fact| provenance.facts.add(&kind, fact))
                    .map_err(|error| location.error(error))?;
                provenance.kinds.push(kind);
            }
            for (effect, phrases) in &table.asked_by {
                by_pattern.push((self.parse(effect, &location)?, phrases));
            }
            for (posture, phrases) in
                [(Posture::Dangerous, &table.dangerous), (Posture::Sensitive, &table.sensitive)]
            {
                for phrase in phrases.iter() {
                    provenance.order.posture(posture, phrase.clone());
                }
            }
        }
        for (kind, fact) in own_facts {
            let kind = ValueKind::from(kind.clone());
            let unusable = |error| self.layers.start().error(format!("a fact of the namespace: {error}"));
            provenance.facts.add(&kind, fact).map_err(unusable)?;
            provenance.kinds.push(kind);
        }
        provenance.order.stale_after(self.parse("file:write:{workspace}/**", &self.layers.start())?);

        // What follows loads the languages, which a policy without provenance has no use for.
        if !provenance.enabled {
            return Ok(provenance);
        }
        for (effect, phrases) in by_pattern {
            order_by(&mut provenance, &effect, phrases);
            provenance.effects.push(EffectWords::of_phrases(effect, phrases));
        }

        let mut tools: Vec<_> = tools.iter_mut().collect();
        tools.sort_by_key(|&(name, _)| name);
        for (name, tool) in tools {
            let itself = Pattern::covering(&Capability::tool(name))
                .map_err(|error| self.layers.start().error(error))?;
            tool.provenance.learn_verbs(name, &tool.verbs);
            order_by(&mut provenance, &itself, &tool.asked_by);
            if !tool.asked_by.is_empty() || !tool.verbs.is_empty() {
                provenance.effects.push(EffectWords::new(
                    itself.clone(),
                    &tool.asked_by,
                    &tool.verbs,
                    &tool.about,
                ));
            }
            if provenance.has_directives && tool.read_only == Some(true) && !tool.is_built_in {
                provenance.lookups.push(EffectWords::of_lookup(itself.clone(), name));
            }
            provenance.incidental.extend(tool.provenance.is_incidental.then_some(itself));
            let results = &tool.provenance.results;
            provenance
                .kinds
                .extend(results.vouches.iter().chain(&results.delegates).map(|(_, kind)| kind.clone()));
        }
        provenance.kinds.extend(ValueKind::BUILT_IN);
        provenance.kinds.sort();
        provenance.kinds.dedup();
        Ok(provenance)
    }

    fn parse(&self, pattern: &str, location: &Location) -> Result<Pattern, PolicyError> {
        let pattern = pattern.parse().map_err(|error| location.error(error))?;
        slips::check(&pattern, location)?;
        self.analyzer.anchor(&pattern).map_err(|error| location.error(error))
    }
}

/// Lets these phrases stand for the effect in "A before B".
fn order_by(provenance: &mut Provenance, effect: &Pattern, phrases: &[Phrase]) {
    for phrase in phrases {
        provenance.order.effect(effect.clone(), phrase.clone());
    }
}
