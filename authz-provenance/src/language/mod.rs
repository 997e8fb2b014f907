//! What the library knows of English, German, Spanish and Chinese. The words are in `languages/`, one file for each.

mod clause;
mod entries;
mod family;
mod index;
mod inflection;
mod lexicon;
mod marker;
mod numbers;
mod questions;
mod sums;
mod tokens;
mod usage;
mod utterance;

pub(crate) use self::{
    clause::{Clause, Stance, Word},
    inflection::without_accents,
    lexicon::Thing,
    marker::Marker,
    tokens::{is_han, is_wide_punctuation},
    utterance::{Speaker, Utterance},
};
pub use self::{
    family::{Family, Harm},
    lexicon::Vocabulary,
};
