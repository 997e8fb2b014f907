//! A bound policy as plain data, for the facade's proofs. It follows the policy language, and is not stable.
#![doc(hidden)]

mod conditions;
mod opaque;
mod rules;
mod tools;

use std::path::PathBuf;

use cap_pattern::{Capability, Pattern};
use fava_ir::Phrase;
use ifc_lattice::{Label, Mark};
use serde_json::Value;
use tool_effects::{Basis, NothingWritten};

pub use self::{
    conditions::{Test, When},
    opaque::Opaque,
    rules::{Consequence, Rule},
    tools::{Form, Tool},
};
use crate::{FactPlan, Policy, PolicyError, Rulebook, Situation, Verdict, policy::Origin};

/// All that decides a call.
#[derive(Debug)]
pub struct Outline<'a> {
    pub rulebook: &'a Rulebook,
    pub default: Verdict,
    pub rules: Vec<Rule>,
    /// The level of each ring that has an `allow`, by its number among the rings.
    pub ceilings: Vec<(usize, u8)>,
    pub clearance: Option<Label>,
    pub facts: Vec<Fact>,
    /// The declared tools, by name.
    pub tools: Vec<Tool>,
    pub tests: Vec<Test<'a>>,
    pub has_provenance: bool,
    pub opaque: Vec<Opaque>,
    pub properties: Vec<Property>,
}

/// Something about the session's past that a rule asks for. Its name says all that it means.
#[derive(Debug, Default)]
pub struct Fact {
    pub name: String,
    pub passed: Vec<Pattern>,
    pub since: Vec<Pattern>,
    pub holds_at_first: bool,
    /// Words by which the user establishes it.
    pub saying: Option<String>,
}

/// A `[[property]]`, with its paths resolved.
#[derive(Clone, Debug, Default)]
pub struct Property {
    pub name: String,
    pub place: String,
    pub never: Vec<Pattern>,
    pub except: Vec<Pattern>,
    pub carrying: Vec<Mark>,
    pub after: Vec<Pattern>,
    pub unless_passed: Vec<Pattern>,
    pub since: Vec<Pattern>,
    pub only_if_changed: bool,
    pub even_if_approved: bool,
    pub possible: Vec<Pattern>,
}

/// What one real call does, whatever the session.
#[derive(Debug)]
pub struct Reading {
    /// The last is the tool itself.
    pub uses: Vec<Use>,
    pub is_doubtful: bool,
    pub returns: Vec<Mark>,
    pub tests: Vec<String>,
    pub voids: Vec<String>,
}

/// One capability of a real call.
#[derive(Debug)]
pub struct Use {
    pub capability: Capability,
    pub basis: Basis,
    pub is_effectful: bool,
    /// What each of the outline's tests makes of it.
    pub answers: Vec<Option<bool>>,
}

impl Policy {
    /// The files that the policy was read from.
    #[doc(hidden)]
    pub fn own_files(&self) -> impl Iterator<Item = &PathBuf> {
        self.layers
            .iter()
            .filter_map(|layer| if let Origin::File(path) = &layer.origin { Some(path) } else { None })
    }
}

impl<'a> Outline<'a> {
    /// `rulebook` is what `policy` was bound to.
    pub fn new(policy: &Policy, rulebook: &'a Rulebook) -> Result<Outline<'a>, PolicyError> {
        let mut tests = conditions::Tests::new(policy);
        let rings = rulebook.access.rings.iter().enumerate();
        Ok(Outline {
            rulebook,
            default: rulebook.access.default,
            rules: rules::all(rulebook, &mut tests),
            ceilings: rings
                .filter(|(_, ring)| ring.ceiling.is_some())
                .map(|(at, ring)| (at, ring.level))
                .collect(),
            clearance: rulebook.clearance.as_ref().map(|(label, _)| label.clone()),
            facts: facts(rulebook),
            tools: tools::all(policy, rulebook),
            tests: tests.found,
            has_provenance: rulebook.provenance.enabled,
            opaque: opaque::all(policy, rulebook),
            properties: properties(policy, rulebook)?,
        })
    }

    /// Reads a call as the authorizer does, unless its arguments are malformed.
    pub fn read(&self, tool: &str, args: &Value) -> Option<Reading> {
        let call = self.rulebook.understand(tool, args, &NothingWritten);
        call.effects()?;
        let (engine, plan) = (Default::default(), FactPlan::new(self.rulebook.watches.iter(), &call));
        let situation = Situation::new(&[], &engine, &plan, 0, &[]);
        let uses = call.subjects(&situation).zip(call.requests(&plan, &[])).map(|(subject, request)| Use {
            capability: request.capability,
            basis: subject.basis,
            is_effectful: request.effectful,
            answers: self.tests.iter().map(|test| test.condition.holds(&subject)).collect(),
        });
        let names = |facts: &[fava_graph::Fact]| facts.iter().map(ToString::to_string).collect();
        Some(Reading {
            uses: uses.collect(),
            is_doubtful: call.doubts().next().is_some(),
            returns: self.rulebook.returns(&call).labels().into_iter().map(|label| label.mark).collect(),
            tests: names(plan.tests()),
            voids: names(plan.voids()),
        })
    }
}

fn facts(rulebook: &Rulebook) -> Vec<Fact> {
    let watched = rulebook.watches.iter().map(|watch| Fact {
        name: watch.fact().to_string(),
        passed: watch.passed.clone(),
        since: watch.since.clone(),
        holds_at_first: watch.holds_at_first(),
        saying: None,
    });
    let said = rulebook.sayings.iter().map(|(fact, phrases)| Fact {
        name: fact.to_string(),
        saying: phrases.first().map(spoken),
        ..Fact::default()
    });
    watched.chain(said).collect()
}

/// Some words that hold the phrase.
fn spoken(phrase: &Phrase) -> String {
    let text = phrase.to_string().replace('*', "");
    text.split(' ').filter_map(|word| word.split('|').next()).collect::<Vec<_>>().join(" ")
}

fn properties(policy: &Policy, rulebook: &Rulebook) -> Result<Vec<Property>, PolicyError> {
    let bind = |(place, crate::format::property::Property(claim)): (crate::error::Place, &_)| {
        let anchor = |patterns: &[Pattern]| -> Result<Vec<_>, _> {
            patterns.iter().try_for_each(|pattern| crate::bind::slips::check(pattern, &place))?;
            patterns
                .iter()
                .map(|pattern| rulebook.anchor(pattern).map_err(|error| place.error(error)))
                .collect()
        };
        Ok(Property {
            name: claim.name.clone(),
            place: place.to_string(),
            never: anchor(&claim.never)?,
            except: anchor(&claim.except)?,
            carrying: claim.carrying.to_vec(),
            after: anchor(&claim.after)?,
            unless_passed: anchor(&claim.unless_passed)?,
            since: anchor(&claim.since)?,
            only_if_changed: claim.only_if_changed,
            even_if_approved: claim.even_if_approved,
            possible: anchor(&claim.possible)?,
        })
    };
    // A preset's claims are about the preset alone: whoever extends it may mean to allow more.
    let layers = policy.layers.iter().filter(|layer| !matches!(layer.origin, Origin::Preset(_)));
    layers
        .flat_map(|layer| layer.file.property.iter().map(|claim| (layer.place(claim), &**claim)))
        .map(bind)
        .collect()
}
