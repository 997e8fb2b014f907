//! What the library knows of English, German, Spanish and Chinese. The words are in `languages/`, one file for each.

mod clause;
mod family;
mod index;
mod lexicon;
mod numbers;
mod tokens;
mod utterance;

pub(crate) use self::{
    clause::{Clause, Stance, Word},
    lexicon::{Marker, Thing},
    tokens::{is_han, is_wide_punctuation},
    utterance::Utterance,
};
pub use self::{
    family::{Family, Harm},
    lexicon::Vocabulary,
};
