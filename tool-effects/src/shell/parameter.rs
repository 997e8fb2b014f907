//! Variables, `${…}` and arithmetic.

use globset::GlobBuilder;

use super::lex::{self, Piece};
use super::state::State;
use super::value::{Rest, Value};
use super::{Outcome, Shell};
use crate::Doubt;

const MAX_TRIMMED_BYTES: usize = 512;

/// `${text#glob}`, `${text%glob}`, their greedy forms, and `${text/old/new}` with plain text.
fn edited(text: &str, operation: &str) -> Option<String> {
    (text.len().max(operation.len()) <= MAX_TRIMMED_BYTES && text.is_ascii()).then_some(())?;
    (!operation.contains(|c| "$`'\"\\[{}(~&".contains(c)) && !operation.contains("**")).then_some(())?;
    let mark = operation.chars().next()?;
    let rest = operation.strip_prefix(mark)?;
    let (is_greedy, rest) = rest.strip_prefix(mark).map_or((false, rest), |rest| (true, rest));
    if mark == '/' {
        let (old, new) = rest.split_once('/').unwrap_or((rest, ""));
        let is_plain = !old.is_empty() && !old.contains(['*', '?', '#', '%']);
        return is_plain.then(|| text.replacen(old, new, if is_greedy { usize::MAX } else { 1 }));
    }
    let glob = GlobBuilder::new(rest).build().ok()?.compile_matcher();
    let splits = (0..=text.len()).map(|length| match mark {
        '#' => Some(text.split_at(length)),
        '%' => Some(text.split_at(text.len() - length)).map(|(kept, cut)| (cut, kept)),
        _ => None,
    });
    let mut matching = splits.collect::<Option<Vec<_>>>()?.into_iter().filter(|(cut, _)| glob.is_match(cut));
    Some(
        if is_greedy { matching.next_back() } else { matching.next() }
            .map_or(text, |(_, kept)| kept)
            .to_owned(),
    )
}

impl Shell<'_, '_> {
    pub(super) fn variable(name: &str, state: &State) -> Value {
        let scope = &state.scope;
        match (name, name.parse::<usize>(), scope.cwds.as_slice()) {
            (_, Ok(index), _) => match &scope.arguments {
                // A computed word may have been any number of words.
                Some(all) if all.iter().take(index).all(|earlier| earlier.known().is_some()) => {
                    all.get(index).cloned().unwrap_or_default()
                }
                _ => Value::unknown(),
            },
            ("?" | "$" | "#" | "!" | "RANDOM" | "SECONDS", ..) => Value::number(),
            ("PWD", _, [cwd]) => Value::new(&**cwd),
            ("_" | "REPLY" | "OLDPWD" | "OPTARG" | "BASH_REMATCH", ..) => Value::unknown(),
            _ => scope.get(name).cloned().unwrap_or_else(Value::unknown),
        }
    }

    pub(super) fn parameter(&mut self, text: &str, state: &mut State) -> Outcome<Value> {
        let end = text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len());
        let (name, operation) = text.split_at(if text.len() == 1 { 1 } else { end });
        let value = Self::variable(name, state);
        self.recorder.count_text(value.size())?;
        if operation.is_empty() || (name, operation) == ("BASH_SOURCE", "[0]") {
            return Ok(value);
        }
        let defaults = operation.trim_start_matches(':').starts_with(['-', '=', '?']);
        let index = operation
            .trim_start_matches('#')
            .split_once('[')
            .filter(|_| name.is_empty() || operation.starts_with('['));
        let offset = operation.strip_prefix(':').filter(|rest| !rest.starts_with(['-', '=', '?', '+']));
        if text.starts_with(['!', ' ', '|', '\n']) || operation.ends_with("@P") {
            self.recorder.doubt(Doubt::unsupported("an indirect expansion"));
        }
        if operation.contains("<(") || operation.contains(">(") {
            self.recorder.doubt(Doubt::unsupported("a process substitution inside `${…}`"));
        }
        // Between double quotes, bash may decode these and then expand the result.
        let is_plain = |rest: &str| [r"\n'", r"\t'", r"\r'"].iter().any(|escape| rest.starts_with(escape));
        if operation.contains("$\"") || !operation.split("$'").skip(1).all(is_plain) {
            self.recorder.doubt(Doubt::unsupported("`$` before a quote inside `${…}`"));
        }
        let operand = self.nested(|shell| match index.map(|(_, index)| index).or(offset) {
            Some(sum) => shell.arithmetic(sum, state).map(|()| Value::unknown()),
            None => shell.document(operation, state),
        })?;
        if value.known() == Some("")
            && operation.starts_with(":-")
            && !operation.contains(['\'', '"', '\\', '~'])
        {
            return Ok(operand.after(2));
        }
        if let Some(text) =
            value.known().filter(|_| !name.is_empty()).and_then(|text| edited(text, operation))
        {
            self.spend(4096 + text.len())?;
            return Ok(Value::new(text));
        }
        if defaults && value.known().is_some_and(|text| !text.is_empty()) {
            return Ok(value);
        }
        if operation.trim_start_matches(':').starts_with('=') {
            self.assign(name, Value::unknown(), state);
        }
        Ok(if text.starts_with('#') { Value::number() } else { Value::unknown() })
    }

    /// Bash evaluates a variable's text as more arithmetic, in which an index may hold a command.
    pub(super) fn arithmetic(&mut self, text: &str, state: &mut State) -> Outcome<()> {
        let Some(pieces) = self.understood(lex::document(text))? else { return Ok(()) };
        let numeric = |value: &Value| {
            value.text.bytes().all(|b| b.is_ascii_digit() || b == b'-')
                && matches!(value.rest, Rest::Nothing | Rest::Number)
        };
        let (mut plain, mut safe) = (String::new(), true);
        for piece in &pieces {
            match piece {
                Piece::Expansion { what, .. } => safe &= numeric(&self.expansion(what, state)?),
                Piece::Bare(c) | Piece::Quoted(c) => plain.push(*c),
                Piece::Quotes | Piece::BashOnly => {}
            }
        }
        let assigns = plain.contains(['=']) || plain.contains("++") || plain.contains("--");
        let names = plain.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        for name in names.filter(|name| name.starts_with(|c: char| !c.is_ascii_digit())) {
            self.recorder.count_text(state.scope.get(name).map_or(0, Value::size))?;
            safe &= state.scope.get(name).map_or(!self.assigned.contains(name), numeric);
            if assigns {
                self.assign(name, Value::number(), state);
            }
        }
        if !safe || plain.contains(['$', '`']) {
            self.recorder.doubt(Doubt::unsupported("arithmetic on text that may not be a number"));
        }
        Ok(())
    }
}
