use std::fmt;

/// What sort of effect a capability is. It is exhaustive on purpose: a guard that met an unknown kind could only
/// guess, and any other effect can be named as a [`Tool`](Self::Tool).
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    /// Reading a file or listing a folder.
    FileRead,
    /// Creating or changing a file.
    FileWrite,
    /// Removing a file, or moving it away.
    FileDelete,
    /// Running a program.
    Exec,
    /// Reaching a host.
    Net,
    /// Addressing a message or a payment to someone.
    Send,
    /// Calling a tool.
    Tool,
    /// Using a named credential.
    Credential,
}

impl Kind {
    /// Every kind.
    pub const ALL: [Self; 8] = [
        Self::FileRead,
        Self::FileWrite,
        Self::FileDelete,
        Self::Exec,
        Self::Net,
        Self::Send,
        Self::Tool,
        Self::Credential,
    ];

    /// Whether the target is a path.
    pub fn is_file(self) -> bool {
        matches!(self, Self::FileRead | Self::FileWrite | Self::FileDelete)
    }

    /// The kind as patterns spell it, such as `file:read`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::FileRead => "file:read",
            Self::FileWrite => "file:write",
            Self::FileDelete => "file:delete",
            Self::Exec => "exec",
            Self::Net => "net",
            Self::Send => "send",
            Self::Tool => "tool",
            Self::Credential => "credential",
        }
    }

    /// Splits `kind:rest`.
    pub(crate) fn split(text: &str) -> Option<(Self, &str)> {
        Self::ALL
            .into_iter()
            .find_map(|kind| Some((kind, text.strip_prefix(kind.as_str())?.strip_prefix(':')?)))
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}
