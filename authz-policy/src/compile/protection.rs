//! An agent that can rewrite its policy, its journal or git's hooks can do anything.

use std::{path::Path, sync::Arc};

use cap_pattern::{Capability, Kind, Match, Pattern, PatternError};

use super::{
    compiler::Compiler,
    rule::{Rule, RuleKind},
    setting::Setting,
};
use crate::{
    error::PolicyError,
    reason::{Citation, Verdict},
};

const BECAUSE: &str = "Changing it would change what the agent may do. A rule that names it can allow that.";

/// Where git finds programs to run. Whatever replaces `.git` itself brings hooks and settings of its own.
const GIT: [&str; 7] = [
    "**/.git",
    "**/.git/hooks/**",
    "**/.git/config",
    "**/.git/**/config.worktree",
    "**/.git/**/commondir",
    "**/.git/modules/**/config",
    "**/.git/modules/**/hooks/**",
];

impl Compiler<'_> {
    /// Denials of writes to protected places, except where an `allow` or an `ask` spells such a place out.
    pub(super) fn protections(&self, setting: &Setting) -> Result<Vec<Arc<Rule>>, PolicyError> {
        let protect_all = || {
            let mut globs = GIT.map(String::from).to_vec();
            for path in self.layers.paths().chain(&setting.protected) {
                globs.push(glob_of_all_in(path)?);
            }
            let unwritable = globs.iter().map(|glob| self.protection(glob));
            let unreadable = setting.private.iter().map(|path| self.privacy(path));
            unwritable.chain(unreadable).map(|rule| rule.map(Arc::new)).collect::<Result<_, PatternError>>()
        };
        protect_all().map_err(|error| self.layers.start().error(error))
    }

    fn privacy(&self, path: &Path) -> Result<Rule, PatternError> {
        let read = self.analyzer.anchor(&format!("file:read:{}", glob_of_all_in(path)?).parse()?)?;
        // A workspace that was put inside the folder stays readable.
        let workspace = self.analyzer.anchor(&"file:read:{workspace}/**".parse()?)?;
        let holds_workspace =
            read.matches(&Capability::tree(Kind::FileRead, self.analyzer.workspace())) == Match::Yes;
        Ok(Rule {
            kind: RuleKind::Restrict { ring: 0, verdict: Verdict::Deny },
            except: Vec::from_iter(holds_workspace.then_some(workspace)),
            patterns: vec![read],
            when: None,
            citation: Citation::new(
                "a protected path",
                Some("It holds the journal's key, and withheld values."),
            ),
        })
    }

    fn protection(&self, glob: &str) -> Result<Rule, PatternError> {
        let pattern = |access| self.analyzer.anchor(&format!("file:{access}:{glob}").parse()?);
        let (write, delete) = (pattern("write")?, pattern("delete")?);
        let path =
            write.as_str().trim_start_matches("file:write:").trim_start_matches("**").trim_end_matches("/**");

        let mut except = Vec::new();
        let listed = self.layers.each(|file| &file.allow).chain(self.layers.each(|file| &file.ask));
        for typed in listed.flat_map(|(_, entry)| entry.0.matches.iter()) {
            if self.is_named_by(path, glob.starts_with("**"), typed) {
                let anchored = self.analyzer.anchor(typed)?;
                except.extend(anchored.as_str().contains(path).then_some(anchored));
            }
        }
        Ok(Rule {
            kind: RuleKind::Restrict { ring: 0, verdict: Verdict::Deny },
            patterns: vec![write, delete],
            except,
            when: None,
            citation: Citation::new("a protected path", Some(BECAUSE)),
        })
    }

    /// Whether the pattern as its author typed it has the protected name, as whole parts of a path. What
    /// `{workspace}` stands for names nothing, unless the workspace was put inside the protected folder.
    fn is_named_by(&self, path: &str, is_anywhere: bool, typed: &Pattern) -> bool {
        let holds_workspace =
            self.analyzer.workspace().strip_prefix(path).is_some_and(|rest| rest.starts_with('/'));
        if !is_anywhere && holds_workspace {
            return true;
        }
        // Nearly every pattern stops here, which spares each start the splitting below.
        let Some(last) = parts(path).next_back().filter(|last| typed.as_str().contains(last)) else {
            return false;
        };
        let names = if is_anywhere { parts(path).collect() } else { vec![last] };
        let typed: Vec<_> = parts(typed.as_str()).collect();
        typed.windows(names.len()).any(|window| window == names)
    }
}

fn parts(glob: &str) -> impl DoubleEndedIterator<Item = &str> {
    glob.split(['/', ':', '{', '}', ',']).filter(|part| !part.is_empty())
}

fn glob_of_all_in(path: &Path) -> Result<String, PatternError> {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
    let pattern = Pattern::covering(&Capability::tree(Kind::FileRead, path.to_string_lossy()))?;
    Ok(pattern.as_str().trim_start_matches("file:read:").into())
}
