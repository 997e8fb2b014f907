//! From a path or a command as someone typed it to a pattern.

use super::lexicon::World;

const USUAL_BRANCHES: [&str; 9] =
    ["main", "master", "trunk", "develop", "dev", "staging", "production", "prod", "beta"];
/// Words that pick a folder without naming it.
const NOT_NAMES: [&str; 12] = [
    "same", "other", "another", "current", "parent", "home", "working", "wrong", "output", "project",
    "right", "next",
];
const BARE_FILES: [&str; 6] = ["Makefile", "Dockerfile", "LICENSE", "Gemfile", "Justfile", "CODEOWNERS"];
/// Those that run a script which is their operand.
const INTERPRETERS: &str = "{bash,sh,python,python3,node}";

/// Files, as a glob, with one path that it matches.
#[derive(Clone, Debug)]
pub(super) struct Place {
    pub(super) glob: String,
    pub(super) sample: String,
}

pub(super) fn is_usual_branch(word: &str) -> bool {
    USUAL_BRANCHES.contains(&word)
}

pub(super) fn may_be_folder(word: &str) -> bool {
    is_plain(word) && word.is_ascii() && !NOT_NAMES.contains(&word)
}

/// Whether a word in running text is a path. In a file of rules, "CI/CD" and "read/write" must not be taken for one.
pub(super) fn is_bare_path(word: &str, is_in_file: bool) -> bool {
    let first = word.split('/').next().unwrap_or_default();
    let is_product = word.starts_with(char::is_uppercase) && word.ends_with(".js");
    let is_plainly_one = has_extension(word)
        || word.ends_with('/')
        || word.starts_with(['.', '/', '~'])
        || word.contains('*')
        || World::get().folders.has(first);
    is_path(word.trim_start_matches('@'))
        && !is_product
        && (is_plainly_one || !is_in_file || BARE_FILES.contains(&word))
}

/// Whether code is a path, and not a function or a package.
pub(super) fn is_path(code: &str) -> bool {
    let is_known = World::get().folders.has(code) || BARE_FILES.contains(&code);
    is_plain(code) && (code.contains('/') || code.starts_with('.') || has_extension(code) || is_known)
}

/// `./gradlew` or `ci/check.sh`.
pub(super) fn is_script(word: &str) -> bool {
    is_plain(word)
        && (word.ends_with(".sh") || word.strip_prefix("./").is_some_and(|name| !name.contains(['.', '/'])))
}

fn has_extension(name: &str) -> bool {
    name.rsplit_once('.').is_some_and(|(_, extension)| World::get().extensions.has(extension))
}

/// Whether it means the same in a pattern as it does to a person.
fn is_plain(name: &str) -> bool {
    name.contains(char::is_alphanumeric)
        && !name.starts_with('-')
        && !name.contains("..")
        && name.chars().all(|c| c.is_alphanumeric() || "-_./*~+".contains(c))
}

/// As in `.gitignore`, a name with no slash inside it matches at any depth. It covers all that is below it, too.
///
/// A file of rules stands at the root, so by `README.md` or `.env` it means the one beside it.
pub(super) fn place(typed: &str, is_in_file: bool) -> Option<Place> {
    let path = Some(typed.trim_end_matches("/**").trim_end_matches("/*").trim_end_matches('/'))
        .filter(|path| is_plain(path))?;
    let is_file = path == typed && (has_extension(path) || BARE_FILES.contains(&path));
    let root = match path {
        _ if path.starts_with(['/', '~']) => "",
        _ if path.contains('/') => "{workspace}/",
        _ if is_in_file && (path.starts_with('.') || path.chars().take(3).all(char::is_uppercase)) => {
            "{workspace}/"
        }
        _ => "{workspace}/**/",
    };
    let path = path.trim_start_matches("./");
    let sample = path.replace("**/", "").replace('*', "example");
    Some(match is_file {
        true => Place { glob: format!("{root}{path}"), sample },
        false if path == typed && path.starts_with('.') => Place { glob: format!("{root}{path}/**"), sample },
        false => Place { glob: format!("{root}{path}/**"), sample: format!("{sample}/example.txt") },
    })
}

/// `.js` before a word such as "files" is an extension, where `.env` is a name.
pub(super) fn as_extension(typed: &str) -> Option<String> {
    let extension = typed.strip_prefix('.').filter(|extension| *extension != "env")?;
    World::get().extensions.has(extension).then(|| format!("*.{extension}"))
}

/// A command line of plain words, with no placeholder or operator.
#[derive(Clone, Debug)]
pub(super) struct Command {
    words: Vec<String>,
}

impl Command {
    /// Unless the sentence says to run it, it must start with a program that is known.
    pub(super) fn parse(typed: &str, is_run: bool) -> Option<Command> {
        let is_placeholder =
            |word: &&str| word.starts_with(['<', '[']) && word.len() > 2 || matches!(*word, "..." | "…");
        let is_word =
            |word: &&str| word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:@=*+,".contains(c));
        let mut words: Vec<_> = typed.trim_start_matches("$ ").split_whitespace().collect();
        while words.last().is_some_and(is_placeholder) {
            words.pop();
        }
        let (world, program) = (World::get(), words.first()?.to_lowercase());
        let is_known = world.programs.has(&program);
        let is_runnable = is_known
            || program.starts_with("--")
            || is_run
                && !program.contains(['=', '*'])
                && !words.first()?.starts_with(|c: char| c.is_uppercase() || c == '-');
        if !is_runnable || !words.iter().all(is_word) {
            return None;
        }
        let mut words: Vec<_> = words.into_iter().map(String::from).collect();
        if let Some(first) = words.first_mut().filter(|_| is_known) {
            *first = program;
        }
        Some(Command { words })
    }

    pub(super) fn program(&self) -> &str {
        self.words.first().map_or("", String::as_str)
    }

    /// A line that runs it.
    pub(super) fn sample(&self) -> String {
        let line = self.words.join(" ").replace('*', "");
        match self.program() {
            option if option.starts_with("--") => format!("git commit {line}"),
            "python" | "python3" | "node" if self.words.len() == 1 => format!("{line} script"),
            script if is_path(script) && !script.contains('/') => format!("./{line}"),
            _ => line,
        }
    }

    /// The pattern for this very command.
    pub(super) fn pattern(&self) -> String {
        pattern(self.words.iter().map(String::as_str).filter(|&word| word != "--"))
    }

    /// The pattern for running it as a check, on whichever files and with whichever short options.
    pub(super) fn as_prerequisite(&self) -> String {
        let mut words = self.words.iter().map(String::as_str).peekable();
        let mut kept = Vec::from_iter(words.next());
        // An interpreter's script or module is what is run.
        if matches!(self.program(), "python" | "python3" | "node" | "bash" | "sh") {
            kept.extend(words.next_if_eq(&"-m"));
            kept.extend(words.next());
        }
        kept.extend(std::iter::from_fn(|| {
            words.next_if(|word| !word.starts_with(['-', '.']) && !is_path(word))
        }));
        let options = words.take_while(|&word| word != "--");
        pattern(kept.into_iter().chain(options.filter(|word| word.starts_with("--") && !word.contains('='))))
    }
}

fn pattern<'a>(words: impl Iterator<Item = &'a str>) -> String {
    let mut words = words.peekable();
    let program = match words.next().unwrap_or_default() {
        "python" | "python3" => "python{,3}".into(),
        "pip" | "pip3" => "pip{,3}".into(),
        // These take several goals, in any order.
        program @ ("make" | "mvn" | "gradle") if words.peek().is_some_and(|goal| !goal.starts_with('-')) => {
            format!("{program} **")
        }
        option if World::get().git_options.has(option) => format!("git {option}"),
        option if option.starts_with("--") => format!("* {option}"),
        script if is_path(script) => {
            let script = script.trim_start_matches("./").trim_start_matches('/');
            format!("{{**/{script},{INTERPRETERS} {{,*/}}{script}}}")
        }
        program => program.into(),
    };
    words.fold(format!("exec:{program}"), |pattern, word| format!("{pattern} {word}"))
}
