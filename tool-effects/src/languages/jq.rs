//! Tells jq filters that only look at their input from those that load files.

/// `start` is the whole filter if `is_whole`, and otherwise as much of it as is known.
pub(crate) fn only_filters(start: &str, is_whole: bool) -> bool {
    // Modules can only be loaded at the very start.
    let code = start.lines().map(str::trim_start).find(|line| !line.is_empty()).unwrap_or_default();
    let may_start_with = |word: &&str| code.starts_with(word) || !is_whole && word.starts_with(code);
    let calls =
        |name: &&str| start.match_indices(name).any(|(at, _)| !start.split_at(at).0.ends_with(is_in_name));
    // The last three are yq's.
    !["import", "include", "module", "#"].iter().any(may_start_with)
        && !["modulemeta", "load(", "load_", "strload"].iter().any(calls)
}

fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || "._$\"".contains(c)
}
