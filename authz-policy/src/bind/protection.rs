//! An agent that can rewrite its policy, its journal or git's hooks can do anything.

use std::path::Path;

use cap_pattern::{Capability, Kind, Pattern, PatternError};

use super::{Binder, Rules, Setting};
use crate::{PolicyError, policy::Origin, reason::Citation, selector::Selector};

const BECAUSE: &str = "Changing it would change what the agent may do. A rule that names it can allow that.";

/// Where git finds programs to run. Whatever replaces `.git` itself brings hooks and settings of its own.
const GIT: [&str; 6] = [
    "**/.git",
    "**/.git/hooks/**",
    "**/.git/config",
    "**/.git/**/config.worktree",
    "**/.git/modules/**/config",
    "**/.git/modules/**/hooks/**",
];

impl Binder<'_> {
    /// Denials of writes to protected places, except for those of `rules` that spell such a place out.
    pub(super) fn protections(&self, setting: &Setting, rules: &[&Pattern]) -> Result<Rules, PolicyError> {
        let files = self.policy.layers.iter().filter_map(|layer| match &layer.origin {
            Origin::File(path) => Some(path),
            _ => None,
        });
        let place = self.policy.start();
        let mut globs = GIT.map(String::from).to_vec();
        for path in files.chain(&setting.protected) {
            globs.push(glob_of_all_in(path).map_err(|error| place.error(error))?);
        }
        let protect = |glob: &String| {
            let parsed: Result<Vec<Pattern>, _> =
                ["write", "delete"].iter().map(|access| format!("file:{access}:{glob}").parse()).collect();
            let patterns = self.anchor_exactly(&parsed.map_err(|error| place.error(error))?, &place)?;
            let name = patterns.first().map_or("", Pattern::as_str).trim_start_matches("file:write:");
            let name = name.trim_start_matches("**").trim_end_matches("/**");
            let except =
                rules.iter().filter(|rule| rule.as_str().contains(name)).map(|&rule| rule.clone()).collect();
            Ok((
                patterns,
                Selector { except, when: None, citation: Citation::new("a protected path", Some(BECAUSE)) },
            ))
        };
        globs.iter().map(protect).collect()
    }
}

fn glob_of_all_in(path: &Path) -> Result<String, PatternError> {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
    let pattern = Pattern::covering(&Capability::tree(Kind::FileRead, path.to_string_lossy()))?;
    Ok(pattern.as_str().trim_start_matches("file:read:").into())
}
