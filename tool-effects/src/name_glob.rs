//! A glob for one name, as the shell, `find` and `grep` read it. `globset` matches it only where the two agree.

use globset::{GlobBuilder, GlobMatcher};

const MAX_BYTES: usize = 256;

#[derive(Debug, Clone)]
pub(crate) struct NameGlob(GlobMatcher);

impl NameGlob {
    /// Gives nothing for forms that are not modelled.
    pub(crate) fn new(glob: &str) -> Option<NameGlob> {
        if glob.len() > MAX_BYTES || glob.contains(['{', '}', '/']) || has_odd_class(glob) {
            return None;
        }
        Some(NameGlob(GlobBuilder::new(glob).backslash_escape(true).build().ok()?.compile_matcher()))
    }

    /// Gives nothing if that depends on the locale, by which `?` and a class stand for a byte or for a character.
    pub(crate) fn matches(&self, name: &str) -> Option<bool> {
        let glob = self.0.glob().glob();
        if name.is_ascii() || !glob.contains(['?', '[']) {
            return Some(self.0.is_match(name));
        }
        let start = glob.split(['*', '?', '[', '\\']).next().unwrap_or_default();
        let end = glob.rsplit(['*', '?', ']', '\\']).next().unwrap_or_default();
        (!name.starts_with(start) || !name.ends_with(end)).then_some(false)
    }
}

/// In a class, `globset` knows no `[:alpha:]`, `[=e=]`, `[.e.]` or escape, reads bytes, and takes `a-c-f` for `a-f`.
fn has_odd_class(glob: &str) -> bool {
    let unescaped = glob.replace(r"\\", r"\_").replace(r"\[", r"\_");
    unescaped.split_once('[').is_some_and(|(_, rest)| {
        ["[:", "[=", "[.", "\\"].iter().any(|odd| rest.contains(odd))
            || !rest.is_ascii()
            || rest.as_bytes().windows(3).any(|three| matches!(three, [b'-', _, b'-']))
    })
}
