use ifc_lattice::Mark;
use serde::Deserialize;

/// A mark, or the word for the absence of one.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub(crate) enum Level {
    Trusted,
    Public,
    Marked(Mark),
}

impl Level {
    pub(crate) fn mark(&self) -> Option<Mark> {
        if let Level::Marked(mark) = self { Some(mark.clone()) } else { None }
    }
}

impl TryFrom<String> for Level {
    type Error = ifc_lattice::MarkError;

    fn try_from(word: String) -> Result<Level, Self::Error> {
        match word.as_str() {
            "trusted" => Ok(Level::Trusted),
            "public" => Ok(Level::Public),
            _ => word.parse().map(Level::Marked),
        }
    }
}
