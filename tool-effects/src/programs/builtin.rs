//! The built-in table. An entry is parsed when it is first looked up, since a hook's process needs only a few.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, LazyLock, OnceLock};

use super::Program;

/// In these files, all the tables of one entry stand together, and only a table's header starts a line with `[`.
const TEXT: &str = concat!(
    include_str!("../../programs/files.toml"),
    include_str!("../../programs/text.toml"),
    include_str!("../../programs/runners.toml"),
    include_str!("../../programs/network.toml"),
    include_str!("../../programs/git.toml"),
    include_str!("../../programs/development.toml"),
    include_str!("../../programs/infrastructure.toml")
);

struct Entry {
    text: &'static str,
    parsed: OnceLock<Option<Program>>,
}

static ENTRIES: LazyLock<HashMap<&str, Arc<Entry>>> = LazyLock::new(|| {
    let mut starts: Vec<_> =
        TEXT.match_indices("\n[").map(|(at, _)| (at, key(TEXT.split_at(at + 2).1))).collect();
    starts.dedup_by_key(|(_, names)| *names);
    let ends = starts.iter().skip(1).map(|&(at, _)| at).chain([TEXT.len()]);
    let mut entries = HashMap::new();
    for (&(start, names), end) in starts.iter().zip(ends) {
        let entry =
            Arc::new(Entry { text: TEXT.get(start..end).unwrap_or_default(), parsed: OnceLock::new() });
        entries.extend(names.split(' ').map(|name| (name, entry.clone())));
    }
    entries
});

/// The first key of a header: `git` for `git.commands]`.
fn key(header: &str) -> &str {
    match header.strip_prefix('"') {
        Some(quoted) => quoted.split('"').next(),
        None => header.split(['.', ']']).next(),
    }
    .unwrap_or_default()
}

pub(super) fn get(name: &str) -> Option<&'static Program> {
    let entry = ENTRIES.get(name)?;
    let parse = || toml::from_str::<BTreeMap<String, Program>>(entry.text).ok()?.into_values().next();
    entry.parsed.get_or_init(parse).as_ref()
}

#[cfg(test)]
mod tests {
    use super::{ENTRIES, Program, TEXT, get};
    use crate::programs::Table;

    #[test]
    fn each_entry_is_what_parsing_the_whole_table_gives() {
        let whole: Table<Program> = toml::from_str(TEXT).unwrap();
        assert_eq!(whole.iter().count(), ENTRIES.len());
        for (name, program) in whole.iter() {
            assert_eq!(get(name), Some(program), "{name}");
        }
    }
}
