//! Sorts a known program's words into subcommands, options and operands.

use std::borrow::Cow;

use cap_pattern::Word;

use super::value::Value;
use crate::programs::{Program, Use, Writes};

#[derive(Default)]
pub(super) struct Invocation<'a> {
    /// The program, its subcommands, then the `when` entries that apply. Later ones override.
    layers: Vec<&'a Program>,
    /// The program and its operands, as rules see them.
    leading: Vec<Word>,
    flags: Vec<Word>,
    /// Each option's value and each operand, with what it is.
    pub(super) uses: Vec<(Use, Value)>,
    /// An inner command, or a script's arguments.
    pub(super) rest: &'a [Value],
    /// Options that are unsafe, or unknown where that hides the inner command.
    pub(super) suspects: Vec<String>,
    pub(super) has_wild_word: bool,
    pub(super) rehearses: bool,
    pub(super) lacks_path: bool,
    pub(super) asks_for_help: bool,
    /// All the words after the program's name, and those after its last subcommand.
    pub(super) args: &'a [Value],
    pub(super) unknown_words: &'a [Value],
    has_subcommand: bool,
    operand_count: usize,
    runs_script: bool,
    rest_starts: bool,
}

impl<'a> Invocation<'a> {
    /// Rewrites `tar xfC a.tar out` as `tar -x -f a.tar -C out`.
    pub(super) fn with_dash(program: &Program, args: &'a [Value]) -> Cow<'a, [Value]> {
        let mut rest = args.iter();
        let letters = rest.next().and_then(Value::known).filter(|first| !first.starts_with('-'));
        let Some(letters) = letters.filter(|_| program.dashless == Some(true)) else { return args.into() };
        let mut words = Vec::new();
        for flag in letters.chars().map(|letter| format!("-{letter}")) {
            let takes_value = program.options.get(&flag).is_some_and(|(_, role)| role.takes_value());
            words.push(Value::new(flag));
            words.extend(rest.by_ref().take(takes_value.into()).cloned());
        }
        words.into_iter().chain(rest.cloned()).collect()
    }

    pub(super) fn parse(program: &'a Program, name: Word, args: &'a [Value]) -> Self {
        let mut this = Self {
            layers: vec![program],
            leading: vec![name],
            rest: args,
            args,
            unknown_words: args,
            ..Self::default()
        };
        if let Some((first, rest)) = args.split_first()
            && program.toolchain == Some(true)
            && first.known().is_some_and(|text| text.starts_with('+') && !text.contains('/'))
        {
            this.rest = rest;
        }
        let mut command = program;
        let mut operands = Vec::new();
        let (mut flags_ended, mut after_unknown) = (false, None);
        while let Some((arg, rest)) = this.rest.split_first().filter(|_| !this.rest_starts) {
            if !flags_ended && arg.known() == Some("--") {
                (flags_ended, this.rest) = (true, rest);
                continue;
            }
            if !flags_ended && arg.is_flag() {
                this.rest = rest;
                let earlier = this.uses.len();
                after_unknown = (!this.option(arg)).then(|| arg.word());
                if !operands.is_empty() && program.ordered == Some(true) {
                    this.came_late(arg, earlier);
                }
                continue;
            }
            let subcommand =
                arg.known().and_then(|name| command.commands.get(name)).filter(|_| operands.is_empty());
            let role = this.operand_use(operands.len());
            if subcommand.is_none() && role == Use::Command {
                break;
            }
            // After an unknown option, this word may be the option's value and not the subcommand.
            let chooses = operands.is_empty() && command.commands.iter().next().is_some();
            this.leading.extend(after_unknown.take().filter(|_| chooses));
            this.has_wild_word |= !flags_ended && arg.is_wild();
            this.rest = rest;
            if let Some((names, inner)) = subcommand {
                this.leading.push(names.split(' ').next().unwrap_or(names).into());
                this.layers.push(inner);
                (command, this.has_subcommand, this.unknown_words) = (inner, true, rest);
            } else {
                this.leading.push(if arg.is_flag() { format!("./{}", arg.text).into() } else { arg.word() });
                operands.push(arg);
                this.runs_script = role == Use::Script;
                this.rest_starts = this.runs_script;
                // What follows `--` goes to the program that it starts, as in `cargo test -- --list`.
                this.rehearses |= arg.is_flag()
                    && (arg.text == "--help"
                        || this.find(&arg.text).is_some_and(|(_, role)| role == Use::DryRun));
            }
        }
        let count = operands.len();
        this.operand_count = count;
        this.lacks_path = count < this.get(|program| program.operands.as_ref()).map_or(0, Vec::len);
        for (index, operand) in operands.into_iter().enumerate() {
            let last = this.get(|program| program.last).filter(|_| index + 1 == count && count > 1);
            this.add_operand(last.unwrap_or_else(|| this.operand_use(index)), operand);
        }
        if count == 1 && this.get(|program| program.last) == Some(Use::Link) {
            this.uses.push((Use::Link, Value::new(".")));
        }

        this
    }

    /// The option whose values start at `first` does not bear on the operands before it.
    fn came_late(&mut self, option: &Value, first: usize) {
        for (role, value) in self.uses.split_off(first) {
            match role {
                Use::ExcludeAny => {}
                Use::Cwd => self.suspects.push(option.text.clone()),
                _ => self.uses.push((role, value)),
            }
        }
    }

    fn add_operand(&mut self, role: Use, operand: &Value) {
        let keyed = operand.text.split_once('=').filter(|_| self.is(|program| program.keyed));
        let keyed = keyed.and_then(|(key, _)| Some((self.find(key)?.1, operand.after(key.len() + 1))));
        let role = if role == Use::Read && self.is(|program| program.in_place) { Use::Edit } else { role };
        if role == Use::Refspec {
            let forces = operand.text.starts_with('+').then_some("--force");
            let deletes = operand.text.trim_start_matches('+').starts_with(':').then_some("--delete");
            forces.into_iter().chain(deletes).for_each(|flag| self.take(flag, self.find(flag), None));
        }
        self.uses.push(keyed.unwrap_or_else(|| (role, operand.clone())));
    }

    pub(super) fn name(&self) -> &str {
        self.leading.first().map_or("", Word::text)
    }

    /// Whether an option is given, under any of its spellings.
    pub(super) fn flag(&self, name: &str) -> bool {
        self.flags.iter().any(|flag| flag.text().split('=').next() == Some(name))
    }

    /// Whether an option is given with this value.
    pub(super) fn is_given(&self, name: &str, value: &str) -> bool {
        self.flags.iter().any(|flag| flag.text().split_once('=') == Some((name, value)))
    }

    pub(super) fn writes(&self) -> Writes {
        match self.get(|program| program.writes) {
            _ if self.asks_for_help && self.args.len() == 1 && !self.name().contains('/') => Writes::Named,
            Some(Writes::UnlessOperands) if self.operand_count == 0 => Writes::Own,
            Some(Writes::UnlessOperands) | None => Writes::Unknown,
            Some(writes) => writes,
        }
    }

    pub(super) fn has_flags(&self) -> bool {
        !self.flags.is_empty()
    }

    /// The words of the command that it runs, after any that an option gave.
    pub(super) fn command(&self) -> &'a [Value] {
        if self.runs_script { &[] } else { self.rest }
    }

    pub(super) fn get<T>(&self, key: impl Fn(&'a Program) -> Option<T>) -> Option<T> {
        self.layers.iter().rev().find_map(|&program| key(program))
    }

    pub(super) fn is(&self, key: impl Fn(&'a Program) -> Option<bool>) -> bool {
        self.get(key).unwrap_or(false)
    }

    pub(super) fn values(&self, wanted: Use) -> impl Iterator<Item = &Value> {
        self.uses.iter().filter(move |(role, _)| *role == wanted).map(|(_, value)| value)
    }

    /// Whether some option could make the program write or run something.
    pub(super) fn has_risky_options(&self) -> bool {
        let mut options = self.layers.iter().flat_map(|program| program.options.iter());
        options.any(|(_, role)| matches!(role, Use::Unsafe | Use::Write | Use::Code))
    }

    /// The command as rules see it: operands first, then each option under all its spellings.
    pub(super) fn words(&self) -> impl Iterator<Item = Word> {
        self.leading
            .iter()
            .cloned()
            .chain(self.rest.iter().map(Value::word))
            .chain(self.flags.iter().cloned())
    }

    pub(super) fn operand_use(&self, index: usize) -> Use {
        let roles = self.get(|program| program.operands.as_ref());
        roles.and_then(|roles| roles.get(index).or(roles.last())).copied().unwrap_or(Use::Unknown)
    }

    fn find(&self, flag: &str) -> Option<(&'a str, Use)> {
        let early = self.get(|program| program.before.get(flag)).filter(|_| !self.has_subcommand);
        let exact = early
            .or_else(|| self.get(|program| program.options.get(flag)))
            .map(|(names, role)| (names, *role));
        exact.or_else(|| self.get(|program| program.when.get(flag)).map(|(names, _)| (names, Use::Switch)))
    }

    /// Most programs accept any start of a long option.
    fn find_abbreviated(&self, flag: &str) -> Option<(&'a str, Use)> {
        let names = |program: &'a Program| {
            program.options.iter().map(|(name, _)| name).chain(program.when.iter().map(|(name, _)| name))
        };
        let full =
            self.get(|program| names(program).find(|name| flag.len() > 2 && name.starts_with(flag)))?;
        self.find(full)
    }

    /// Whether this is a `--no-dry-run` that undoes an earlier option, by which the other words were read.
    fn is_taken_back(&self, flag: &str) -> bool {
        let start = flag.strip_prefix("--no-").map(|name| format!("--{name}"));
        let mut modes = self.layers.iter().flat_map(|program| program.when.iter());
        start.is_some_and(|start| modes.any(|(name, _)| name.starts_with(&start) && self.flag(name)))
    }

    /// Takes one word of options. Returns whether they were all known.
    fn option(&mut self, arg: &Value) -> bool {
        let (name, attached) = match arg.text.split_once('=') {
            Some((name, _)) => (name, Some(arg.after(name.len() + 1))),
            None => (arg.text.as_str(), None),
        };
        self.has_wild_word |= attached.is_none() && arg.known().is_none() && name.starts_with("--");
        if name.starts_with("--") || (name.len() > 2 && self.find(name).is_some()) {
            let found = self.find(name).or_else(|| self.find_abbreviated(name));
            if found.is_none() && self.is_taken_back(name) {
                self.suspects.push(name.to_owned());
            }
            self.take(name, found, attached);
            return found.is_some() || arg.text.contains('=');
        }
        let mut all_known = true;
        for (at, letter) in arg.text.char_indices().skip(1) {
            let flag = format!("-{letter}");
            let found = self.find(&flag);
            all_known &= found.is_some() || letter.is_ascii_digit();
            if found.is_some_and(|(_, role)| role.takes_value() || role == Use::Suffix) {
                let tail = arg.after(at + letter.len_utf8());
                self.take(&flag, found, (tail.known() != Some("")).then_some(tail));
                return all_known;
            }
            self.take(&flag, found, None);
        }
        self.has_wild_word |= arg.known().is_none();
        all_known
    }

    fn take(&mut self, flag: &str, found: Option<(&str, Use)>, mut value: Option<Value>) {
        let (names, role) = found.unwrap_or((flag, Use::Switch));
        let asks_for_help = matches!(flag, "--help" | "--version");
        self.rehearses |=
            role == Use::DryRun || asks_for_help || flag == "--dry-run" || (flag == "-h" && found.is_none());
        let hides_command = found.is_none() && !asks_for_help && self.operand_use(usize::MAX) == Use::Command;
        if role == Use::Unsafe || (hides_command && !flag.ends_with(|c: char| c.is_ascii_digit())) {
            self.suspects.push(flag.to_owned());
        }
        self.asks_for_help |= asks_for_help;
        if role == Use::Suffix
            && value.is_none()
            && let Some((next, rest)) = self.rest.split_first()
            && next.known() == Some("")
        {
            // BSD's `sed -i ''`.
            self.rest = rest;
        }
        if role.takes_value() {
            if let (None, Some((next, rest))) = (&value, self.rest.split_first()) {
                (value, self.rest) = (Some(next.clone()), rest);
            }
            self.uses.extend(value.clone().map(|value| (role, value)));
            self.rest_starts = role == Use::Command;
            if role == Use::Pair {
                self.rest = self.rest.get(1..).unwrap_or_default();
            }
        }
        for name in names.split(' ') {
            self.flags.push(match &value {
                Some(value) if value.known().is_some() => format!("{name}={}", value.text).into(),
                Some(value) => Word::computed(&format!("{name}={}", value.text)),
                None => name.into(),
            });
        }
        let changed = names.split(' ').find_map(|name| self.get(|program| program.when.get(name)));
        if let Some((_, layer)) =
            changed.filter(|(_, layer)| !self.layers.iter().any(|known| std::ptr::eq(*known, *layer)))
        {
            self.layers.push(layer);
            layer.implies.iter().for_each(|flag| self.take(flag, self.find(flag), None));
        }
    }
}
