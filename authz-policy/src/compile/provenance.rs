use authz_provenance::{Provenance, ValueKind};
use cap_pattern::{Capability, Pattern};
use fava_ir::{Phrase, Posture};

use super::{compiler::Compiler, slips, tool::Tools};
use crate::error::{Location, PolicyError};

impl Compiler<'_> {
    pub(super) fn provenance(&self, tools: &Tools) -> Result<Provenance, PolicyError> {
        let mut provenance =
            Provenance { workspace: self.analyzer.workspace().into(), ..Provenance::default() };
        for (location, table) in self.layers.each(|file| file.provenance.as_slice()) {
            provenance.enabled = table.enabled.unwrap_or(true);
            provenance.delegated_trust = table.delegated_trust.unwrap_or(provenance.delegated_trust);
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
                ask_for(&mut provenance, &self.parse(effect, &location)?, phrases);
            }
            for (posture, phrases) in
                [(Posture::Dangerous, &table.dangerous), (Posture::Sensitive, &table.sensitive)]
            {
                for phrase in phrases.iter() {
                    provenance.extractor.posture(posture, phrase.clone());
                }
            }
        }
        provenance.extractor.stale_after(self.parse("file:write:{workspace}/**", &self.layers.start())?);

        let mut tools: Vec<_> = tools.iter().collect();
        tools.sort_by_key(|&(name, _)| name);
        for (name, tool) in tools {
            let itself = Pattern::covering(&Capability::tool(name))
                .map_err(|error| self.layers.start().error(error))?;
            ask_for(&mut provenance, &itself, &tool.asked_by);
            provenance.incidental.extend(tool.is_incidental.then_some(itself));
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

fn ask_for(provenance: &mut Provenance, effect: &Pattern, phrases: &[Phrase]) {
    for phrase in phrases {
        provenance.extractor.effect(effect.clone(), phrase.clone());
    }
}
