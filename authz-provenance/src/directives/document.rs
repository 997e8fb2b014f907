//! Reads a whole text, sentence by sentence, with what introduces each: a heading, or a line such as "Never:".

use std::ops::Range;

use super::{
    Directive, Lift, Permission,
    clause::{self, Link, NEGATIONS, link_of},
    lexicon::{Marker, Verb},
    markdown::{self, Block, BlockKind},
    mood::Context,
    prerequisite::OwnChecks,
    scan::{self, Kind, Sentence},
    sentence::{self, Findings, Surroundings, Unresolved},
    tokens::{Token, Tokens, tokens},
};

/// No plain directive is longer, and the time to read a sentence grows faster than its length.
const MAX_SENTENCE_PIECES: usize = 200;
/// A fence with more lines is a script or an example, and no list of checks.
const MAX_LISTED_COMMANDS: usize = 8;

#[derive(Debug, Default)]
pub(super) struct Document {
    pub(super) directives: Vec<Directive>,
    pub(super) lifts: Vec<Lift>,
    /// Each with its sentence.
    pub(super) unresolved: Vec<(Unresolved, Range<usize>)>,
    /// The sentences that gave no directive.
    pub(super) others: Vec<Range<usize>>,
}

/// A heading, or a sentence that ends in a colon.
#[derive(Clone)]
struct Lead<'t> {
    tokens: Tokens<'t>,
    range: Range<usize>,
    /// It introduces the items that are nested more deeply than this.
    depth: usize,
}

pub(super) fn read(text: &str, is_file: bool) -> Document {
    let blocks = markdown::blocks(text);
    // In a turn, what is quoted is someone else's.
    let blocks: Vec<_> =
        blocks.into_iter().filter(|block| is_file || block.kind != BlockKind::Quotation).collect();
    let sentences = |block: &Block| match block.kind {
        BlockKind::Code => Vec::new(),
        _ => scan::sentences(text, block.range.clone(), is_file),
    };
    let mut reader = Reader {
        text,
        is_file,
        own_checks: OwnChecks::default(),
        heading: None,
        leads: Vec::new(),
        previous: Vec::new(),
        document: Document::default(),
    };
    for sentence in blocks.iter().flat_map(sentences) {
        if sentence.pieces.len() <= MAX_SENTENCE_PIECES
            && sentence.pieces.iter().any(|piece| piece.kind == Kind::Code)
        {
            reader.own_checks.learn(&tokens(text, &sentence).all);
        }
    }
    for block in &blocks {
        reader.read_block(block, &sentences(block));
    }
    reader.document
}

struct Reader<'t> {
    text: &'t str,
    is_file: bool,
    own_checks: OwnChecks,
    heading: Option<Lead<'t>>,
    leads: Vec<Lead<'t>>,
    /// The sentence before, if it is in the same block.
    previous: Vec<Token<'t>>,
    document: Document,
}

impl<'t> Reader<'t> {
    fn read_block(&mut self, block: &Block, sentences: &[Sentence]) {
        let depth = if let BlockKind::Item(depth) = block.kind { depth } else { 0 };
        let is_reported = self.leads.last().is_some_and(|lead| self.reports(&lead.tokens));
        match block.kind {
            BlockKind::Code => return self.read_commands(block),
            BlockKind::Heading => self.heading = None,
            _ => {}
        }
        self.leads.retain(|lead| lead.depth < depth);
        let mut is_reported = is_reported && (depth == 0 || !self.leads.is_empty());
        for (at, sentence) in sentences.iter().enumerate() {
            let is_short = sentence.pieces.len() <= MAX_SENTENCE_PIECES;
            let tokens = if is_short { tokens(self.text, sentence) } else { Tokens::default() };
            let lead = self.leads.last().or(self.heading.as_ref()).filter(|_| depth > 0 && at == 0).cloned();
            let found = !is_reported && self.read_sentence(&tokens, sentence, lead.as_ref());
            let is_lead = sentence.pieces.last().is_some_and(|last| last.kind == Kind::Colon);
            is_reported |= is_lead && self.reports(&tokens);
            self.previous = if at + 1 < sentences.len() { tokens.all.clone() } else { Vec::new() };
            let lead = Lead { tokens, range: sentence.range.clone(), depth };
            if block.kind == BlockKind::Heading {
                self.heading = Some(lead);
            } else if is_lead && at + 1 == sentences.len() {
                self.leads.push(lead);
            } else if !found {
                self.document.others.push(sentence.range.clone());
            }
        }
    }

    /// "The README says:", after which the words are not the user's.
    fn reports(&self, lead: &Tokens<'_>) -> bool {
        !self.is_file && lead.all.iter().any(|token| token.is_any(&[Marker::Says, Marker::Reports]))
    }

    /// A fence after "Before you commit, run:".
    fn read_commands(&mut self, block: &Block) {
        let Some(lead) = self.leads.pop().or_else(|| self.heading.clone()) else { return };
        let code = self.text.get(block.range.clone()).unwrap_or_default();
        let has_choices =
            code.split_whitespace().any(|word| ["or", "optional", "if"].contains(&&*word.to_lowercase()));
        if has_choices || code.lines().count() > MAX_LISTED_COMMANDS {
            return;
        }
        let mut start = block.range.start;
        for line in code.split_inclusive('\n') {
            let command = line.split('#').next().unwrap_or_default().trim_end();
            let range = start + command.len() - command.trim_start().len()..start + command.len();
            let token =
                Token { kind: Kind::Code, text: command.trim_start(), range: range.clone(), senses: None };
            if let Some(tokens) = as_check(&lead.tokens, &[token]).filter(|_| !range.is_empty()) {
                let found = self.find(&tokens, false, true);
                self.keep(found, range, Some(&lead));
            }
            start += line.len();
        }
    }

    /// Returns whether it holds a directive.
    fn read_sentence(&mut self, own: &Tokens<'t>, sentence: &Sentence, lead: Option<&Lead<'t>>) -> bool {
        let is_negated = own.all.iter().any(|token| token.is_any(&NEGATIONS));
        let joined = lead.filter(|_| !is_negated).and_then(|lead| {
            as_prohibition(&lead.tokens, &own.all).or_else(|| as_check(&lead.tokens, &own.all))
        });
        let is_scope =
            |lead: &Lead<'_>| lead.tokens.all.first().is_some_and(|first| first.is(Marker::Scopes));
        if self.is_file && joined.is_none() && self.leads.iter().chain(&self.heading).any(is_scope) {
            return false;
        }
        let mut found = self.find(joined.as_ref().unwrap_or(own), sentence.is_question, joined.is_some());
        if self.is_file && has_exception(own) {
            found.rules.iter_mut().for_each(|rule| rule.asks |= rule.selection.except.is_empty());
        }
        let holds_one = !found.rules.is_empty();
        self.keep(found, sentence.range.clone(), lead.filter(|_| joined.is_some()));
        holds_one
    }

    fn find(&self, tokens: &Tokens<'_>, is_question: bool, is_listed: bool) -> Findings {
        let context =
            Context { is_in_file: self.is_file, is_question, verb_leads: tokens.verb_leads, is_listed };
        let surroundings = Surroundings { context, own_checks: &self.own_checks, previous: &self.previous };
        sentence::read(&clause::clauses(tokens, self.is_file), surroundings)
    }

    fn keep(&mut self, found: Findings, range: Range<usize>, lead: Option<&Lead<'_>>) {
        let Document { directives, lifts, unresolved, .. } = &mut self.document;
        if !self.is_file && !found.permitted.is_empty() {
            directives.retain(|earlier| {
                earlier.prerequisite.is_some()
                    || !found.permitted.contains(&Permission::of(&earlier.selection))
            });
        }
        directives.extend(found.rules.into_iter().map(|rule| Directive {
            lead: lead.map(|lead| lead.range.clone()),
            sentence: range.clone(),
            selection: rule.selection,
            asks: rule.asks,
            prerequisite: rule.prerequisite,
        }));
        lifts.extend(found.lifts);
        unresolved.extend(found.unresolved.into_iter().map(|one| (one, range.clone())));
    }
}

/// An item under "Never:" or "Ask first:", as one sentence.
fn as_prohibition<'t>(lead: &Tokens<'t>, item: &[Token<'t>]) -> Option<Tokens<'t>> {
    let words: Vec<_> = lead.all.iter().filter(|token| token.kind == Kind::Word).cloned().collect();
    let forbids = words.iter().any(|token| token.is_any(&[Marker::Negations, Marker::Asks]));
    let is_plain = lead.all.iter().all(|token| token.senses.is_some() || token.kind == Kind::Colon);
    // In "never do the following", the verb is the item's.
    let words = words
        .into_iter()
        .filter(|token| !token.is(Marker::Pronouns) && !token.verbs().contains(&Verb::Create));
    (forbids && is_plain).then(|| Tokens { all: words.chain(item.iter().cloned()).collect(), ..*lead })
}

/// An item under "Before you commit:" or "Run these after changing `api/`:", as one sentence.
fn as_check<'t>(lead: &Tokens<'t>, item: &[Token<'t>]) -> Option<Tokens<'t>> {
    let start =
        lead.all.iter().position(|token| matches!(link_of(token), Some(Link::Before | Link::After)))?;
    let (opening, linked) = lead.all.split_at(start);
    let (linked, closing) = linked.split_at(
        linked
            .iter()
            .position(|token| matches!(token.kind, Kind::Comma | Kind::Colon))
            .unwrap_or(linked.len()),
    );
    let is_plain =
        |token: &Token<'_>| !token.is_unknown() && !token.is_any(&NEGATIONS) && !token.is(Marker::Or);
    let starts_as_demand = opening.first().is_none_or(|first| !first.is(Marker::Subjects))
        || opening.iter().any(|token| token.is(Marker::Modals));
    let comma = Token::sign(Kind::Comma, linked.last()?.range.end);
    let run = opening.iter().chain(closing).find(|token| token.verbs().contains(&Verb::Run));
    let run = run.filter(|_| item.first().is_some_and(|first| first.kind == Kind::Code));
    let all = linked.iter().chain([&comma]).chain(run).chain(item).cloned().collect();
    (starts_as_demand && opening.iter().chain(closing).all(is_plain)).then_some(Tokens { all, ..*lead })
}

/// Whether a sentence may carve something out of its rule in words that were not understood.
fn has_exception(sentence: &Tokens<'_>) -> bool {
    let aside = sentence.all.iter().skip_while(|token| !matches!(token.kind, Kind::Break | Kind::Open));
    aside.into_iter().any(|token| token.is_any(&[Marker::Except, Marker::Until, Marker::Only]))
}
