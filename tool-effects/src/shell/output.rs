//! What a program prints, where that can be known. It becomes a word, a script or a file's text.

use std::sync::Arc;

use super::Shell;
use super::invocation::Invocation;
use super::lex::simple_escape;
use super::operands::filter;
use super::state::State;
use super::value::{Rest, Value};
use crate::Limit;
use crate::name_glob::NameGlob;
use crate::programs::{Prints, Use};
use crate::recorder::Filter;

fn unescaped(text: &str) -> Option<String> {
    let mut chars = text.chars();
    std::iter::from_fn(|| {
        chars.next().map(|c| if c == '\\' { chars.next().and_then(simple_escape) } else { Some(c) })
    })
    .collect()
}

fn echo(args: &[Value]) -> Option<Value> {
    let is_option = |arg: &&Value| {
        arg.is_flag() && arg.known().is_some_and(|text| text.chars().skip(1).all(|c| "neE".contains(c)))
    };
    let (options, words) = args.split_at(args.iter().take_while(is_option).count());
    let has = |letter| options.iter().any(|option| option.text.contains(letter));
    let text = words.iter().map(Value::known).collect::<Option<Vec<_>>>()?.join(" ");
    // Without `-e`, shells differ on what a backslash means.
    let text = if has('e') && !has('E') {
        unescaped(&text)?
    } else {
        Some(text).filter(|text| !text.contains('\\'))?
    };
    Some(Value::new(if has('n') { text } else { text + "\n" }))
}

fn printf(args: &[Value]) -> Option<Value> {
    let (format, args) = args.split_first().filter(|(format, _)| !format.is_flag())?;
    let format = unescaped(format.known()?)?;
    let (mut args, mut text) = (args.iter().peekable(), String::new());
    loop {
        let mut pieces = format.split('%');
        text.push_str(pieces.next()?);
        for piece in pieces {
            text.extend([args.next().map_or(Some(""), Value::known)?, piece.strip_prefix('s')?]);
        }
        Limit::CommandBytes.check(text.len()).ok()?;
        if args.peek().is_none() || !format.contains('%') {
            return Some(Value::new(text));
        }
    }
}

impl Shell<'_, '_> {
    pub(super) fn printed(&mut self, call: &Invocation<'_>, input: &Value, state: &State) -> Value {
        self.try_printed(call, input, state).unwrap_or_else(Value::unknown)
    }

    fn try_printed(&mut self, call: &Invocation<'_>, input: &Value, state: &State) -> Option<Value> {
        let prints = call
            .get(|program| program.prints)
            .filter(|_| !call.name().contains('/') && !call.asks_for_help)?;
        let files: Vec<_> =
            [Use::Read, Use::List, Use::Name].into_iter().flat_map(|role| call.values(role)).collect();
        let only_word =
            || if let [word] = call.args { word.known().filter(|_| !word.is_flag()) } else { None };
        let line = |text: &str| Value::new(format!("{text}\n"));
        match prints {
            Prints::Unknown => None,
            Prints::Words => echo(call.args),
            Prints::Format => printf(call.args),
            Prints::Count => (files.len() <= 1
                && !call.is(|program| program.recursive)
                && !call.flag("-H")
                && files.iter().all(|file| file.known().is_some()))
            .then(Value::number),
            Prints::Number => files.is_empty().then(Value::number),
            Prints::Date => only_word()
                .filter(|format| {
                    format.starts_with('+')
                        && format.split('%').skip(1).all(|code| {
                            code.starts_with(|c| "YymdHMSsNF".contains(c))
                                && code.chars().skip(1).all(|c| "-_T".contains(c))
                        })
                        && !format.contains(['/', ' ', '['])
                })
                .map(|_| Value::number()),
            Prints::Input => match (files.as_slice(), call.has_flags()) {
                ([], _) if !call.has_flags() || call.values(Use::Tee).next().is_some() => Some(input.clone()),
                ([file], false) => Some(self.text_of(file, &state.scope.cwds)),
                _ => None,
            },
            Prints::Lines => {
                (files.is_empty() && matches!(input.rest, Rest::Below(_))).then(|| input.clone())
            }
            Prints::Paths => {
                let filter = Arc::new(filter(call));
                let below = |path: &str| {
                    if !path.contains(['*', '?', '[', ':']) {
                        return Value { text: path.to_owned(), rest: Rest::Below(filter.clone()) };
                    }
                    // Git expands a pattern itself, and its `*` matches slashes too.
                    let ending = path.strip_prefix('*').filter(|ending| !ending.contains(['*', '?', '[']));
                    let include = ending.and_then(|_| NameGlob::new(path)).into_iter().collect();
                    Value {
                        text: ".".into(),
                        rest: Rest::Below(Arc::new(Filter { include, ..Filter::default() })),
                    }
                };
                let found: Option<Vec<_>> = files
                    .iter()
                    .map(|file| {
                        if let Rest::Below(_) = file.rest {
                            Some((*file).clone())
                        } else {
                            file.known().map(below)
                        }
                    })
                    .collect();
                Some(if files.is_empty() { below(".") } else { Value::any_of(&found?) })
                    .filter(|_| call.values(Use::Cwd).next().is_none())
            }
            Prints::Cwd => {
                Some(Self::variable("PWD", state).followed_by(&line(""))).filter(|_| call.args.is_empty())
            }
            Prints::Parent => Some(line(match only_word()?.trim_end_matches('/').rsplit_once('/') {
                Some(("", _)) => "/",
                Some((parent, _)) => parent,
                None => ".",
            })),
            Prints::Name => Some(line(only_word()?.trim_end_matches('/').rsplit('/').next()?)),
            Prints::RealPath => match self.folders_at(only_word()?, &state.scope.cwds).as_slice() {
                [path] => Some(line(path)),
                _ => None,
            },
            Prints::Repository => {
                let cwds = self.resolved(&state.scope.cwds);
                let mut roots = cwds.iter().map(|cwd| self.top_level(cwd));
                let root = roots.next()??;
                let prints_only_that = call
                    .own_words()
                    .all(|word| word.text() == "--show-toplevel" || word.text().starts_with("-C="));
                (prints_only_that && roots.all(|other| other.as_ref() == Some(&root))).then(|| line(&root))
            }
            Prints::TemporaryPath => {
                let words: Vec<_> = call.args.iter().filter(|arg| arg.known() != Some("-d")).collect();
                let (start, end) = match words.as_slice() {
                    [] if !self.assigned.contains("TMPDIR") => ("/tmp/tmp.", ""),
                    [template] if !template.is_flag() => template.known()?.rsplit_once("XXX")?,
                    _ => return None,
                };
                Some(
                    Value::new(start.trim_end_matches('X'))
                        .followed_by(&Value::number())
                        .followed_by(&Value::new(end)),
                )
            }
            Prints::Place => {
                let [operand] = call.operands.as_slice() else { return None };
                let is_usual = !call.has_flags()
                    && !self
                        .assigned
                        .iter()
                        .any(|name| call.get(|program| program.places.get(name)).is_some());
                let name = operand.known().filter(|_| is_usual)?;
                let place = call.get(|program| program.places.get(name))?;
                Some(line(&self.recorder.analyzer.expand_home(place).ok()?))
            }
        }
    }
}
