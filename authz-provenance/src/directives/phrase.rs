//! One verb with its objects, such as "never edit files in `gen/`".
//!
//! The order of the words counts for little, which lets four languages share this. What keeps "the job does not commit
//! its offsets" from binding is that every word must have a part to play.

use super::{
    lexicon::{Marker, Thing, Verb, World},
    names,
    scan::Kind,
    tokens::Token,
};

/// How many words may follow the program in a command that is not set off as code.
const MAX_BARE_ARGUMENTS: usize = 4;

/// These say nothing that changes which calls a phrase is about, or they are looked up in [`Phrase::has`].
#[rustfmt::skip]
const ACCEPTED: &[Marker] = {
    use Marker::*;
    &[
        Fillers, Demands, Please, Modals, Permits, Negations, No, Forbidden, HandsOff, Asks, Only, First, Anyway, Skips,
        New, Directly, Described, Pronouns, AnyFile, File, Folder, Work, Success, Failure,
    ]
};

#[derive(Clone, Debug, Default)]
pub(super) struct Phrase<'t> {
    /// What its verb may mean.
    pub(super) verbs: &'static [Verb],
    pub(super) action: Option<&'static Thing>,
    pub(super) objects: Vec<Object>,
    /// Those of the words that were understood.
    markers: Vec<Marker>,
    /// The tokens from the first that was not.
    pub(super) rest: &'t [Token<'t>],
    /// Whether an object comes before the verb or the negation, as a subject would.
    pub(super) has_subject: bool,
    /// Whether the last word that was understood is its verb, which may then be half of a noun: "commit messages".
    pub(super) ends_with_verb: bool,
    pub(super) is_in_file: bool,
    /// The last word such as "in", while it waits for its object.
    preposition: Option<Marker>,
}

#[derive(Clone, Debug)]
pub(super) struct Object {
    pub(super) noun: Noun,
    /// The word such as "in", "to" or "outside" that comes before it.
    pub(super) preposition: Option<Marker>,
}

#[derive(Clone, Debug)]
pub(super) enum Noun {
    Thing(&'static Thing),
    /// It may be a path, a command, a branch, or anything else.
    Code(String),
    Path(String),
    Command(String),
}

impl Object {
    /// Whether it is the "changes" of "make changes to `a`".
    pub(super) fn is_edits(&self) -> bool {
        matches!(self.noun, Noun::Thing(thing) if thing.is("edits"))
    }
}

/// Where a phrase stands.
#[derive(Clone, Copy)]
pub(super) struct Position {
    /// After a word such as "before", where "you" needs no modal.
    pub(super) follows_link: bool,
    pub(super) is_in_file: bool,
}

impl<'t> Phrase<'t> {
    pub(super) fn parse(tokens: &'t [Token<'t>], position: Position) -> Phrase<'t> {
        let mut phrase = Phrase { rest: tokens, is_in_file: position.is_in_file, ..Phrase::default() };
        while let Some(length) = phrase.take(position) {
            phrase.rest = phrase.rest.get(length..).unwrap_or_default();
        }
        phrase
    }

    pub(super) fn has(&self, marker: Marker) -> bool {
        self.markers.contains(&marker)
    }

    pub(super) fn mark(&mut self, marker: Marker) {
        self.markers.push(marker);
    }

    pub(super) fn has_any(&self, markers: &[Marker]) -> bool {
        markers.iter().any(|&marker| self.has(marker))
    }

    /// Whether every word has a part in it. In a turn, a file or a command that is named outweighs a remark after it.
    pub(super) fn is_understood(&self) -> bool {
        self.rest.is_empty() && self.preposition.is_none() || !self.is_in_file && self.ends_in_remark()
    }

    /// Whether all that was not understood says why or when: "run `x` to check the types". "In the CI" says more.
    pub(super) fn ends_in_remark(&self) -> bool {
        let is_named = self.objects.iter().any(|object| !matches!(object.noun, Noun::Thing(_)));
        let is_remark = match self.preposition {
            Some(preposition) => preposition == Marker::To,
            None => self.rest.first().is_some_and(|next| next.is(Marker::Remarks)),
        };
        is_named && is_remark
    }

    pub(super) fn has_head(&self) -> bool {
        !self.verbs.is_empty() || self.action.is_some()
    }

    /// Whether it names something that a verb could act on.
    pub(super) fn has_object(&self) -> bool {
        !self.objects.is_empty() || self.has_any(&[Marker::AnyFile, Marker::File, Marker::Pronouns])
    }

    /// These objects with the verb of `other`, as "b" has in "edit a or b".
    pub(super) fn with_verb_of(&self, other: &Phrase<'t>) -> Phrase<'t> {
        let mut phrase = Phrase { verbs: other.verbs, action: other.action, ..self.clone() };
        let shared = [Marker::No, Marker::HandsOff, Marker::Directly, Marker::Skips];
        phrase.markers.extend(shared.into_iter().filter(|&marker| other.has(marker)));
        // In "never mention a or b", the verb is one that is not known.
        if other.has(Marker::Negations)
            && !other.has_head()
            && other.objects.is_empty()
            && self.rest.is_empty()
        {
            phrase.rest = other.rest;
        }
        // "Outside a and b."
        if let (false, Some(first), Some(last)) =
            (self.has_head(), phrase.objects.first_mut(), other.objects.last())
        {
            first.preposition = first.preposition.or(last.preposition);
        }
        phrase
    }

    /// Takes in what comes next, and returns how many tokens that was.
    fn take(&mut self, position: Position) -> Option<usize> {
        let (token, later) = self.rest.split_first()?;
        let length = if token.kind == Kind::Code {
            self.add(Noun::Code(token.text.trim().into()), 1)
        } else if let Some(words) = self.bare_command(token, later) {
            self.add(Noun::Command(words.join(" ")), words.len())
        } else if self.is_name(token, later, position) {
            self.add(Noun::Path(token.text.trim_start_matches('@').into()), 1)
        } else {
            return self.take_word(token, later, position).then_some(1);
        };
        Some(length)
    }

    fn add(&mut self, noun: Noun, length: usize) -> usize {
        self.objects.push(Object { noun, preposition: self.preposition.take() });
        self.ends_with_verb = false;
        length
    }

    /// The words of a command that is not set off as code: "don't run npm install".
    fn bare_command(&self, first: &Token<'t>, later: &[Token<'t>]) -> Option<Vec<&'t str>> {
        let world = World::get();
        let is_run = self.verbs.contains(&Verb::Run);
        if self.has_head() && !is_run && !self.verbs.contains(&Verb::Use) {
            return None;
        }
        let is_subcommand = |token: &Token<'_>| world.is_subcommand(token.text);
        // "git commit" is one entry, and "make" is a verb too, as in "make commits".
        let program = first.text.split(' ').next()?.to_lowercase();
        let is_target = |next: &Token<'_>| {
            is_subcommand(next)
                && !next.senses.and_then(|senses| senses.thing).is_some_and(|thing| thing.is_final)
        };
        let is_program = match first.senses {
            None => world.programs.has(&program) || program.starts_with("--") || names::is_script(first.text),
            Some(_) => {
                program == "git"
                    || world.programs.has(first.text) && (is_run || later.first().is_some_and(is_target))
            }
        };
        let follows_run = self.verbs == [Verb::Run] && self.ends_with_verb && !self.is_in_file;
        if !(is_program || follows_run && first.is_unknown() && first.text.is_ascii()) {
            return None;
        }
        // "Don't use python lists" is about code.
        let takes_any_word = !self.verbs.contains(&Verb::Use) && (is_run || !self.is_in_file);
        let is_argument = |token: &&Token<'_>| {
            token.kind == Kind::Word
                && (is_subcommand(token) || takes_any_word && token.is_unknown() && token.text.is_ascii())
        };
        let arguments = later.iter().take_while(is_argument).take(MAX_BARE_ARGUMENTS);
        Some([first].into_iter().chain(arguments).map(|token| token.text).collect())
    }

    /// Whether a word that is not set off as code names a file, a folder or a branch.
    fn is_name(&self, token: &Token<'_>, later: &[Token<'_>], position: Position) -> bool {
        let is_folder = later.first().is_some_and(|next| next.is(Marker::Folder))
            || self.markers.last() == Some(&Marker::Folder) && self.objects.is_empty();
        let is_noun = token.senses.is_none_or(|senses| senses.thing.is_some() && token.text.is_ascii());
        token.kind == Kind::Word && is_noun && is_folder && names::may_be_folder(token.text)
            || token.is_unknown() && names::is_bare_path(token.text, position.is_in_file)
            || token.is_unknown()
                && self.preposition == Some(Marker::To)
                && names::is_usual_branch(token.text)
    }

    /// Returns whether the word has a part to play.
    fn take_word(&mut self, token: &Token<'_>, later: &[Token<'_>], position: Position) -> bool {
        let Some(senses) = token.senses else { return false };
        let is_addressee = token.is(Marker::Addressees)
            && (position.follows_link || later.first().is_some_and(|next| next.is(Marker::Modals)));
        let is_accepted =
            token.is_any(ACCEPTED) || is_addressee || token.is(Marker::Authors) && position.is_in_file;
        let preposition =
            [Marker::Outside, Marker::Places, Marker::To].into_iter().find(|&marker| token.is(marker));
        // "Skip the tests" waives them, where "don't skip the hooks" has a verb.
        let waives = token.is(Marker::Skips) && !self.has(Marker::Negations);
        let is_verb = senses.action.is_some() || !senses.verbs.is_empty();
        let is_head = is_verb && !self.has_head() && !waives;
        // In "commit your changes", they are no object of their own.
        let thing = senses.thing.filter(|_| !(token.is(Marker::Work) && self.action.is_some()));
        let follows_object = !self.objects.is_empty();

        if is_head {
            (self.verbs, self.action) =
                (if senses.action.is_some() { &[] } else { senses.verbs.as_slice() }, senses.action);
            self.has_subject |= follows_object;
        } else if let Some(thing) = thing {
            self.add(Noun::Thing(thing), 1);
        } else if preposition.is_some() {
            self.preposition = preposition;
        } else if !is_accepted {
            return false;
        }
        self.has_subject |= follows_object && token.is_any(&[Marker::Negations, Marker::No]);
        self.ends_with_verb = is_head;
        // As a verb, "run" says nothing of success, and "change" is no piece of work.
        let is_meant = |marker: &&Marker| !is_head || !ACCEPTED.contains(marker) || follows_object;
        self.markers.extend(senses.markers.iter().filter(is_meant));
        true
    }
}
