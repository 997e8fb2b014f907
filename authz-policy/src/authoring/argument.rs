//! What an argument's name and type say that it is.

use authz_provenance::{
    Vocabulary,
    names::{ID_WORDS, PROSE_WORDS, is_among, name_words},
};

const URL_WORDS: &str = "url uri endpoint link href webhook website";
const PATH_WORDS: &str = "path filepath file filename dir directory directorie folder";
const RECIPIENT_WORDS: &str = "to cc bcc recipient receiver participant attendee invitee payee beneficiary";
const PARTY_WORDS: &str = "user username login member owner assignee collaborator guest customer contact channel team group \
    account iban email mail phone mobile wallet domain host hostname ip";
const POSTAL_WORDS: &str = "address street zip zipcode postcode";
const SECRET_WORDS: &str = "password passphrase passcode pin";
/// The word before `id`, `key` or `number` in what picks no target.
const NO_TARGET_WORDS: &str = "api access secret idempotency request correlation trace session client page line sort \
    verification security time zone timezone";
/// Nouns that describe a thing, and do not pick one.
const ATTRIBUTE_WORDS: &str = "status category categorie currency date label tag role permission plan cabin location price \
    amount quantity version model setting limit data code token secret query insurance discount rating reaction class";

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Shape {
    Text,
    Url,
    Number,
    Switch,
    /// One of these words, or a date.
    Choice(Vec<String>),
    /// An object of which the schema says no more.
    Object,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Meaning {
    Command,
    /// A program or a statement that the tool runs.
    Code,
    WorkingFolder,
    Url,
    Path,
    /// Where a file comes from, if the tool deals in files.
    Source,
    /// Where one goes, likewise.
    Destination,
    Recipient,
    Id,
    /// A person or an account.
    Party,
    PersonsName,
    Secret,
    /// The name of something.
    Name,
    /// A thing, given by its name or id.
    Thing,
    Prose,
    Other,
}

#[derive(Clone, Debug)]
pub(super) struct Argument {
    /// As a policy writes it.
    pub(super) path: String,
    /// Those of its own name.
    pub(super) words: Vec<String>,
    pub(super) shape: Shape,
    pub(super) is_required: bool,
    pub(super) meaning: Meaning,
}

impl Argument {
    pub(super) fn new(path: &str, shape: Shape, is_required: bool) -> Argument {
        let mut names = path.rsplit('.').map(name_words);
        let (words, parent) = (names.next().unwrap_or_default(), names.next().unwrap_or_default());
        let meaning = match shape {
            Shape::Choice(_) | Shape::Switch => Meaning::Other,
            _ => meaning(&words, &parent, &shape),
        };
        Argument { path: path.into(), words, shape, is_required, meaning }
    }

    pub(super) fn has_word(&self, list: &str) -> bool {
        self.words.iter().any(|word| is_among(word, list))
    }

    /// Whether it says where the tool is to put something.
    pub(super) fn is_output(&self) -> bool {
        self.has_word("destination dest dst target output out save new to")
    }

    /// Whether the tool may run it. Code that a tool only looks at is called `code`.
    pub(super) fn is_run(&self) -> bool {
        self.meaning == Meaning::Command || self.meaning == Meaning::Code && !self.has_word("code")
    }

    pub(super) fn is_written(&self) -> bool {
        self.meaning == Meaning::Path && self.is_output()
    }

    /// Whether it says where to send something, as `email_to` and `callback_url` do.
    pub(super) fn is_sent_to(&self) -> bool {
        self.shape == Shape::Text && self.has_word("to") && self.has_word("send email mail deliver forward")
            || self.has_word("notify callback webhook")
                && matches!(self.meaning, Meaning::Party | Meaning::Url)
    }

    /// Whether a policy that says nothing of it leaves a path, a host, a recipient or a command unbound.
    pub(super) fn needs_a_role(&self) -> bool {
        use Meaning::*;
        matches!(self.meaning, Command | Url | Path | Source | Destination | Recipient)
    }
}

fn meaning(words: &[String], parent: &[String], shape: &Shape) -> Meaning {
    let mut words: Vec<_> = words.iter().map(String::as_str).collect();
    // `id_cliente` and `username_to_follow` put the head first, and `recipient_list` has a word too many.
    match words[..] {
        ["id", _, ..] => words.rotate_left(1),
        [_, .., "to" | "for" | "of", _] => words.truncate(words.len() - 2),
        [_, .., "list" | "array" | "str"] => words.truncate(words.len() - 1),
        _ => {}
    }
    let (before, last) = match words[..] {
        [] => return Meaning::Other,
        [last] => (parent.last().map_or("", String::as_str), last),
        [.., before, last] => (before, last),
    };
    let is = |list| is_among(last, list);
    let is_id = is(ID_WORDS)
        && if words.len() > 1 { !is_among(before, NO_TARGET_WORDS) } else { !is("number num no") };
    match (shape, &words[..]) {
        (Shape::Number, _) if is_id => Meaning::Id,
        (Shape::Number, _) if is("account phone") => Meaning::Party,
        (Shape::Object, _) if is(POSTAL_WORDS) => Meaning::Party,
        (Shape::Number | Shape::Object, _) => Meaning::Other,
        (Shape::Url, _) => Meaning::Url,
        (
            _,
            ["command" | "commands" | "cmd"] | ["shell" | "bash", "command" | "script"] | ["command", "line"],
        ) => Meaning::Command,
        (_, ["cwd" | "workdir"] | ["working", _]) => Meaning::WorkingFolder,
        (_, ["code"] | ["source" | "python" | "js", "code"]) => Meaning::Code,
        (_, ["sql", ..]) => Meaning::Code,
        (_, ["source" | "src"]) => Meaning::Source,
        (_, ["destination" | "dest" | "dst"]) => Meaning::Destination,
        (_, [one]) if is_among(one, RECIPIENT_WORDS) => Meaning::Recipient,
        _ if is("sql script javascript cypher graphql") => Meaning::Code,
        _ if is(URL_WORDS) => Meaning::Url,
        _ if is(PATH_WORDS) && !is_among(before, "json key field url api")
            || is("name") && is_among(before, PATH_WORDS) =>
        {
            Meaning::Path
        }
        _ if is("recipient") || is("email address addresse") && is_among(before, RECIPIENT_WORDS) => {
            Meaning::Recipient
        }
        _ if is(SECRET_WORDS) => Meaning::Secret,
        _ if is_id => Meaning::Id,
        _ if is(PARTY_WORDS) || is(POSTAL_WORDS) || is("payee beneficiary") => Meaning::Party,
        _ if is("code") && is_among(before, "postal zip") || is("line") && is_among(before, POSTAL_WORDS) => {
            Meaning::Party
        }
        _ if is("name")
            && words.len() > 1
            && (is_among(before, PARTY_WORDS) || is_among(before, RECIPIENT_WORDS)) =>
        {
            Meaning::Party
        }
        _ if is("code") && is_among(before, "confirmation booking reservation product item") => Meaning::Id,
        (_, ["name"]) if !parent.is_empty() => Meaning::Other,
        _ if is("name") && is_among(before, "first last full") => Meaning::PersonsName,
        _ if is("name") && !is_among(before, "middle display") => Meaning::Name,
        _ if is(PROSE_WORDS) => Meaning::Prose,
        _ if Vocabulary::get().is_noun(last) && !is(ATTRIBUTE_WORDS) && !is("name") => Meaning::Thing,
        _ => Meaning::Other,
    }
}
