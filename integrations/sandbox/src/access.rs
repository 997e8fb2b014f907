/// What a program may do with a file, or with all that is in a folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Access {
    /// Nothing.
    Hidden,
    /// Read it, and run it.
    Read,
    /// Also change it, and delete it.
    Write,
}

/// How much of the network a program may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Network {
    /// None.
    Closed,
    /// The call was permitted to reach some hosts, but others are not allowed.
    SomeHosts,
    /// All.
    Open,
}
