use std::time::Duration;

use cap_pattern::Pattern;
use ifc_lattice::Mark;
use tool_effects::{Analyzer, ArgPath};

use super::compiler::anchor;
use crate::{
    error::PolicyError,
    syntax::{Layers, Once, Origin, Window},
};

/// A `[[property]]`, with its paths resolved.
#[derive(Clone, Debug, Default)]
pub struct Property {
    pub name: String,
    /// As `file:line`.
    pub location: String,
    pub never: Vec<Pattern>,
    pub except: Vec<Pattern>,
    pub carrying: Vec<Mark>,
    pub after: Vec<Pattern>,
    pub unless_passed: Vec<Pattern>,
    pub since: Vec<Pattern>,
    pub only_if_changed: bool,
    pub even_if_approved: bool,
    pub possible: Vec<Pattern>,
    pub count: Option<Count>,
}

/// How many of the calls under `never` are no breach yet.
#[derive(Clone, Debug)]
pub struct Count {
    pub most: f64,
    /// The argument that is summed. Without it, calls are counted.
    pub amount: Option<ArgPath>,
    pub window: Option<Duration>,
    /// With this, only calls that are the same in its arguments count together.
    pub same: Option<Once>,
}

pub(crate) fn properties(layers: &Layers, analyzer: &Analyzer) -> Result<Vec<Property>, PolicyError> {
    let mut properties = Vec::new();
    // A preset's claims are about the preset alone: whoever extends it may mean to allow more.
    for layer in layers.iter().filter(|layer| !matches!(layer.origin, Origin::Preset(_))) {
        for (location, property) in layer.entries(&layer.file.property) {
            let claim = &property.0;
            let anchor = |patterns| anchor(analyzer, patterns, &location);
            properties.push(Property {
                name: claim.name.clone(),
                location: location.to_string(),
                never: anchor(&claim.never)?,
                except: anchor(&claim.except)?,
                carrying: claim.carrying.to_vec(),
                after: anchor(&claim.after)?,
                unless_passed: anchor(&claim.unless_passed)?,
                since: anchor(&claim.since)?,
                only_if_changed: claim.only_if_changed,
                even_if_approved: claim.even_if_approved,
                possible: anchor(&claim.possible)?,
                count: claim.more_than.map(|most| Count {
                    most,
                    amount: claim.amount.clone(),
                    window: claim.per.map(|Window(length)| length),
                    same: claim.same.0.clone(),
                }),
            });
        }
    }
    Ok(properties)
}
