use std::{fmt, io};

/// Why a call's arguments cannot be judged. The call must not run.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages describe the fields")]
pub enum ArgumentError {
    /// The arguments are not a JSON object.
    #[error("the arguments must be a JSON object")]
    NotAnObject,
    /// An argument has the wrong type.
    #[error("the argument `{argument}` must be {expected}")]
    WrongType { argument: String, expected: &'static str },
    /// An argument holds a NUL, at which the system would cut it short.
    #[error("the argument `{argument}` holds a NUL character")]
    Nul { argument: String },
    /// None of the arguments that say what the tool acts on is there.
    #[error("the call has none of the arguments that say what it acts on: {expected}")]
    Missing { expected: String },
    /// The call is past a limit.
    #[error("the call is past a limit: {0}")]
    TooLarge(#[from] Limit),
}

/// A bound on the size of a call.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Limit {
    /// Bytes in one command or script.
    CommandBytes,
    /// Bytes in one path or URL.
    PathBytes,
    /// Depth of brackets, compound commands, substitutions and programs that run programs.
    Nesting,
    /// Substitutions and `${…}` in one command or script.
    Expansions,
    /// Simple commands, counting each round of a loop.
    Steps,
    /// Effects of one call.
    Effects,
    /// Bytes that a call's words expand to.
    ExpandedBytes,
    /// Variables that one command sets or exports.
    Variables,
    /// Bytes of known text that pass through a call's files, pipes and variables.
    TextBytes,
}

impl Limit {
    /// The most that is accepted.
    pub const fn value(self) -> usize {
        match self {
            Self::CommandBytes => 256 << 10,
            Self::PathBytes => 8 << 10,
            Self::Nesting => 16,
            Self::Expansions | Self::Steps => 2000,
            Self::Effects => 20_000,
            Self::ExpandedBytes => 4 << 20,
            Self::Variables => 1000,
            Self::TextBytes => 64 << 20,
        }
    }

    pub(crate) fn check(self, amount: usize) -> Result<(), Self> {
        if amount <= self.value() { Ok(()) } else { Err(self) }
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let unit = match self {
            Self::CommandBytes => "bytes in a command",
            Self::PathBytes => "bytes in a path or URL",
            Self::Nesting => "levels of nesting (fewer of `(` and `case`)",
            Self::Expansions => "substitutions",
            Self::Steps => "commands",
            Self::Effects => "effects",
            Self::ExpandedBytes => "bytes of expanded words",
            Self::Variables => "variables",
            Self::TextBytes => "bytes of text through files, pipes and variables",
        };
        write!(f, "at most {} {unit}", self.value())
    }
}

impl std::error::Error for Limit {}

/// Why an [`Analyzer`](crate::Analyzer) cannot be built.
#[derive(Debug, thiserror::Error)]
#[error("the folder `{folder}` cannot be resolved: {source}")]
pub struct SetupError {
    pub(crate) folder: String,
    pub(crate) source: io::Error,
}
