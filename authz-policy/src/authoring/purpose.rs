//! What a tool is for. Its name and its arguments decide. Its server writes the description and the hints, so those
//! can show that a tool has an effect, but never that it has none.

use authz_provenance::{
    Family, Harm, Vocabulary,
    names::{NameVerb, is_among, main_verb, name_words, verbs_in_name},
};

use super::{
    argument::{Argument, Meaning, Shape},
    definition::ToolDefinition,
    schema::Arguments,
};

/// The last word of a name for something that is only read, as in `order_status`.
const READ_NOUNS: &str = "status history info information detail stat statistic summary balance total count tree log diff \
    overview metadata schema weather availability price usage metric health version help doc menu catalog inbox screenshot";
/// With these a plural is still only a list, as in `recent_orders`.
const READ_ADJECTIVES: &str =
    "my all recent latest upcoming pending active available saved nearby unread top popular";
const ARITHMETIC_WORDS: &str = "add mean median max min absolute abs power root logarithm percentage deviation variance \
    factorial conversion to";
/// Verbs that only work on what they are given, so that their results list nothing.
const COMPUTING_VERBS: &str = "calculate calc compute convert think reflect brainstorm parse decode encode translate extract \
    summarize explain analyze analyse transcribe sort slugify capitalize transpose detokenize";
/// Arguments whose fixed choices say what a call does.
const CHOOSING_WORDS: &str = "action operation op method command mode side type status state decision";
/// A query of such a thing can change it too.
const DATABASE_WORDS: &str = "sql mysql postgres postgresql sqlite mssql db database graphql cypher";
const MAX_NOUNS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Sort {
    /// It fetches something, and changes nothing.
    LooksUp,
    /// It works something out.
    Computes,
    /// It is a step of other work.
    Prepares,
    Acts,
}

#[derive(Debug)]
pub(super) struct Purpose {
    pub(super) sort: Sort,
    /// Those of its name.
    pub(super) words: Vec<String>,
    /// The words that ask for it. The first says most.
    pub(super) verbs: Vec<String>,
    pub(super) nouns: Vec<String>,
    /// Why a person should look at it.
    pub(super) doubt: Option<&'static str>,
}

/// What the whole list shows about one tool.
#[derive(Debug)]
pub(super) struct Neighbours {
    /// The word with which most names start, such as the service's name.
    pub(super) prefix: Option<String>,
    /// Some libraries send `readOnlyHint: false` for every tool, which then says nothing.
    pub(super) have_real_hints: bool,
}

impl Purpose {
    pub(super) fn of(tool: &ToolDefinition<'_>, arguments: &Arguments, neighbours: &Neighbours) -> Purpose {
        let words = name_words(tool.name);
        let in_name = verbs_in_name(&words);
        let main = main_verb(&words, &in_name);
        // `print_label` prints, and labels nothing.
        let action = words
            .first()
            .filter(|first| {
                Vocabulary::get().is_action(first)
                    && main.is_none_or(|verb| verb.may_be_noun && verb.words.start > 0)
            })
            .cloned();
        let main = main.filter(|_| action.is_none());
        let mut verbs: Vec<_> =
            main.into_iter().chain(joined_verbs(&words, &in_name)).map(|verb| verb.verb.clone()).collect();
        verbs.extend(arguments.leaves.iter().flat_map(chosen_verbs));
        let mut purpose = Purpose { sort: Sort::Acts, words, verbs, nouns: Vec::new(), doubt: None };

        if let Some(action) = action {
            purpose.verbs.insert(0, action);
        } else if let Some(sort) = purpose.without_effect(main, &arguments.leaves) {
            purpose.doubt = sign_of_an_effect(tool, arguments, neighbours);
            purpose.sort = if purpose.doubt.is_some() { Sort::Acts } else { sort };
        } else if purpose.only_prepares(main, &arguments.leaves) {
            purpose.sort = Sort::Prepares;
        } else if main.is_none() {
            purpose.doubt = Some("its name does not say what it does, so it counts as effectful");
            let action = purpose.words.iter().find(|word| Vocabulary::get().is_action(word)).cloned();
            let described = described_verb(tool.description);
            let first = purpose.words.first().filter(|_| action.is_none() && described.is_none()).cloned();
            purpose.verbs.extend([action, described, first].into_iter().flatten());
        }
        if purpose.sort == Sort::Acts {
            purpose.nouns = purpose.own_nouns(main, &arguments.leaves, neighbours);
            purpose.verbs.extend(purpose.verb_of_noun());
            // An order on an exchange goes either way.
            let trades = purpose.has_word("order")
                && purpose.is(&[Family::Buy])
                && arguments.leaves.iter().any(|argument| argument.has_word("symbol ticker side"));
            purpose.verbs.extend(trades.then(|| "sell".into()));
            let moves_a_sum = purpose.is(&[Family::Transfer, Family::Move]) || purpose.verbs == ["send"];
            let takes_a_sum =
                arguments.leaves.iter().any(|argument| argument.is_required && argument.has_word("amount"));
            purpose.verbs.extend(
                (moves_a_sum && takes_a_sum && !purpose.is(&[Family::Pay, Family::Refund]))
                    .then(|| "pay".into()),
            );
            let also = purpose.families().next().and_then(everyday_verb);
            purpose.verbs.extend(also.map(String::from));
            // "Find or create" is not asked for by "find".
            if purpose.families().any(|family| family != Family::Look) {
                purpose.verbs.retain(|verb| Vocabulary::get().tool_verb(verb) != Some(Family::Look));
            }
        }
        purpose.verbs = distinct(purpose.verbs);
        purpose
    }

    pub(super) fn families(&self) -> impl Iterator<Item = Family> {
        self.verbs.iter().flat_map(|verb| Vocabulary::get().families(verb))
    }

    pub(super) fn is(&self, wanted: &[Family]) -> bool {
        self.families().any(|family| wanted.contains(&family))
    }

    pub(super) fn harm(&self) -> Harm {
        self.families().map(Family::harm).max().unwrap_or_default()
    }

    pub(super) fn has_word(&self, list: &str) -> bool {
        self.words.iter().any(|word| is_among(word, list))
    }

    pub(super) fn only_reads(&self) -> bool {
        matches!(self.sort, Sort::LooksUp | Sort::Computes)
    }

    /// Its sort, if its name says that it has no effect.
    fn without_effect(&self, main: Option<&NameVerb>, arguments: &[Argument]) -> Option<Sort> {
        let has_other_verbs = self.verbs.len() > usize::from(main.is_some());
        let is_named_by_nouns =
            main.is_none_or(|verb| verb.may_be_noun && (verb.words.start > 0 || self.words.len() == 2));
        let is_plural = |word: &String| {
            word.strip_suffix('s').is_some_and(|one| Vocabulary::get().is_noun(one) || one == "place")
        };
        let names_what_is_read = self.words.last().is_some_and(|last| is_among(last, READ_NOUNS))
            || main.is_none()
                && self.words.iter().any(is_plural)
                && self.words.iter().all(|word| is_plural(word) || is_among(word, READ_ADJECTIVES));
        let writes = arguments.iter().any(|argument| {
            matches!(argument.meaning, Meaning::Prose | Meaning::Recipient | Meaning::Secret)
                || argument.shape == Shape::Object
                || argument.has_word("new amount value action")
                || argument.is_required && argument.has_word("status state price")
        });
        let is_numeric = |argument: &Argument| argument.shape == Shape::Number || argument.has_word("unit");
        let is_arithmetic = self.has_word(ARITHMETIC_WORDS)
            && (main.is_none() || self.words == ["add"])
            && !arguments.is_empty()
            && arguments.iter().all(|argument| is_numeric(argument) && argument.meaning == Meaning::Other);
        match main {
            _ if has_other_verbs && self.families().any(|family| family != Family::Look) => None,
            // To convert a lead or an account changes it.
            Some(verb)
                if verb.verb == "convert"
                    && arguments.iter().any(|a| matches!(a.meaning, Meaning::Id | Meaning::Party)) =>
            {
                None
            }
            Some(verb) if is_among(&verb.verb, COMPUTING_VERBS) => Some(Sort::Computes),
            Some(verb) if verb.family == Family::Look => Some(Sort::LooksUp),
            _ if is_arithmetic => Some(Sort::Computes),
            _ => (is_named_by_nouns && names_what_is_read && !writes).then_some(Sort::LooksUp),
        }
    }

    fn only_prepares(&self, main: Option<&NameVerb>, arguments: &[Argument]) -> bool {
        use Family::*;
        let picks_nothing =
            arguments.iter().all(|argument| matches!(argument.meaning, Meaning::Other | Meaning::Thing));
        match main.map(|verb| verb.family) {
            // To lock is the safe way round. An argument that chooses `unlock` still needs asking.
            Some(Lock) => picks_nothing && self.has_word("lock"),
            _ if self.families().count() > 1 => false,
            Some(Prepare | Download | Escalate) => true,
            Some(Transfer | Call | Submit) if self.has_word("human operator") => true,
            Some(Add | Delete | Change | Create) if self.has_word("cart basket") => true,
            Some(Create) => {
                self.words.last().is_some_and(|last| is_among(last, "dir directory folder url link page"))
                    && self.has_word("dir directory folder open")
            }
            Some(Run) => {
                self.has_word("press")
                    && !arguments.is_empty()
                    && arguments
                        .iter()
                        .all(|argument| argument.shape == Shape::Number && argument.meaning == Meaning::Other)
            }
            Some(Add | Write) => {
                self.has_word("fill type input enter") && self.has_word("form webpage page browser")
            }
            _ => false,
        }
    }

    /// The words for what it acts on. What a tool can change is in its arguments too.
    fn own_nouns(
        &self,
        main: Option<&NameVerb>,
        arguments: &[Argument],
        neighbours: &Neighbours,
    ) -> Vec<String> {
        let vocabulary = Vocabulary::get();
        let is_own = |&(at, word): &(usize, &String)| {
            let is_verb = main
                .is_some_and(|verb| verb.words.contains(&at) && (self.words.len() > 1 || !verb.may_be_noun));
            !is_verb
                && neighbours.prefix.as_ref() != Some(word)
                && !vocabulary.is_common(word)
                && !is_among(word, "id info information detail new")
        };
        let mut nouns: Vec<_> =
            self.words.iter().enumerate().filter(is_own).map(|(_, word)| word.clone()).collect();
        let tells = |argument: &&Argument| match argument.meaning {
            Meaning::Id | Meaning::Name | Meaning::Path => nouns.is_empty(),
            _ => self.is(&[Family::Change]) && !argument.path.contains('.'),
        };
        let in_arguments = arguments.iter().filter(tells).flat_map(|argument| &argument.words);
        nouns.extend(
            in_arguments
                .filter(|word| vocabulary.is_noun(word) && *word != "name")
                .cloned()
                .collect::<Vec<_>>(),
        );
        distinct(nouns).into_iter().take(MAX_NOUNS).collect()
    }

    /// `place_order` buys, and `send_money` pays.
    fn verb_of_noun(&self) -> Option<String> {
        use Family::*;
        let named = self.words.iter().rev().find(|word| self.nouns.contains(word))?;
        let verb = Vocabulary::get().verb_of_noun(named)?;
        let family = Vocabulary::get().tool_verb(verb)?;
        let has_verb = |list| self.verbs.iter().any(|verb| is_among(verb, list));
        // To close a ticket is not to submit one, and to send a report is not to report.
        let says_little = self.verbs.is_empty()
            || self.verbs == ["set"] && self.has_word("reminder alarm")
            || self.is(&[Create, Add, Submit, Schedule, Start, Run, Write]) && family != Send
            || self.is(&[Publish]) && family == Send
            || self.is(&[Send]) && matches!(family, Pay | Refund | Grant | Publish | Comment)
            || self.is(&[Transfer, Move]) && family == Pay
            || has_verb("complete finalize finish confirm") && family.harm() == Harm::Grave;
        says_little.then(|| verb.into())
    }
}

/// People mostly say "send it to Ann" for sharing, and "remove" for revoking.
fn everyday_verb(family: Family) -> Option<&'static str> {
    match family {
        Family::Share => Some("send"),
        Family::Grant => Some("share"),
        Family::Revoke => Some("remove"),
        _ => None,
    }
}

/// The further verbs of `get_or_create_user` and `search_replace`.
fn joined_verbs<'a>(words: &'a [String], verbs: &'a [NameVerb]) -> impl Iterator<Item = &'a NameVerb> {
    verbs.iter().filter(|verb| {
        let before = verb.words.start.checked_sub(1).and_then(|at| words.get(at));
        before.is_some_and(|before| {
            is_among(before, "and or then")
                || is_among(before, "search find") && is_among(&verb.verb, "replace delete remove")
        })
    })
}

/// The verbs among an argument's fixed choices, or in the name of a switch.
fn chosen_verbs(argument: &Argument) -> Vec<String> {
    let vocabulary = Vocabulary::get();
    let first_verb = |name: &String| {
        Some(verbs_in_name(&name_words(name)).into_iter().next()?).filter(|verb| verb.words.start == 0)
    };
    let verbs: Vec<_> = match &argument.shape {
        Shape::Choice(choices) if argument.has_word(CHOOSING_WORDS) => {
            choices.iter().filter_map(first_verb).collect()
        }
        Shape::Switch => argument
            .words
            .first()
            .and_then(first_verb)
            .into_iter()
            .filter(|verb| verb.family.harm() == Harm::Grave)
            .collect(),
        _ => Vec::new(),
    };
    // A `type` or a `status` may as well filter what a lookup returns.
    let is_filter = argument.has_word("side type status state mode") && !argument.is_required;
    let is_verb = |verb: &NameVerb| {
        argument.has_word("action operation op") || !vocabulary.is_noun(&verb.verb) && verb.verb != "open"
    };
    let is_effect = |verb: &NameVerb| verb.family != Family::Look && is_verb(verb);
    verbs.into_iter().filter(|verb| !is_filter && is_effect(verb)).map(|verb| verb.verb).collect()
}

/// What speaks against a name that only looks.
fn sign_of_an_effect(
    tool: &ToolDefinition<'_>,
    arguments: &Arguments,
    neighbours: &Neighbours,
) -> Option<&'static str> {
    let has = |test: fn(&Argument) -> bool| arguments.leaves.iter().any(test);
    let described = described_verb(tool.description).and_then(|verb| Vocabulary::get().tool_verb(&verb));
    let words = name_words(tool.name);
    let is_of_a_database = words.iter().any(|word| is_among(word, DATABASE_WORDS)) || words == ["query"];
    let takes_a_query = words.iter().any(|word| word == "query")
        && has(|argument| argument.shape == Shape::Text && argument.has_word("query statement"));
    let signs = [
        (arguments.is_partial, "its schema could not be read in full, so it counts as effectful"),
        (
            has(Argument::is_run) || is_of_a_database && takes_a_query,
            "it takes a statement to run, so it counts as effectful",
        ),
        (has(Argument::is_written), "it takes a place to write to, so it counts as effectful"),
        (has(Argument::is_sent_to), "it takes somebody to send to, so it counts as effectful"),
        (
            neighbours.have_real_hints && tool.read_only_hint == Some(false),
            "its server says that it is not read-only",
        ),
        (
            described.is_some_and(|family| family.harm() == Harm::Grave),
            "its description says that it has an effect",
        ),
    ];
    signs.into_iter().find_map(|(is_there, sign)| is_there.then_some(sign))
}

/// The verb with which a description starts.
fn described_verb(description: &str) -> Option<String> {
    let first = description.split(|c: char| !c.is_alphabetic()).find(|word| !word.is_empty())?.to_lowercase();
    let forms = [Some(first.as_str()), first.strip_suffix('s'), first.strip_suffix("es")];
    let verb = forms.into_iter().flatten().find(|form| Vocabulary::get().tool_verb(form).is_some())?;
    // "Messages of a thread" starts with a noun.
    let is_noun = verb != first && Vocabulary::get().is_noun(verb);
    Some(if verb == "return" || is_noun { "get" } else { verb }.into())
}

fn distinct(words: Vec<String>) -> Vec<String> {
    let mut seen = std::collections::HashSet::new();
    words.into_iter().filter(|word| seen.insert(word.clone())).collect()
}
