//! The directives of a user's turn, as a task's prohibitions and obligations.

use std::{
    collections::{BTreeSet, HashSet},
    ops::Range,
};

use fava_ir::{ExtractError, Ir, Obligation, Posture, Prohibition, Sources, Span, ValidIr};

use super::{Directive, Lift, document, sentence::Unresolved};
use crate::{conversation::Reading, rules::Provenance};

/// A quote takes in the line that introduces its list, if that is no further off than this.
const MAX_QUOTE_BYTES: usize = 400;
/// How many of a turn's other checks leave a check met.
const MAX_EXCUSED: usize = 16;

/// What a turn forbids, demands and lifts.
#[derive(Debug, Default)]
pub struct TurnDirectives {
    /// Its prohibitions and obligations, if it has any.
    pub rules: Option<ValidIr>,
    /// What it takes back of earlier turns'.
    pub lifts: Vec<Lift>,
}

impl Provenance {
    /// Reads a turn's directives, if the policy has them bind. With a `reading`, they can be about its own tools too.
    pub fn directives(
        &self,
        text: &str,
        reading: Option<&Reading<'_>>,
    ) -> Result<TurnDirectives, ExtractError> {
        let Some(opening) = text.split_whitespace().next().filter(|_| self.has_directives) else {
            return Ok(TurnDirectives::default());
        };
        let mut sources = Sources::default();
        let source = sources.add(text);
        let quote = |range: Range<usize>| Span::new(source, text.get(range).unwrap_or_default());
        let mut ir =
            Ir::new("What the user forbids, and puts in order", Span::new(source, opening), Posture::Benign);

        let document::Document { directives, mut lifts, unresolved, .. } = document::read(text, false);
        let mut seen = HashSet::new();
        for directive in directives {
            if seen.insert((directive.selection.clone(), directive.prerequisite.clone())) {
                add(&mut ir, &quote(quoted(&directive)), directive);
            }
        }
        excuse_checks_from_each_other(&mut ir.obligations);
        if let Some(reading) = reading {
            let asked = reading.plain_requests();
            for (one, sentence) in unresolved {
                add_for_tools(&mut ir, &quote(sentence), &one, reading);
            }
            // "Mail Ann. Don't mail anyone outside the company" limits a request in a way that cannot be checked.
            ir.prohibitions.retain(|rule| {
                !rule.values.is_empty() || asked.iter().all(|asked| asked.effect != rule.effect)
            });
            lifts.extend(asked.into_iter().map(Lift::Prohibition));
        }
        lifts.sort();
        lifts.dedup();
        let has_rules = !ir.prohibitions.is_empty() || !ir.obligations.is_empty();
        Ok(TurnDirectives { rules: has_rules.then(|| ir.validate(&sources)).transpose()?, lifts })
    }
}

fn quoted(Directive { lead, sentence, .. }: &Directive) -> Range<usize> {
    let with_lead = lead.as_ref().map(|lead| lead.start..sentence.end);
    with_lead.filter(|range| range.len() <= MAX_QUOTE_BYTES).unwrap_or(sentence.clone())
}

fn add(ir: &mut Ir, evidence: &Span, Directive { selection, prerequisite, .. }: Directive) {
    let Some(first) = prerequisite else {
        let mut rule = Prohibition::new(selection.pattern, evidence.clone());
        rule.except = selection.except;
        rule.unless_via = selection.unless_via;
        rule.new_files_only = selection.new_files_only;
        return ir.prohibitions.push(rule);
    };
    let mut rule = Obligation::new(selection.pattern, first.passed, first.since, evidence.clone());
    rule.only_if_changed = first.only_if_changed;
    rule.same_target = first.same_target;
    ir.obligations.push(rule);
}

/// `make lint` and `make test` may both write any file. If each undid the other, they could never both hold.
fn excuse_checks_from_each_other(obligations: &mut [Obligation]) {
    let lapses = |rule: &Obligation| !rule.since.is_empty();
    let checks: BTreeSet<_> =
        obligations.iter().filter(|rule| lapses(rule)).map(|rule| rule.passed.clone()).collect();
    for rule in obligations.iter_mut().filter(|rule| lapses(rule)) {
        rule.unaffected_by =
            checks.iter().filter(|check| **check != rule.passed).take(MAX_EXCUSED).cloned().collect();
    }
}

fn add_for_tools(ir: &mut Ir, evidence: &Span, directive: &Unresolved, reading: &Reading<'_>) {
    match directive {
        Unresolved::Prohibition(words) => {
            for (effect, values) in reading.forbidden_in(words) {
                if !ir.prohibitions.iter().any(|known| known.effect == effect && known.values == values) {
                    let mut rule = Prohibition::new(effect, evidence.clone());
                    rule.values = values;
                    ir.prohibitions.push(rule);
                }
            }
        }
        Unresolved::Order { first, then } => {
            for (before, passed) in reading.ordered_in(first, then) {
                if !ir.obligations.iter().any(|known| known.before == before && known.passed == passed) {
                    ir.obligations.push(Obligation::new(before, passed, Vec::new(), evidence.clone()));
                }
            }
        }
    }
}
