use std::{
    fmt::Display,
    io::{self, Write},
};

/// Prints a line. Unlike `println!`, it does not panic when the reader has gone.
pub(crate) fn say(line: impl Display) -> io::Result<()> {
    writeln!(io::stdout(), "{line}")
}

/// `text` with everything that a terminal would obey, or that hides or reorders text, spelt out.
pub(crate) fn plain(text: &str) -> String {
    agent_authz::printable(text).into()
}
