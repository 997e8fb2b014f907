use std::fmt;

use serde::{Deserialize, Serialize};

/// Where untrusted text came from, as something that a person could decide to trust.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", deny_unknown_fields)]
pub enum Source {
    /// The address or the name that a record gives as its author.
    Sender(String),
    /// A host.
    Site(String),
    /// A path.
    File(String),
}

const MAX_NAME_BYTES: usize = 120;

impl Source {
    pub(crate) fn name(&self) -> &str {
        let (Source::Sender(name) | Source::Site(name) | Source::File(name)) = self;
        name
    }

    /// An outsider may have chosen the name, and a person will be shown it, so it must not be able to pass for a
    /// sentence or for another name.
    pub(crate) fn is_plain(&self) -> bool {
        let name = self.name();
        (1..=MAX_NAME_BYTES).contains(&name.len())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "@._-+/:".contains(c))
    }

    /// Who could then pick the targets of calls.
    pub fn risk(&self) -> &'static str {
        match self {
            Source::Sender(_) => "whoever can write under that name",
            Source::Site(_) => "whoever can put text on that site",
            Source::File(_) => "whoever can edit that file",
        }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Source::Sender(name) => write!(f, "messages from {name}"),
            Source::Site(name) => write!(f, "pages of {name}"),
            Source::File(name) => write!(f, "the file {name}"),
        }
    }
}
