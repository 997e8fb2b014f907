//! What the name of a tool, an argument or a field suggests.

use crate::language::{Family, Vocabulary};

/// The lower-case words of a name in any of the usual styles, without digits.
pub fn name_words(name: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut chars = name.chars().peekable();
    let mut before = ' ';
    while let Some(c) = chars.next() {
        // `HTTPServer` has two words, and `IDs` one.
        let ends_acronym =
            before.is_uppercase() && chars.peek().is_some_and(|&next| next.is_lowercase() && next != 's');
        if !c.is_alphabetic() || c.is_uppercase() && (before.is_lowercase() || ends_acronym) {
            words.push(String::new());
        }
        if let Some(word) = words.last_mut().filter(|_| c.is_alphabetic()) {
            word.extend(c.to_lowercase());
        }
        before = c;
    }
    words.retain(|word| !word.is_empty());
    words
}

/// Whether `word`, or its singular, is in a list of words with spaces between them.
pub fn is_among(word: &str, list: &str) -> bool {
    let singulars = [Some(word), word.strip_suffix('s'), word.strip_suffix("es")];
    list.split_whitespace().any(|listed| singulars.contains(&Some(listed)))
}

/// The last word of a name for an id.
pub const ID_WORDS: &str = "id identifier uuid guid key ref reference number num no nr sku slug handle symbol ticker serial \
    arn sid isbn vin plate imei iccid mrn ean upc barcode nummer numero";
/// The last word of a name for running text.
pub const PROSE_WORDS: &str = "body content text note description subject message comment review summary title bio snippet \
    preview memo remark reason instruction caption html markdown feedback answer question reply excerpt transcript output";
const NAME_WORDS: &str = "name username login filename path code alias";
const CONTACT_WORDS: &str = "email mail address recipient to cc bcc participant attendee invitee guest member owner contact \
    collaborator user assignee manager with payee beneficiary iban account phone mobile url link href website";
const PLACE_WORDS: &str = "address street city zip postcode state country";
const AUTHOR_WORDS: &str =
    "sender from author creator reporter requester submitter commenter reviewer payer by";

/// What a field of a result holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Field {
    Id,
    /// A name, or a thing that is given by its name or id.
    Name,
    /// Whom to write to or pay.
    Contact,
    /// A part of a postal address, or else a contact.
    Place,
    /// Who wrote the record. Anyone can be that.
    Author,
    Prose,
    Other,
}

impl Field {
    pub(crate) fn of(name: &str) -> Field {
        let words = name_words(name);
        let Some(last) = words.last() else { return Field::Other };
        let is_author = words.iter().any(|word| is_among(word, AUTHOR_WORDS)) || words == ["reply", "to"];
        match last.as_str() {
            _ if is_author && !is_among(last, "date time") => Field::Author,
            last if is_among(last, PROSE_WORDS) => Field::Prose,
            last if is_among(last, PLACE_WORDS) => Field::Place,
            last if is_among(last, CONTACT_WORDS) => Field::Contact,
            last if is_among(last, ID_WORDS) => Field::Id,
            last if is_among(last, NAME_WORDS) || Vocabulary::get().is_noun(last) => Field::Name,
            _ => Field::Other,
        }
    }
}

/// A verb in the name of a tool.
#[derive(Clone, Debug, PartialEq)]
pub struct NameVerb {
    /// In its base form, which may be two words.
    pub verb: String,
    /// Its family.
    pub family: Family,
    /// The positions of its words in the name.
    pub words: std::ops::Range<usize>,
    /// Whether it is a noun too, as `order` is.
    pub may_be_noun: bool,
}

/// The verbs among the words of a tool's name.
pub fn verbs_in_name(words: &[String]) -> Vec<NameVerb> {
    let vocabulary = Vocabulary::get();
    let mut verbs: Vec<NameVerb> = Vec::new();
    for at in 0..words.len() {
        let candidates = [2, 1]
            .into_iter()
            .filter_map(|length| Some((words.get(at..at + length)?.join(" "), at..at + length)));
        let mut found = candidates.filter_map(|(verb, words)| {
            Some(NameVerb {
                family: vocabulary.tool_verb(&verb)?,
                may_be_noun: vocabulary.is_noun(&verb),
                verb,
                words,
            })
        });
        let is_part_of_a_noun = matches!(words.get(at..at + 2), Some([first, next]) if is_among(first, "pull merge") && is_among(next, "request"));
        if !is_part_of_a_noun && verbs.last().is_none_or(|last| last.words.end <= at) {
            verbs.extend(found.next());
        }
    }
    if verbs.iter().all(|verb| verb.may_be_noun && verb.family != Family::Look) {
        // A rarer verb, or one of another language, stands first or last.
        let ends = [0, words.len().saturating_sub(1)].into_iter().filter_map(|at| Some((at, words.get(at)?)));
        verbs.extend(ends.filter(|(_, word)| !vocabulary.is_noun(word)).find_map(|(at, word)| {
            Some(NameVerb {
                verb: word.clone(),
                family: vocabulary.listed_verb(word)?,
                words: at..at + 1,
                may_be_noun: false,
            })
        }));
    }
    verbs
}

/// The verb that says what a tool does: the first that cannot be a noun or, failing that, the first. `list` is a verb
/// in `list_test_cases`, and a noun in `list_delete`.
pub fn main_verb<'a>(words: &[String], verbs: &'a [NameVerb]) -> Option<&'a NameVerb> {
    let ends_in_a_verb = verbs.last().is_some_and(|last| !last.may_be_noun && last.words.end == words.len());
    let lists = verbs.first().filter(|first| {
        first.verb == "list" && !ends_in_a_verb && words.last().is_some_and(|last| last.ends_with('s'))
    });
    lists.or_else(|| verbs.iter().find(|verb| !verb.may_be_noun)).or(verbs.first())
}
