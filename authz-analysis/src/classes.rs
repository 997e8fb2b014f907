//! Sorts all capabilities into classes that every rule treats alike.

use std::collections::{BTreeMap, BTreeSet};

use cap_pattern::{Analysis, AnalysisError, Capability, Kind, Match, Pattern, PatternSet};

/// Groups of patterns. Two capabilities are in one class if each group covers both or neither.
#[derive(Debug, Default)]
pub(crate) struct Partition(BTreeSet<Vec<Pattern>>);

impl Partition {
    pub(crate) fn add(&mut self, patterns: &[Pattern]) {
        let mut patterns = patterns.to_vec();
        patterns.sort();
        patterns.dedup();
        self.0.insert(patterns);
    }

    /// One capability from each class.
    pub(crate) fn witnesses(&self) -> Result<Vec<Capability>, AnalysisError> {
        let numbered = self.0.iter().enumerate();
        let index: PatternSet<usize> = numbered
            .flat_map(|(number, group)| group.iter().map(move |pattern| (pattern.clone(), number)))
            .collect();
        let matches = |capability: &Capability| {
            let mut best = BTreeMap::<usize, Match>::new();
            for (&group, matched) in index.matching(capability) {
                best.entry(group).and_modify(|best| *best = matched.max(*best)).or_insert(matched);
            }
            best
        };
        let witness = |class: cap_pattern::Class| {
            let covering = class.groups().iter().map(|&group| (group, Match::Yes)).collect();
            let lifelike = lifelike(class.witness()).into_iter().find(|other| matches(other) == covering);
            lifelike.unwrap_or_else(|| class.witness().clone())
        };
        Ok(Analysis::new()
            .classes_of_groups(self.0.iter().map(Vec::as_slice))?
            .into_iter()
            .map(witness)
            .collect())
    }
}

/// Stand-ins for a shortest witness, which tends to be a folder or a single letter.
fn lifelike(witness: &Capability) -> Vec<Capability> {
    let (kind, target) = (witness.kind(), witness.target());
    match kind {
        Kind::Net => vec![Capability::net("other.example", None, "")],
        Kind::Send => vec![Capability::send("someone@other.example"), Capability::send(format!("a{target}"))],
        Kind::Tool => vec![Capability::tool("undeclared")],
        Kind::Exec => vec![Capability::exec(["program"])],
        Kind::Credential => Vec::new(),
        _ => vec![Capability::file(kind, format!("{}/notes.txt", target.trim_end_matches('/')))],
    }
}
