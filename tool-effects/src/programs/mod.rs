//! What programs do with their words, as data.

mod builtin;
mod option_list;

use std::collections::BTreeMap;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use self::option_list::OptionList;
use crate::ActionClass;

/// The program table. A key is a program's name, or several names separated by spaces.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Programs {
    own: Table<Program>,
    /// Whether the built-in table lies under these entries.
    #[serde(skip)]
    has_builtin: bool,
}

/// Entries under all their names. Each keeps the list of its names.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(from = "BTreeMap<String, T>")]
#[schemars(with = "BTreeMap<String, T>", rename = "TableOf{T}")]
pub(crate) struct Table<T>(BTreeMap<String, Arc<(String, T)>>);

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<T> From<BTreeMap<String, T>> for Table<T> {
    fn from(entries: BTreeMap<String, T>) -> Self {
        let mut table = BTreeMap::new();
        for entry in entries.into_iter().map(Arc::new) {
            table.extend(entry.0.split_whitespace().map(|name| (name.to_owned(), entry.clone())));
        }
        Self(table)
    }
}

impl<T> Table<T> {
    /// The entry's names, and the entry.
    pub(crate) fn get(&self, name: &str) -> Option<(&str, &T)> {
        self.0.get(name).map(|entry| (entry.0.as_str(), &entry.1))
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&str, &T)> {
        self.0.iter().map(|(name, entry)| (name.as_str(), &entry.1))
    }
}

/// A program or a subcommand. A key that is left out is inherited from the program above.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Program {
    /// Entries whose keys it shares. By custom, the name of one that is only there to be shared starts with `@`.
    pub(crate) like: Vec<String>,
    /// Options by their spellings, which are separated by spaces.
    pub(crate) options: Table<Use>,
    /// Options whose role is `switch`, separated by commas.
    pub(crate) switches: OptionList,
    /// Options whose role is `text`, separated by commas.
    pub(crate) texts: OptionList,
    /// Whether an option that is not listed is harmless. By default it is a doubt, unless the operands are `unknown`.
    pub(crate) any_options: Option<bool>,
    /// Whether its options end at the first operand.
    pub(crate) options_first: Option<bool>,
    /// Whether `-name` is one option, which may also be spelt `--name`.
    pub(crate) single_dash: Option<bool>,
    /// Options that count only before the subcommand.
    pub(crate) before: Table<Use>,
    /// What the operands are, in order. The last entry repeats.
    pub(crate) operands: Option<Vec<Use>>,
    /// What the last of two or more operands is.
    pub(crate) last: Option<Use>,
    /// Whether it works on the current folder when it is given no path.
    pub(crate) defaults_to_cwd: Option<bool>,
    /// Whether it takes folders with all that they hold.
    pub(crate) recursive: Option<bool>,
    /// Whether it leaves out names that start with a dot.
    pub(crate) skips_hidden: Option<bool>,
    /// Whether it follows symlinks inside folders.
    pub(crate) follows_links: Option<bool>,
    /// What it changes. The default is `unknown`.
    pub(crate) writes: Option<Writes>,
    /// Whether it reaches hosts that it does not name.
    pub(crate) network: Option<bool>,
    /// Where its writes are unknown, they put text from elsewhere into files, as a patch does.
    pub(crate) rewrites: Option<bool>,
    /// How it relates to the command that it runs.
    pub(crate) wraps: Option<Wraps>,
    /// The language of the code that it runs.
    pub(crate) language: Option<Language>,
    /// Whether the script operand is the code itself.
    pub(crate) inline: Option<bool>,
    /// Whether it writes the operands that it reads.
    pub(crate) in_place: Option<bool>,
    /// Whether its first word is options even without a dash.
    pub(crate) dashless: Option<bool>,
    /// Whether a folder or an exclusion bears only on the operands after it.
    pub(crate) ordered: Option<bool>,
    /// Whether an operand `name=value` sets the option `name`.
    pub(crate) keyed: Option<bool>,
    /// Whether a path may be `host:path`.
    pub(crate) remote_paths: Option<bool>,
    /// Whether it saves each URL under the URL's file name.
    pub(crate) saves: Option<bool>,
    /// Whether it expands `{a,b}` and `[a-z]` in URLs and in the names of uploads, as curl does.
    pub(crate) globs: Option<bool>,
    /// Whether it writes anywhere below the folder that it works in.
    pub(crate) extracts: Option<bool>,
    /// Whether it makes links in place of copies.
    pub(crate) links: Option<bool>,
    /// Whether it may exit with 0 although the command that it runs does not.
    pub(crate) hides_status: Option<bool>,
    /// Whether the command that it runs gets other variables.
    pub(crate) clears_variables: Option<bool>,
    /// Files of commands that it runs. If the session wrote one, it is searched for restricted commands.
    pub(crate) recipes: Option<Vec<String>>,
    /// Whether it removes from the destination what the source lacks.
    pub(crate) prunes: Option<bool>,
    /// Whether a first word such as `+nightly` picks a toolchain.
    pub(crate) toolchain: Option<bool>,
    /// Under `when`: other options that this one amounts to.
    pub(crate) implies: Vec<String>,
    /// Whether this subcommand does what the program of its name does, as `uv pip` does.
    pub(crate) stands_alone: Option<bool>,
    /// Another command that does the same, such as `docker rm`. Rules that restrict may name either.
    pub(crate) same_as: Option<String>,
    /// The command that it amounts to if its operands are files and not a branch, as `git checkout` is `git restore`.
    pub(crate) with_paths: Option<String>,
    /// Whether what it removes can be had back, as after `git rm`.
    pub(crate) recoverable: Option<bool>,
    /// Whether `-`, as a path that it writes, is the standard output.
    pub(crate) dash_is_output: Option<bool>,
    /// What it may add to the name of an archive, such as `.zip`.
    pub(crate) extension: Option<String>,
    /// Whether its paths are git's pathspecs.
    pub(crate) pathspecs: Option<bool>,
    /// Whether it compares two whole folders if one is outside the repository, as `git diff` does.
    pub(crate) compares: Option<bool>,
    /// That it applies a patch, and how it finds the files that the patch names unless `-p` is given.
    pub(crate) patches: Option<Strip>,
    /// What it prints.
    pub(crate) prints: Option<Prints>,
    /// What it prints for one operand that names a place, as `go env GOPATH` does by default.
    pub(crate) places: BTreeMap<String, String>,
    /// Whether the file that `-o` names becomes a compiled program.
    pub(crate) compiles: Option<bool>,
    /// Its action class.
    pub(crate) class: Option<ActionClass>,
    /// Subcommands. `*` stands for any that is not listed.
    pub(crate) commands: Table<Program>,
    /// Keys that change when an option is given.
    pub(crate) when: Table<Program>,
}

/// What an operand or an option's value is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Use {
    /// An option without a value.
    Switch,
    /// An option without a value, with which the program does not do its real work.
    DryRun,
    /// An option that changes what runs or what the other words mean.
    Unsafe,
    /// An option whose value, if it has one, is attached.
    Suffix,
    /// An option that edits in place. Its value, if it has one, is attached, and ends the name of each backup.
    Backup,
    /// A word that may be a path, a URL or the start of a command.
    Unknown,
    /// A word that may be a path that is written.
    MaybeWrite,
    /// An archive, which is written if the operands are read, and read otherwise. After `-f`, it may be `host:path`.
    Archive,
    /// An option with two values, both text.
    Pair,
    /// An option with two values: a name, and a path that is read.
    NamedFile,
    /// A glob for files and folders that are left out.
    ExcludeAny,
    /// A package's name, URL or path.
    Package,
    /// A file of commands, such as a makefile.
    Recipe,
    /// A folder that a container may read and write.
    Mount,
    /// An ssh option or command.
    SshOption,
    /// Options for Go's linker, some of which name a program to run.
    LinkerFlags,
    /// The key of a git setting, which the next operand sets.
    GitKey,
    /// `NAME=value`, or text.
    Variable,
    /// A git refspec, in which `+` forces and `:` deletes.
    Refspec,
    /// The mark that a batch's items replace.
    Placeholder,
    /// Text that names nothing.
    Text,
    /// A path that is read.
    Read,
    /// A path that is listed, but whose tree is not read.
    List,
    /// A path of which only names, sizes and the like are shown, and no file's content.
    Name,
    /// A file that holds a patch.
    Patch,
    /// A database's name, URL or connection string.
    Database,
    /// A word that may be a path that is read, such as a revision.
    MaybeRead,
    /// A path that is written.
    Write,
    /// A path that is read and written.
    Edit,
    /// A path whose mode or times change.
    Touch,
    /// A path that is given the standard input.
    Tee,
    /// A path that is removed.
    Delete,
    /// A path that is moved away.
    Move,
    /// Where the other paths are copied or moved to.
    Destination,
    /// Where a link to the other paths is made.
    Link,
    /// The folder that the program works in.
    Cwd,
    /// A URL.
    Url,
    /// A URL or `user@host:path`, or else a name or a path.
    Remote,
    /// `user@host`.
    Host,
    /// Text, or `@file`, which is read.
    Data,
    /// A form's field, in which `name@file`, `name=@file` and `name=<file` are read.
    Field,
    /// A glob for the only file names that are touched.
    Include,
    /// A glob for file names that are left out.
    Exclude,
    /// A glob for folder names that are left out.
    ExcludeFolder,
    /// A `git -c` setting.
    GitConfig,
    /// The start of a command.
    Command,
    /// Code in the program's language.
    Code,
    /// A file of code, followed by its arguments.
    Script,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Writes {
    /// Only the paths that it names.
    Named,
    /// Also its own bookkeeping, such as an index or a build cache.
    Own,
    /// Its own bookkeeping, or any file if it is given operands.
    UnlessOperands,
    /// Any file.
    Unknown,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Wraps {
    /// Only the inner command needs an allow.
    Transparent,
    /// Both need an allow.
    Privileged,
    /// Only the outer command needs an allow.
    Launcher,
    /// Only the inner command needs an allow. It gets its standard input as operands.
    Batch,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Language {
    /// Judged as commands.
    Shell,
    /// Searched for commands that run programs or open files.
    Sed,
    /// Searched for commands that run programs or open files.
    Awk,
    /// Searched for modules that it loads.
    Jq,
    /// Searched for psql's commands that run programs or open files.
    Sql,
    /// Searched for paths and URLs in string literals.
    Other,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Strip {
    /// Without the first folder, which is usually `a/` or `b/`.
    Prefix,
    /// Without any folder.
    Folders,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Prints {
    /// Anything.
    Unknown,
    /// Its words, as `echo` does.
    Words,
    /// Its words in a format, as `printf` does.
    Format,
    /// A number, if it is given no file.
    Number,
    /// A number, if it is given at most one file.
    Count,
    /// A date in the format that it is given.
    Date,
    /// Its input, or its one file.
    Input,
    /// Some of the lines of its input.
    Lines,
    /// Paths below those that it reads.
    Paths,
    /// The working folder.
    Cwd,
    /// The folder of the path that it is given.
    Parent,
    /// The last name of that path.
    Name,
    /// That path, resolved.
    RealPath,
    /// The root of the git repository.
    Repository,
    /// A new path under `/tmp`, or one that fills in a template.
    TemporaryPath,
    /// One of its `places`.
    Place,
}

impl Program {
    /// All the spellings of an option, and its role.
    pub(crate) fn option(&self, flag: &str) -> Option<(&str, Use)> {
        (self.options.get(flag).map(|(names, role)| (names, *role)))
            .or_else(|| Some((self.switches.get(flag)?, Use::Switch)))
            .or_else(|| Some((self.texts.get(flag)?, Use::Text)))
    }

    /// Every spelling of every option, those with a role of their own first.
    pub(crate) fn spellings(&self) -> impl Iterator<Item = &str> {
        (self.options.iter().map(|(name, _)| name))
            .chain(self.when.iter().map(|(name, _)| name))
            .chain(self.switches.spellings())
            .chain(self.texts.spellings())
    }
}

impl Use {
    pub(crate) fn takes_value(self) -> bool {
        !matches!(self, Self::Switch | Self::DryRun | Self::Unsafe | Self::Suffix | Self::Backup)
    }

    /// Whether the rest of a word such as `-ofile` is the option's value.
    pub(crate) fn takes_tail(self) -> bool {
        self.takes_value() || matches!(self, Self::Suffix | Self::Backup)
    }
}

/// `python` for `python3.12`.
pub(crate) fn unversioned(name: &str) -> &str {
    name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.')
}

impl Programs {
    /// The programs that coding agents commonly use.
    pub fn builtin() -> Self {
        Self { own: Table::default(), has_builtin: true }
    }

    /// Adds the programs of `other`. Each replaces an entry of the same name.
    pub fn extend(&mut self, other: Self) {
        if other.has_builtin {
            self.own.0.retain(|name, _| builtin::get(name).is_none());
            self.has_builtin = true;
        }
        self.own.0.extend(other.own.0);
    }

    /// The entries that `program` is like, then `program`.
    pub(crate) fn with_shared<'a>(&'a self, program: &'a Program) -> impl Iterator<Item = &'a Program> {
        program.like.iter().filter_map(|name| self.get(name)).chain([program])
    }

    /// Finds `python3.12` under `python` too.
    pub(crate) fn get(&self, name: &str) -> Option<&Program> {
        let named = |name| match self.own.get(name) {
            Some((_, program)) => Some(program),
            None => self.has_builtin.then(|| builtin::get(name)).flatten(),
        };
        named(name).or_else(|| named(unversioned(name)))
    }
}
