use cap_pattern::{Capability, Pattern};
use fava_ir::{Phrase, Posture};

use super::Binder;
use crate::{
    PolicyError,
    error::Place,
    provenance::{Kind, Provenance},
    tool::Tools,
};

impl Binder<'_> {
    pub(super) fn provenance(&self, tools: &Tools) -> Result<Provenance, PolicyError> {
        let mut provenance =
            Provenance { workspace: self.analyzer.workspace().into(), ..Provenance::default() };
        for (place, table) in self.policy.each(|file| file.provenance.as_slice()) {
            provenance.enabled = table.enabled.unwrap_or(true);
            provenance.delegated_trust = table.delegated_trust.unwrap_or(provenance.delegated_trust);
            provenance.incidental.extend(self.anchor(&table.incidental, &place)?);
            for (kind, facts) in &table.facts {
                let kind = Kind::from(kind.clone());
                facts
                    .iter()
                    .try_for_each(|fact| provenance.facts.add(&kind, fact))
                    .map_err(|error| place.error(error))?;
                provenance.kinds.push(kind);
            }
            for (effect, phrases) in &table.asked_by {
                ask_for(&mut provenance, &self.parse(effect, &place)?, phrases);
            }
            for (posture, phrases) in
                [(Posture::Dangerous, &table.dangerous), (Posture::Sensitive, &table.sensitive)]
            {
                phrases
                    .iter()
                    .cloned()
                    .fold(&mut provenance.extractor, |words, phrase| words.posture(posture, phrase));
            }
        }
        provenance.extractor.stale_after(self.parse("file:write:{workspace}/**", &self.policy.start())?);

        let mut tools: Vec<_> = tools.iter().collect();
        tools.sort_by_key(|&(name, _)| name);
        for (name, tool) in tools {
            let itself = Pattern::covering(&Capability::tool(name))
                .map_err(|error| self.policy.start().error(error))?;
            ask_for(&mut provenance, &itself, &tool.asked_by);
            provenance.incidental.extend(tool.is_incidental.then_some(itself));
            provenance.kinds.extend(
                tool.results.vouches.iter().chain(&tool.results.delegates).map(|(_, kind)| kind.clone()),
            );
        }
        provenance.kinds.extend(Kind::BUILT_IN);
        provenance.kinds.sort();
        provenance.kinds.dedup();
        Ok(provenance)
    }

    fn parse(&self, pattern: &str, place: &Place) -> Result<Pattern, PolicyError> {
        let pattern = pattern.parse().map_err(|error| place.error(error))?;
        super::slips::check(&pattern, place)?;
        self.analyzer.anchor(&pattern).map_err(|error| place.error(error))
    }
}

fn ask_for(provenance: &mut Provenance, effect: &Pattern, phrases: &[Phrase]) {
    for phrase in phrases {
        provenance.extractor.effect(effect.clone(), phrase.clone());
    }
}
