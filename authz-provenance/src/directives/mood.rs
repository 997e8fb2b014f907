//! Whether a clause tells the agent what to do, or only describes, reports, asks or supposes.

use super::{
    clause::{Clause, Link, Separator},
    lexicon::{Marker, World},
    phrase::{Noun, Object, Phrase},
    scan::Kind,
    tokens::Token,
};

/// A label such as "API keys:" only names a topic. More words than this say when a rule holds.
const MAX_LABEL_TOKENS: usize = 4;

/// Where a sentence stands.
#[derive(Clone, Copy, Debug)]
pub(super) struct Context {
    /// A file's rules hold for all work, so one that is meant for some of it must not be enforced.
    pub(super) is_in_file: bool,
    pub(super) is_question: bool,
    pub(super) verb_leads: bool,
    /// Whether it is an item of a list that says what to do with each.
    pub(super) is_listed: bool,
}

/// Whether the clauses before the one at `at` leave it free to be a directive.
pub(super) fn may_direct(clauses: &[Clause<'_>], at: usize, context: Context) -> bool {
    let Some((earlier, [clause, ..])) = clauses.split_at_checked(at) else { return false };
    let is_introduced =
        |pair: &[Clause<'_>]| matches!(pair, [label, next] if introduces_other_text(label, next, context));
    let is_scope = |clause: &Clause<'_>| {
        let is_understood = clause.phrases().all(Phrase::is_understood)
            && clause.phrases().all(|phrase| phrase.objects.is_empty());
        context.is_in_file && clause.link.is_none() && clause.starts_with(Marker::Scopes) && !is_understood
    };
    let own_links = links_of(clauses, at);
    let is_supposed = |other: &Clause<'_>| {
        other.link == Some(Link::If)
            && other.separator >= Separator::Break
            && !own_links.iter().any(|own| std::ptr::eq(*own, other))
    };
    let is_reason = clause.separator == Separator::Reason;
    !is_reason
        && !continues_statement(earlier, clause)
        && !clauses.get(..=at).unwrap_or_default().windows(2).any(is_introduced)
        && !earlier.iter().any(|other| is_scope(other) || is_supposed(other))
}

/// "The workers poll and never commit."
fn continues_statement(earlier: &[Clause<'_>], clause: &Clause<'_>) -> bool {
    let start = earlier.iter().rposition(|other| other.separator >= Separator::So).unwrap_or_default();
    let is_joined =
        matches!(clause.separator, Separator::And | Separator::Or | Separator::But | Separator::Then);
    let opening = if is_joined { earlier.get(start).unwrap_or(clause) } else { clause };
    // "The tests must pass" starts like one too.
    let is_demand = |phrase: &Phrase<'_>| {
        phrase.is_understood()
            && (!phrase.has_subject || phrase.has_any(&[Marker::Modals, Marker::Forbidden, Marker::Asks]))
    };
    opening.link.is_none()
        && opening.starts_with(Marker::Subjects)
        && !opening.phrases().next().is_some_and(is_demand)
        && !opening.mentions(Marker::Agreeing)
        && !clause.has(Marker::Please)
}

/// "The header says: do not edit", or in a file "Tests in a worktree: never run them".
fn introduces_other_text(label: &Clause<'_>, next: &Clause<'_>, context: Context) -> bool {
    let length = label.tokens().count();
    match next.separator {
        Separator::Colon if context.is_in_file => {
            length > MAX_LABEL_TOKENS
                || label.mentions(Marker::Scopes)
                || label.tokens().any(|token| token.kind == Kind::Code)
        }
        Separator::Colon => label.mentions(Marker::Says) || length > 1 && label.mentions(Marker::Reports),
        Separator::Comma => label.tokens().next_back().is_some_and(|last| last.is(Marker::Says)),
        _ => false,
    }
}

/// The clauses that depend on the one at `at`: those that lead up to it, and those that follow it.
pub(super) fn links_of<'a, 't>(clauses: &'a [Clause<'t>], at: usize) -> Vec<&'a Clause<'t>> {
    let Some((earlier, [clause, later @ ..])) = clauses.split_at_checked(at) else { return Vec::new() };
    let trailing = later.iter().take_while(|next| next.link.is_some() && next.separator <= Separator::Comma);
    let mut leading = Vec::new();
    // "If the tests pass, then push."
    if clause.separator <= Separator::Comma || matches!(clause.separator, Separator::Then | Separator::Colon)
    {
        for other in earlier.iter().rev().take_while(|other| other.link.is_some()) {
            leading.push(other);
            if other.separator > Separator::Comma {
                return leading.into_iter().chain(trailing).collect();
            }
        }
    }
    // Those hang on an earlier clause.
    trailing.collect()
}

/// Whether a clause with no negation is in the imperative, as far as its words are understood.
pub(super) fn is_command(clause: &Clause<'_>, context: Context) -> bool {
    let is_demanded = [Marker::Demands, Marker::Modals, Marker::Please, Marker::Permits]
        .into_iter()
        .any(|marker| clause.has(marker));
    let starts_with_verb =
        |phrase: &Phrase<'_>| phrase.has_head() && !(context.verb_leads && phrase.has_subject);
    // "git pull before you push", and not "npm test hangs before the push".
    let is_whole_command = |object: &Object| match &object.noun {
        Noun::Command(line) => line.split(' ').skip(1).all(|word| World::get().is_subcommand(word)),
        noun => matches!(noun, Noun::Code(_)),
    };
    let is_bare_command = |phrase: &Phrase<'_>| {
        phrase.is_understood()
            && !phrase.has(Marker::Success)
            && matches!(phrase.objects.as_slice(), [only] if is_whole_command(only))
    };
    let starts_with_verb =
        |phrase: &Phrase<'_>| starts_with_verb(phrase) || !phrase.has_head() && is_bare_command(phrase);
    let is_imperative =
        clause.phrases().any(starts_with_verb) || clause.has(Marker::Skips) || sets_work(clause);
    is_demanded || context.is_listed || is_imperative && !context.is_question
}

/// "Fix the parser", or "go ahead".
pub(super) fn sets_work(clause: &Clause<'_>) -> bool {
    let is_polite = [Marker::Fillers, Marker::Please, Marker::Demands, Marker::Permits, Marker::Addressees];
    clause.items.iter().any(|item| {
        let first = item.tokens.iter().find(|token| !token.is_any(&is_polite) || token.is(Marker::Subjects));
        first.is_some_and(|first| first.is_any(&[Marker::WorkVerbs, Marker::GoAheads]))
    })
}

/// "Sort that out": an unknown verb, with no subject before it and an object after it.
pub(super) fn starts_like_a_command(clause: &Clause<'_>) -> bool {
    let mut tokens = clause.tokens();
    let has_object = |second: &Token<'_>| {
        second.is(Marker::Pronouns) || second.is(Marker::Subjects) && second.is(Marker::Fillers)
    };
    let is_verb = |first: &Token<'_>| first.is_unknown() && !first.text.ends_with('s');
    sets_work(clause) || tokens.next().is_some_and(is_verb) && tokens.next().is_some_and(has_object)
}
