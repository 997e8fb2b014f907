//! How a user relaxes an `overridable` ask: by an `allow` that names what it asks about.
//!
//! `exec:git push` lifts the ask on pushing. It does not lift the one on `git push --force`, and `exec:git` lifts neither.

use cap_pattern::{Capability, Kind, Match, Pattern};

use super::compiler::Compiler;
use crate::{
    error::PolicyError,
    syntax::{Abbreviated, Layer, Origin},
};

/// Each allowed pattern, with the capability that its text spells if wildcards are taken as plain characters.
pub(super) struct Overrides(Vec<(Pattern, Capability)>);

impl Overrides {
    /// The `allow` rules with no `when` or `except` in those of `layers` that are the user's.
    pub(super) fn of<'a>(
        compiler: &Compiler<'_>,
        layers: impl Iterator<Item = &'a Layer>,
    ) -> Result<Overrides, PolicyError> {
        let mut overrides = Vec::new();
        let own = layers.filter(|layer| !matches!(layer.origin, Origin::Preset(_)));
        for (location, Abbreviated(entry)) in own.flat_map(|layer| layer.entries(&layer.file.allow)) {
            if entry.when.is_some() || !entry.except.is_empty() {
                continue;
            }
            for pattern in compiler.anchor(&entry.matches, &location)? {
                let alternatives = pattern.alternatives().map_err(|error| location.error(error))?;
                overrides
                    .extend(alternatives.into_iter().filter_map(|one| Some((one.clone(), spelt(&one)?))));
            }
        }
        Ok(Overrides(overrides))
    }

    /// Those that name all or a part of what `asked` covers.
    pub(super) fn within(&self, asked: &[Pattern]) -> Vec<Pattern> {
        let is_asked = |named| asked.iter().any(|pattern| pattern.matches(named) == Match::Yes);
        self.0.iter().filter(|(_, named)| is_asked(named)).map(|(pattern, _)| pattern.clone()).collect()
    }
}

/// `file:*` counts as writing, so that `file:*:{workspace}/**` does not lift an ask on deleting.
fn spelt(pattern: &Pattern) -> Option<Capability> {
    match pattern.as_str().strip_prefix("file:*:") {
        Some(path) => format!("{}:{path}", Kind::FileWrite).parse().ok(),
        None => pattern.as_str().parse().ok(),
    }
}
