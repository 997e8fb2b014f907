//! Tells text for psql that only talks to the database from text that runs programs or opens files.

/// Whether each backslash starts one of psql's commands that describe the database or set how results look.
pub(crate) fn only_queries(text: &str) -> bool {
    text.split('\\').skip(1).all(|rest| {
        let name = rest.split(|c: char| c.is_whitespace() || c == '+').next().unwrap_or_default();
        let is_plain =
            name.starts_with('d') || matches!(name, "l" | "list" | "x" | "q" | "timing" | "conninfo");
        // A command's arguments may hold a shell command in backquotes.
        is_plain && !rest.lines().next().is_some_and(|line| line.contains('`'))
    })
}
