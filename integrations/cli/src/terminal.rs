use std::{
    fmt::Display,
    io::{self, Write},
    process::ExitCode,
};

/// Prints a line. Unlike `println!`, it does not panic when the reader has gone.
pub(crate) fn say(line: impl Display) -> io::Result<()> {
    writeln!(io::stdout(), "{line}")
}

/// `text` with everything that a terminal would obey, or that hides or reorders text, spelt out.
pub(crate) fn plain(text: &str) -> String {
    agent_authz::printable(text).into()
}

/// JSON in which the same characters are escaped as JSON escapes them, so that it still reads back the same.
pub(crate) fn as_json_escapes(json: &str) -> String {
    let mut escaped = String::new();
    for c in json.chars() {
        match c > '~' && !plain(c.encode_utf8(&mut [0; 4])).starts_with(c) {
            true => escaped.extend(c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}"))),
            false => escaped.push(c),
        }
    }
    escaped
}

/// The exit status of a verdict, even if its reader has stopped reading, as `head` does.
pub(crate) fn with_status(
    status: ExitCode,
    printed: Result<(), impl Into<anyhow::Error>>,
) -> anyhow::Result<ExitCode> {
    match printed.map_err(Into::into) {
        Err(error) if !is_broken_pipe(&error) => Err(error),
        _ => Ok(status),
    }
}

pub(crate) fn is_broken_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
