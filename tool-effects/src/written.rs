use std::collections::HashMap;
use std::hash::BuildHasher;
use std::sync::Arc;

/// What the session has written, so that a script that it wrote and then runs is judged by its text.
pub trait Written {
    /// The last write to a resolved path.
    fn last_write(&self, path: &str) -> LastWrite;

    /// Whether the session [made](crate::Effect::creates) this path, or a folder that it is in.
    fn has_made(&self, _path: &str) -> bool {
        false
    }
}

/// What a session last did to a file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum LastWrite {
    /// It has not written the file.
    Never,
    /// It wrote the file, whose text is not known.
    Unknown,
    /// It left this text in the file.
    Text(Arc<str>),
}

/// A session that has written nothing.
#[derive(Debug, Clone, Copy, Default)]
pub struct NothingWritten;

impl Written for NothingWritten {
    fn last_write(&self, _: &str) -> LastWrite {
        LastWrite::Never
    }
}

/// Each written path, with its [`whole_text`](crate::Effect::whole_text).
impl<S: BuildHasher> Written for HashMap<String, Option<Arc<str>>, S> {
    fn last_write(&self, path: &str) -> LastWrite {
        self.get(path)
            .map_or(LastWrite::Never, |text| text.clone().map_or(LastWrite::Unknown, LastWrite::Text))
    }
}
