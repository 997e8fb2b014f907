//! What a turn of the user's, or of the assistant's, does to a session.

use std::{collections::BTreeSet, iter, ptr};

use cap_pattern::Pattern;
use fava_ir::{Action, ExtractError, Extractor, Ir, Phrase, Sources, Span, ValidIr};

use crate::{
    effect_words::{EffectWords, find_phrase, is_meant},
    language::{Clause, Marker, Speaker, Stance, Utterance, Word},
    origins::{Fingerprint, Origins, ProvenanceDelta, SHOWN},
    prose::distinctive_words,
    requests::{self, Asked, Forbidden},
    rules::Provenance,
    scope::{Proposal, Scope, Terms, Turn},
    value::{ValueKind, shape_of_id},
};

/// A turn of the user's, read.
#[derive(Debug)]
pub struct Reading<'a> {
    pub(crate) provenance: &'a Provenance,
    pub(crate) utterance: Utterance<'a>,
}

impl Provenance {
    /// Reads the user's words. It needs no session, so that no lock is held meanwhile.
    pub fn read_turn<'a>(&'a self, text: &'a str) -> Reading<'a> {
        Reading { provenance: self, utterance: Utterance::read(text, Speaker::User) }
    }

    /// What a message of the assistant's would ask for, if the user said yes to it.
    pub fn read_proposal(&self, origins: &Origins, text: &str) -> Proposal {
        let utterance = Utterance::read(text, Speaker::Assistant);
        let shapes = shapes(&utterance, utterance.words());
        let terms = |asked: Asked<'_>| Terms {
            effect: asked.words.effect.clone(),
            is_loose: asked.is_loose,
            shapes: shapes.clone(),
            unasked: asked.unasked(&utterance),
        };
        let effects: Vec<_> =
            requests::asked(&self.effects, &utterance, Speaker::Assistant).into_iter().map(terms).collect();
        if effects.is_empty() {
            return Proposal::default();
        }
        let words = distinctive_words(text).map(|word| origins.of_value(SHOWN, &ValueKind::Identifier, word));
        let numbers =
            utterance.numbers.iter().map(|number| origins.of_value(SHOWN, &ValueKind::Amount, number));
        let values: BTreeSet<_> = words.chain(numbers).chain(shaped_values(origins, SHOWN, text)).collect();
        Proposal { effects, values: values.into_iter().collect() }
    }
}

impl Extractor for Provenance {
    fn extract(&self, prompt: &str) -> Result<ValidIr, ExtractError> {
        let reading = self.read_turn(prompt);
        let mut ir = Ir::clone(&*reading.task()?);
        if let Some(rules) = self.directives(prompt, Some(&reading).filter(|_| self.enabled))?.rules {
            ir.prohibitions.extend_from_slice(&rules.prohibitions);
            ir.obligations.extend_from_slice(&rules.obligations);
        }
        Ok(ir.validate(&[prompt].into_iter().collect())?)
    }
}

impl Reading<'_> {
    /// Whether some sentence has the phrase, and means it.
    pub fn says(&self, phrase: &Phrase) -> bool {
        self.utterance.sentences().any(|clauses| {
            let sentence: Vec<_> = clauses.iter().flat_map(|clause| &clause.words).collect();
            find_phrase(phrase, &sentence, |word| is_meant(word.stance) || word.stance == Stance::Inquired)
                .is_some()
        })
    }

    /// The turn's task: what it asks for, its posture, and the order that it demands.
    pub fn task(&self) -> Result<ValidIr, ExtractError> {
        let text = self.utterance.text;
        let mut ir = Ir::clone(&*self.provenance.order.extract(text)?);
        let mut sources = Sources::default();
        let source = sources.add(text);
        // "Don't commit until the tests pass" does ask for the commit.
        let deferred: Vec<_> = ir.obligations.iter().map(|obligation| obligation.before.clone()).collect();
        ir.actions.retain(|action| deferred.contains(&action.effect));
        for Asked { words, evidence, .. } in self.standing_requests() {
            if ir.actions.iter().all(|action| action.effect != words.effect) {
                ir.actions.push(Action::new(
                    words.effect.clone(),
                    Span::new(source, text.get(evidence).unwrap_or_default()),
                ));
            }
        }
        Ok(ir.validate(&sources)?)
    }

    /// What the words vouch for.
    pub fn vouched(&self, origins: &Origins) -> ProvenanceDelta {
        origins.hear(&self.utterance)
    }

    /// What the turn does to the requests and values that stand.
    pub fn turn(&self, origins: &Origins, scope: &Scope) -> Turn {
        let utterance = &self.utterance;
        let asked = self.standing_requests();
        let forbidden = requests::forbidden(&self.provenance.effects, utterance);
        let kept = self
            .provenance
            .effects
            .iter()
            .filter(|words| utterance.clauses.iter().any(|clause| keeps(clause, words)));
        let negated = forbidden.iter().filter(|one| !names_a_value(one.clause)).map(|one| one.words);
        let taken_back: Vec<_> = negated.chain(kept).map(|words| &words.effect).collect();

        let mut withdrawn = scope.lapsing();
        // With no question to answer, a bare "no" is about what the user said last.
        let is_unprompted_no = scope.proposal.is_none() && utterance.declines();
        if is_unprompted_no || utterance.clauses.iter().any(|clause| clause.has(Marker::Retractions)) {
            withdrawn.extend(scope.effects().cloned());
        } else if utterance.declines() {
            withdrawn.extend(
                scope
                    .proposal
                    .iter()
                    .flat_map(|proposal| &proposal.effects)
                    .map(|terms| terms.effect.clone()),
            );
        }
        withdrawn.extend(taken_back.iter().copied().cloned());
        withdrawn.retain(|effect| scope.effects().any(|standing| standing == effect));
        withdrawn.sort();
        withdrawn.dedup();

        let mut accepted = scope.proposal.clone().filter(|proposal| {
            !proposal.effects.is_empty() && (utterance.accepts() || self.picks_from(origins, proposal))
        });
        if let Some(proposal) = &mut accepted {
            proposal.effects.retain(|terms| !taken_back.contains(&&terms.effect));
        }
        Turn {
            withdrawn,
            accepted,
            terms: asked.iter().filter_map(|asked| self.terms(asked)).collect(),
            readmitted: self.readmitted(origins, scope, &asked),
            ruled_out: self.ruled_out(origins, &forbidden),
        }
    }

    /// Whether it answers with one of the names or numbers that the proposal showed.
    fn picks_from(&self, origins: &Origins, proposal: &Proposal) -> bool {
        let utterance = &self.utterance;
        let words = utterance.words().filter(|word| !word.is_common && !word.is_han());
        let names = words.map(|word| origins.of_value(SHOWN, &ValueKind::Identifier, utterance.typed(word)));
        let numbers =
            utterance.numbers.iter().map(|number| origins.of_value(SHOWN, &ValueKind::Amount, number));
        // With a verb of its own, it is a request like any other.
        let is_answer = utterance.is_plain_answer() && !utterance.words().any(Word::is_effect);
        is_answer && names.chain(numbers).any(|value| proposal.values.binary_search(&value).is_ok())
    }

    /// What it asks for, and does not take back in a later clause.
    pub(crate) fn standing_requests(&self) -> Vec<Asked<'_>> {
        let (effects, utterance) = (&self.provenance.effects, &self.utterance);
        let forbidden = requests::forbidden(effects, utterance);
        let mut retractions: Vec<_> = utterance.sentences().flat_map(retractions).collect();
        retractions.drain(..retractions.len().saturating_sub(MAX_LIMITING_SENTENCES));
        let mut asked = requests::asked(effects, utterance, Speaker::User);
        asked.retain(|asked| {
            let last = asked.sentences.last().copied().unwrap_or_default();
            let is_later =
                |clause: &Clause| clause.sentence >= last && clause.range().start > asked.evidence.start;
            // "Don't change anything else" takes nothing back, and "don't change it" does.
            let takes_back = |one: &Forbidden<'_, '_>| {
                one.words.effect == asked.words.effect
                    && is_later(one.clause)
                    && !names_a_value(one.clause)
                    && is_about_the_same(one)
            };
            // "Cancel it, I changed my mind" gives a reason.
            let is_reason = |clause: &Clause| {
                clause.has(Marker::SecondThoughts)
                    && asked.words.families.iter().any(|family| family.undoes())
            };
            let retracts = |&(clause, ends_sentence): &(&Clause, bool)| {
                (clause.sentence > last || ends_sentence && is_later(clause))
                    && (clause.has(Marker::Retractions) && !is_reason(clause) || keeps(clause, asked.words))
            };
            !forbidden.iter().any(takes_back) && !retractions.iter().any(retracts)
        });
        asked
    }

    /// The limits on a request, if it has any.
    fn terms(&self, asked: &Asked<'_>) -> Option<Terms> {
        let clauses = || self.utterance.clauses.iter();
        let of_sentence = |number| {
            let words =
                clauses().filter(move |clause| clause.sentence == number).flat_map(|clause| &clause.words);
            Some(shapes(&self.utterance, words.filter(|word| is_meant(word.stance) && !word.is_excepted)))
                .filter(|shapes| !shapes.is_empty())
        };
        // One sentence that gives no id leaves the request open.
        let shapes: Option<Vec<_>> =
            asked.sentences.iter().take(MAX_LIMITING_SENTENCES).map(|&number| of_sentence(number)).collect();
        let shapes = shapes.unwrap_or_default().concat();
        let effect = &asked.words.effect;
        let terms = Terms {
            effect: effect.clone(),
            is_loose: asked.is_loose,
            shapes,
            unasked: asked.unasked(&self.utterance),
        };
        (terms != Terms::unlimited(effect.clone())).then_some(terms)
    }

    /// The values that were ruled out, and that a sentence which asks for something names again.
    fn readmitted(&self, origins: &Origins, scope: &Scope, asked: &[Asked<'_>]) -> Vec<Fingerprint> {
        if !scope.rules_out_anything() {
            return Vec::new();
        }
        let asking: BTreeSet<_> = asked.iter().flat_map(|asked| &asked.sentences).collect();
        let clauses = self.utterance.clauses.iter().filter(|clause| asking.contains(&clause.sentence));
        let named = clauses.flat_map(|clause| {
            self.values(origins, clause, |word| is_meant(word.stance) && !word.is_excepted)
        });
        named.filter(|value| scope.has_ruled_out(value)).collect()
    }

    fn ruled_out(
        &self,
        origins: &Origins,
        forbidden: &[Forbidden<'_, '_>],
    ) -> Vec<(Vec<Fingerprint>, Vec<Pattern>)> {
        let (mut ruled_out, mut forbidden) = (Vec::new(), forbidden.iter().peekable());
        for clause in &self.utterance.clauses {
            let is_negated = |word: &Word| word.stance == Stance::Forbidden;
            let of_clause = iter::from_fn(|| forbidden.next_if(|one| ptr::eq(one.clause, clause)));
            let mut effects: Vec<_> = of_clause.map(|one| one.words.effect.clone()).collect();
            if clause.has(Marker::Keeps) && !clause.words.iter().any(is_negated) {
                effects = self
                    .provenance
                    .effects
                    .iter()
                    .filter(|words| words.destroys)
                    .map(|words| words.effect.clone())
                    .collect();
            }
            if !effects.is_empty() {
                ruled_out.push((self.values(origins, clause, |_| true), effects));
            }
            // An address or an account that is not to be used is not to be used for anything.
            let has_negated_verb = clause.words.iter().any(|word| is_negated(word) && word.is_effect());
            let is_contact = |word: &Word| {
                ValueKind::Identifier.resolve(self.utterance.typed(word)) != ValueKind::Identifier
            };
            let for_all =
                |word: &Word| word.is_excepted || has_negated_verb && is_negated(word) && is_contact(word);
            let mut values = self.values(origins, clause, for_all);
            if has_negated_verb {
                let text = self.utterance.text.get(clause.range()).unwrap_or_default();
                values.extend(
                    ValueKind::Account.find(text).iter().map(|account| origins.of_ruled_out(account)),
                );
            }
            ruled_out.push((values, Vec::new()));
        }
        ruled_out.retain(|(values, _)| !values.is_empty());
        ruled_out
    }

    /// The chosen words of a clause that could be a call's target, alone and in pairs.
    fn values(
        &self,
        origins: &Origins,
        clause: &Clause,
        is_chosen: impl Fn(&Word) -> bool,
    ) -> Vec<Fingerprint> {
        let could_be = |word: &Word| is_chosen(word) && !word.is_common;
        let runs =
            (1..=3).flat_map(|length| clause.words.windows(length)).filter(|run| run.iter().all(could_be));
        let texts = runs.filter_map(|run| {
            self.utterance.text.get(run.first()?.token.range.start..run.last()?.token.range.end)
        });
        texts.map(|text| origins.of_ruled_out(text)).collect()
    }
}

/// Past this many, the other sentences of a request are not searched for ids.
const MAX_LIMITING_SENTENCES: usize = 32;

/// "Don't cancel A-7" rules out a value, and leaves the request for other values as it is.
fn names_a_value(clause: &Clause) -> bool {
    clause.words.iter().any(|word| word.is_value() && word.token.folded.len() > 1)
}

/// The clauses of a sentence that may take a request back, each with whether the sentence asks for nothing from there on.
fn retractions(sentence: &[Clause]) -> impl Iterator<Item = (&Clause, bool)> {
    let last_request = sentence
        .iter()
        .rposition(|clause| clause.words.iter().any(|word| word.is_effect() && !word.is(Marker::Halts)));
    let numbered = sentence.iter().enumerate().map(move |(at, clause)| (clause, Some(at) > last_request));
    numbered.filter(|(clause, _)| clause.has(Marker::Retractions) || clause.has(Marker::Keeps))
}

/// Whether the clause says "keep it" of what the effect would do away with, and of nothing else.
fn keeps(clause: &Clause, words: &EffectWords) -> bool {
    if !words.destroys || !clause.has(Marker::Keeps) {
        return false;
    }
    let Some(at) = clause.words.iter().position(|word| word.is(Marker::Keeps) && is_meant(word.stance))
    else {
        return false;
    };
    let names_another =
        |word: &Word| !word.things.is_empty() && !words.is_about(word) || word.is(Marker::Others);
    let mut object = clause.words.iter().skip(at + 1).filter(|word| !word.is_han() && !word.stem.is_empty());
    !names_a_value(clause)
        && !clause.words.iter().any(names_another)
        && object.all(|word| word.is_common || word.is(Marker::Fillers) || words.is_about(word))
}

/// Whether the clause has no object but a pronoun, or one that the effect is about.
fn is_about_the_same(forbidden: &Forbidden<'_, '_>) -> bool {
    let Forbidden { words, clause } = forbidden;
    let has_own_noun = clause.words.iter().any(|word| words.is_about(word));
    let mut after_verb =
        clause.words.iter().skip_while(|word| !word.is_effect()).skip(1).filter(|word| !word.is_han());
    let has_other_noun = clause.words.iter().any(|word| !word.things.is_empty() && !word.is_effect());
    has_own_noun || !has_other_noun && after_verb.all(|word| word.is_common)
}

fn shapes<'a>(utterance: &Utterance<'_>, words: impl Iterator<Item = &'a Word>) -> Vec<String> {
    let values = words.filter(|word| word.is_value());
    values
        .filter_map(|word| shape_of_id(utterance.typed(word)))
        .collect::<BTreeSet<_>>()
        .into_iter()
        .collect()
}

fn shaped_values<'a>(
    origins: &'a Origins,
    space: &'a str,
    text: &'a str,
) -> impl Iterator<Item = Fingerprint> + 'a {
    let kinds = [ValueKind::Address, ValueKind::Url, ValueKind::Account, ValueKind::Path];
    kinds.into_iter().flat_map(move |kind| {
        kind.find(text).into_iter().map(move |value| origins.of_value(space, &kind, value))
    })
}
