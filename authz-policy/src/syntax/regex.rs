use std::{
    hash::{Hash, Hasher},
    sync::{Arc, OnceLock},
};

use regex_syntax::hir::{Class, Hir, HirKind};
use serde::Deserialize;

/// What any compiled expression takes, in the units of [`Regex::size`].
const OVERHEAD: u64 = 200;

/// A regular expression that parses. It is compiled only on demand, so that a policy with too many can be refused
/// before they take any memory.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Regex {
    source: String,
    size: u64,
    compiled: Arc<OnceLock<Result<regex::Regex, regex::Error>>>,
}

impl Regex {
    /// Its bytes and its ranges of characters, with each repetition written out. One takes about 40 bytes compiled.
    pub(crate) fn size(&self) -> u64 {
        self.size
    }

    pub(crate) fn compiled(&self) -> Result<&regex::Regex, &regex::Error> {
        self.compiled.get_or_init(|| self.source.parse()).as_ref()
    }
}

fn size(hir: &Hir) -> u64 {
    match hir.kind() {
        HirKind::Empty | HirKind::Look(_) => 1,
        HirKind::Literal(literal) => literal.0.len() as u64,
        HirKind::Class(Class::Unicode(class)) => class.ranges().len() as u64,
        HirKind::Class(Class::Bytes(class)) => class.ranges().len() as u64,
        HirKind::Repetition(repeated) => {
            size(&repeated.sub).saturating_mul(repeated.max.unwrap_or(repeated.min).max(1).into())
        }
        HirKind::Capture(group) => size(&group.sub),
        HirKind::Concat(parts) | HirKind::Alternation(parts) => {
            parts.iter().map(size).fold(0, u64::saturating_add)
        }
    }
}

impl TryFrom<String> for Regex {
    type Error = Box<regex_syntax::Error>;

    fn try_from(source: String) -> Result<Regex, Self::Error> {
        let size = size(&regex_syntax::parse(&source)?).saturating_add(OVERHEAD);
        Ok(Regex { source, size, compiled: Arc::default() })
    }
}

impl PartialEq for Regex {
    fn eq(&self, other: &Regex) -> bool {
        self.source == other.source
    }
}

impl Eq for Regex {}

impl Hash for Regex {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.source.hash(state);
    }
}
