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
const WRITES: [&str; 4] = ["-fprint", "-fprint0", "-fprintf", "-fls"];
const WITHOUT_VALUE: &str = "( ) ! , -not -a -and -o -or -true -false -print -print0 -ls -prune -quit -delete -empty \
    -readable -writable -executable -nouser -nogroup -depth -d -mount -xdev -noleaf -daystart -follow -warn -nowarn \
    -ignore_readdir_race -noignore_readdir_race -help --help -version --version";
const WITH_VALUE: &str = "-name -iname -path -ipath -wholename -iwholename -lname -ilname -regex -iregex -regextype \
    -type -xtype -fstype -size -perm -user -uid -group -gid -links -inum -samefile -context -used -newer -anewer \
    -cnewer -mtime -mmin -atime -amin -ctime -cmin -maxdepth -mindepth -printf -fprint -fprint0 -fls";

/// An operator, a test or an action, with the words that belong to it.
struct Primary<'a> {
    name: &'a str,
    values: &'a [Value],
}

impl Primary<'_> {
    fn acts(&self) -> bool {
        RUNS.contains(&self.name) || self.name == "-delete" || self.name.starts_with("-print")
    }

    fn negates(&self) -> bool {
        matches!(self.name, "!" | "-not")
    }
}

/// Splits an expression, and gives a doubt for each word that is not known.
fn primaries(mut words: &[Value]) -> (Vec<Primary<'_>>, Vec<Doubt>) {
    let (mut primaries, mut doubts) = (Vec::new(), Vec::new());
    while let Some(word) = words.split_off_first() {
        let Some(name) = word.known() else {
            doubts.push(Doubt::ComputedOption { program: "find".into() });
            continue;
        };
        let is_in = |list: &str| list.split(' ').any(|listed| listed == name);
        let count = match name {
            _ if RUNS.contains(&name) => command_length(words),
            "-fprintf" => 2,
            _ if is_in(WITH_VALUE) || name.starts_with("-newer") && name.len() == "-newerXY".len() => 1,
            _ if is_in(WITHOUT_VALUE) => 0,
            _ => {
                doubts.push(Doubt::option("find", name));
                0
            }
        };
        let (values, rest) = words.split_at(count.min(words.len()));
        // Any word of a command could be the `;` that ends it.
        if RUNS.contains(&name) && values.iter().any(Value::is_wild) {
            doubts.push(Doubt::ComputedOption { program: "find".into() });
        }
        words = rest.get(usize::from(RUNS.contains(&name))..).unwrap_or_default();
        primaries.push(Primary { name, values });
    }
    (primaries, doubts)
}

/// The number of words before the `;` or the `+` that ends a command.
fn command_length(words: &[Value]) -> usize {
    let previous = std::iter::once("").chain(words.iter().map(|word| word.text.as_str()));
    let ends = |pair: (&str, &Value)| matches!((pair.0, pair.1.known()), (_, Some(";")) | ("{}", Some("+")));
    previous.zip(words).position(ends).unwrap_or(words.len())
}

/// Globs of which every file that reaches an action matches one. Nothing if the expression is not that simple.
fn names(expression: &[Primary<'_>]) -> Option<Vec<NameGlob>> {
    // What is pruned reaches no action, provided that there is one: the default action prints it too.
    let first_action = expression.iter().position(Primary::acts).unwrap_or(0);
    let pruned = expression
        .windows(2)
        .take(first_action)
        .rposition(|pair| pair.iter().map(|one| one.name).eq(["-prune", "-o"]));
    let expression = expression.split_at(pruned.map_or(0, |at| at + 2)).1;
    let before = |at: usize, distance| expression.get(at.checked_sub(distance)?);
    let is_name = |primary: Option<&Primary<'_>>| primary.is_some_and(|primary| primary.name == "-name");
    let end = expression.iter().position(Primary::acts).unwrap_or(expression.len());
    let mut names = Vec::new();
    for (at, primary) in expression.iter().enumerate() {
        let is_negated = before(at, 1).is_some_and(Primary::negates);
        match primary.name {
            "-name" if !is_negated && at < end => {
                names.push(NameGlob::new(primary.values.first()?.known()?)?)
            }
            "-o" | "-or" if is_name(before(at, 1)) && is_name(expression.get(at + 1)) && at < end => {
                (!before(at, 2).is_some_and(Primary::negates)).then_some(())?;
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
        let (expression, doubts) = primaries(expression);
        doubts.into_iter().for_each(|doubt| self.recorder.doubt(doubt));
        let here = [Value::new(".")];
        let roots = if roots.is_empty() { &here } else { roots };
        let filter = Arc::new(Filter {
            include: names(&expression).unwrap_or_default(),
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
        roots.iter().for_each(|root| self.file(&Access::name(), root, &cwds));
        self.recorder.update_step(|step| step.class = step.class.max(Some(ActionClass::FileSearch)));

        let mut prints_paths = true;
        for Primary { name, values } in expression {
            self.recorder.within_limits()?;
            prints_paths &= !matches!(name, "-printf" | "-ls") && !RUNS.contains(&name);
            if name == "-delete" {
                found.iter().for_each(|paths| self.file(&Access::delete(), paths, &cwds));
            } else if WRITES.contains(&name) {
                values
                    .iter()
                    .take(1)
                    .for_each(|path| self.file(&Access::write(Change::Unknown), path, &cwds));
            } else if RUNS.contains(&name) {
                let mut inner = state.clone();
                if name.ends_with("dir") {
                    inner.scope.cwds.clear();
                }
                let lines = self.filled(values, "{}", &found)?;
                self.run_each(&lines, &inner, Basis::Stated)?;
            }
        }
        self.output = if prints_paths { Value::any_of(&found) } else { Value::unknown() };
        Ok(Ran::unproven(state))
    }
}
