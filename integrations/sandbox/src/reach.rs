//! Which rules bear on a path or reach into a folder.

use agent_authz::pattern::{Capability, Kind, Match, Pattern, PatternSet};

/// Stands for a name that no rule singles out.
pub(crate) const NEW_NAME: &str = "\u{e000}";

/// Patterns over files.
pub(crate) struct Reach(PatternSet<usize>);

impl<'a> FromIterator<&'a Pattern> for Reach {
    fn from_iter<I: IntoIterator<Item = &'a Pattern>>(patterns: I) -> Reach {
        let files = patterns.into_iter().filter(|pattern| pattern.kinds().iter().any(|kind| kind.is_file()));
        Reach(files.cloned().zip(0..).collect())
    }
}

impl Reach {
    /// The numbers of the patterns that match a file.
    pub(crate) fn matching(&self, file: &Capability) -> impl Iterator<Item = usize> {
        self.0.matching(file).map(|(&number, _)| number)
    }

    pub(crate) fn covers(&self, file: &Capability) -> bool {
        self.matching(file).next().is_some()
    }

    /// How much of a folder the widest pattern covers.
    pub(crate) fn extent(&self, kind: Kind, folder: &str) -> Match {
        self.extents(kind, folder).max().unwrap_or(Match::No)
    }

    /// Whether some pattern may cover only a part of a folder.
    pub(crate) fn divides(&self, kind: Kind, folder: &str) -> bool {
        self.extents(kind, folder).any(|extent| extent == Match::Maybe)
    }

    fn extents(&self, kind: Kind, folder: &str) -> impl Iterator<Item = Match> {
        let all = Capability::tree(kind, folder);
        self.0.iter().map(move |(pattern, _)| extent(pattern, &all))
    }
}

/// Unlike a plain match, this counts the names that could be anywhere inside.
pub(crate) fn extent(pattern: &Pattern, folder: &Capability) -> Match {
    match pattern.matches(folder) {
        Match::No if pattern.kinds().contains(&folder.kind()) && pattern.reaches_into(folder.target()) => {
            Match::Maybe
        }
        matched => matched,
    }
}

/// Unlike `**/.env`, which could be anywhere. In a list, one absolute path is enough.
pub(crate) fn names_a_place(pattern: &Pattern) -> bool {
    !pattern.reaches_into(&format!("/{NEW_NAME}"))
        || ["{/", ",/"].iter().any(|start| pattern.as_str().contains(start))
}

/// Whether it covers `/tmp` itself, or any name in it.
pub(crate) fn opens_tmp(pattern: &Pattern) -> bool {
    let covers = |path: &str| {
        pattern.kinds().iter().any(|&kind| pattern.matches(&Capability::file(kind, path)) == Match::Yes)
    };
    (covers("/tmp") || covers(&format!("/tmp/{NEW_NAME}"))) && !covers(&format!("/{NEW_NAME}"))
}

/// Whether a restriction is about more than files and folders that exist.
pub(crate) fn outreaches_the_disk(pattern: &Pattern) -> bool {
    let glob = pattern.as_str().splitn(3, ':').nth(2).unwrap_or_default();
    let exists =
        |path: &str| path.starts_with('/') && std::path::Path::new(path.trim_end_matches("/**")).exists();
    // Any program that can write can start a repository, so to report git's protections would say nothing.
    let is_gits = glob.contains("**/.git/") || glob.contains("**/.git{") || glob.ends_with("**/.git");
    !is_gits && !glob.trim_matches(['{', '}']).split(',').all(exists)
}
