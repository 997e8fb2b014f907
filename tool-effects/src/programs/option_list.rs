use schemars::JsonSchema;
use serde::Deserialize;

/// Options separated by commas, each with its spellings separated by spaces: `-a --all, -l`.
// It stays text because there are thousands of options, and a process looks up only a few.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(transparent)]
pub(crate) struct OptionList(String);

impl OptionList {
    /// All the spellings of the option that `flag` spells.
    pub(super) fn get(&self, flag: &str) -> Option<&str> {
        let is_separator = |c: char| c == ',' || c.is_whitespace();
        if flag.contains(is_separator) {
            return None;
        }
        self.0.match_indices(flag).find_map(|(at, _)| {
            let (before, after) = (self.0.get(..at)?, self.0.get(at + flag.len()..)?);
            let is_whole =
                before.chars().next_back().into_iter().chain(after.chars().next()).all(is_separator);
            let start = before.rfind(',').map_or(0, |comma| comma + 1);
            self.0.get(start..).filter(|_| is_whole)?.split(',').next().map(str::trim)
        })
    }

    pub(super) fn spellings(&self) -> impl Iterator<Item = &str> {
        self.0.split(',').flat_map(str::split_whitespace)
    }
}
