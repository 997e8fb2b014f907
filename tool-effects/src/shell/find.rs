//! `find`, whose words are an expression.

use std::sync::Arc;

use super::run::Ran;
use super::state::State;
use super::value::{Rest, Value};
use super::{Outcome, Shell};
use crate::name_glob::NameGlob;
use crate::recorder::{Access, Change, Filter};
use crate::{ActionClass, Basis, Doubt};

const RUNS: [&str; 4] = ["-exec", "-execdir", "-ok", "-okdir"];
const TAKES_VALUE: &str = "-name -iname -path -ipath -wholename -regex -iregex -type -size -perm -user -group -newer \
    -newermt -mtime -mmin -atime -amin -ctime -cmin -maxdepth -mindepth -printf -lname";

/// Globs of which every file that reaches an action matches one. Empty if the expression is not that simple.
fn names(expression: &[Value]) -> Option<Vec<NameGlob>> {
    // What is pruned reaches no action, provided that there is one: the default action prints it too.
    let acts = |word: &Value| {
        RUNS.contains(&&*word.text) || word.text == "-delete" || word.text.starts_with("-print")
    };
    let first_action = expression.iter().position(acts).unwrap_or(0);
    let pruned = expression
        .windows(2)
        .take(first_action)
        .rposition(|pair| pair.iter().map(|word| &*word.text).eq(["-prune", "-o"]));
    let expression = expression.split_at(pruned.map_or(0, |at| at + 2)).1;
    let text = |at: Option<usize>| at.and_then(|at| expression.get(at)).map_or("", |word| word.text.as_str());
    let end = expression.iter().position(acts).unwrap_or(expression.len());
    let mut names = Vec::new();
    for (at, word) in expression.iter().enumerate() {
        let is_negated = matches!(text(at.checked_sub(1)), "!" | "-not");
        match word.text.as_str() {
            "-name" if !is_negated && at < end => {
                names.push(NameGlob::new(expression.get(at + 1)?.known()?)?)
            }
            "-o" | "-or"
                if text(at.checked_sub(2)) == "-name" && text(Some(at + 1)) == "-name" && at < end =>
            {
                (!matches!(text(at.checked_sub(3)), "!" | "-not")).then_some(())?;
            }
            "-o" | "-or" | "," => return None,
            "(" if is_negated => return None,
            _ => {}
        }
    }
    Some(names)
}

impl Shell<'_, '_> {
    pub(super) fn find(&mut self, args: &[Value], state: State) -> Outcome<Ran> {
        let cwds = self.resolved(&state.scope.cwds);
        let is_mode = |word: &&Value| {
            matches!(word.known(), Some("-H" | "-L" | "-P" | "-E" | "-O1" | "-O2" | "-O3" | "--"))
        };
        let (_, rest) = args.split_at(args.iter().take_while(is_mode).count());
        let starts_expression = |word: &Value| word.is_flag() || matches!(word.known(), Some("(" | "!"));
        let (roots, expression) =
            rest.split_at(rest.iter().position(starts_expression).unwrap_or(rest.len()));
        let here = [Value::new(".")];
        let roots = if roots.is_empty() { &here } else { roots };
        let filter = Arc::new(Filter {
            include: names(expression).unwrap_or_default(),
            follows_links: args.iter().any(|word| matches!(word.known(), Some("-L" | "-follow"))),
            ..Filter::default()
        });
        let below = |root: &Value| match root.rest {
            Rest::Nothing | Rest::Below(_) => {
                Value { text: root.text.clone(), rest: Rest::Below(filter.clone()) }
            }
            _ => Value::unknown(),
        };
        let found: Vec<_> = roots.iter().map(below).collect();
        roots.iter().for_each(|root| self.file(&Access::read(), root, &cwds));
        self.recorder.update_step(|step| step.class = step.class.max(Some(ActionClass::FileSearch)));

        let mut prints_paths = true;
        let mut words = expression.iter();
        while let Some(word) = words.next() {
            self.recorder.within_limits()?;
            match word.known() {
                None => self.recorder.doubt(Doubt::ComputedOption { program: "find".into() }),
                Some("-delete") => found.iter().for_each(|paths| self.file(&Access::delete(), paths, &cwds)),
                Some("-fprint" | "-fprint0" | "-fprintf" | "-fls") => words
                    .next()
                    .into_iter()
                    .for_each(|path| self.file(&Access::write(Change::Unknown), path, &cwds)),
                Some(option @ ("-files0-from" | "-D")) => self.recorder.doubt(Doubt::option("find", option)),
                Some(action) if RUNS.contains(&action) => {
                    let mut previous = "";
                    let command: Vec<_> = words
                        .by_ref()
                        .take_while(|word| {
                            !matches!(
                                (std::mem::replace(&mut previous, &word.text), word.known()),
                                (_, Some(";")) | ("{}", Some("+"))
                            )
                        })
                        .cloned()
                        .collect();
                    let mut inner = state.clone();
                    if action.ends_with("dir") {
                        inner.scope.cwds.clear();
                    }
                    let lines = self.filled(&command, "{}", &found)?;
                    self.run_each(&lines, &inner, Basis::Stated)?;
                    prints_paths = false;
                }
                Some(test) => {
                    prints_paths &= !matches!(test, "-printf" | "-ls");
                    if TAKES_VALUE.split(' ').any(|name| name == test) {
                        words.next();
                    }
                }
            }
        }
        self.output = if prints_paths { Value::any_of(&found) } else { Value::unknown() };
        Ok(Ran::unproven(state))
    }
}
