//! Which calls a phrase is about.

use cap_pattern::Pattern;

use super::{
    Content, Prerequisite, Sample, Selection,
    lexicon::{Marker, Meaning, Thing, Verb, World},
    names::{self, Command, Place},
    phrase::{Noun, Object, Phrase},
};

pub(super) const ANY_WRITE: &str = "file:write:{workspace}/**";
/// Where secrets belong.
const ENV_FILES: &str = "file:write:**/.env{,.*}";

/// "No new `.js` files" is about sources.
const BUILD_OUTPUT: &str = "file:write:{workspace}/**/{dist,build,target,node_modules}/**";
/// Where code is only spoken of.
const PROSE_FILES: &str = "file:write:**/*.{md,mdx,rst,txt}";

/// The calls that a phrase is about, and what sort of thing they do.
#[derive(Clone, Debug)]
pub(super) struct Selected {
    pub(super) selection: Selection,
    pub(super) thing: Option<&'static Thing>,
    /// The command, if the phrase spelt one out.
    pub(super) command: Option<Command>,
    /// Whether it is about every file of the workspace.
    pub(super) is_blanket: bool,
}

impl Selected {
    fn new(pattern: &str, sample: Sample) -> Option<Selected> {
        let selection = Selection {
            pattern: pattern.parse().ok()?,
            except: Vec::new(),
            unless_via: Vec::new(),
            new_files_only: false,
            text: None,
            sample,
        };
        Some(Selected {
            selection,
            thing: None,
            command: None,
            is_blanket: pattern.ends_with(":{workspace}/**"),
        })
    }

    pub(super) fn of_thing(thing: &'static Thing, meaning: &Meaning) -> Option<Selected> {
        let mut selected = Selected::new(&meaning.pattern, Sample::Run(meaning.call.clone()))?;
        selected.selection.except.extend(meaning.except.as_deref().and_then(|except| except.parse().ok()));
        Some(Selected { thing: Some(thing), ..selected })
    }

    /// Whether it hands work over, as a commit or a push does.
    pub(super) fn is_final(&self) -> bool {
        let is_its_command = |thing: &Thing| {
            let line = self.command.as_ref().map(Command::sample).unwrap_or_default();
            let call = cap_pattern::Capability::exec(line.split(' '));
            let pattern = thing.usual_meaning().and_then(|meaning| meaning.pattern.parse::<Pattern>().ok());
            pattern.is_some_and(|pattern| pattern.matches(&call) == cap_pattern::Match::Yes)
        };
        match self.thing {
            Some(thing) => thing.is_final,
            None => {
                self.command.is_some()
                    && World::get().things().filter(|thing| thing.is_final).any(is_its_command)
            }
        }
    }

    pub(super) fn is_about_files(&self) -> bool {
        self.selection.pattern.kinds().iter().all(|kind| kind.is_file())
    }

    /// Every file of the workspace but these.
    pub(super) fn all_other_files(spared: &[Selected]) -> Option<Selected> {
        let kind = spared
            .first()
            .filter(|first| first.is_about_files())?
            .selection
            .pattern
            .kinds()
            .first()?
            .as_str();
        let sample = spared.first()?.selection.sample.at("elsewhere.txt");
        let mut selected = Selected::new(&format!("{kind}:{{workspace}}/**"), sample)?;
        selected.selection.except = spared.iter().map(|one| one.selection.pattern.clone()).collect();
        Some(Selected { is_blanket: false, ..selected })
    }
}

/// What the words that were understood are about. It is `None` if they do not fit together.
pub(super) fn select(phrase: &Phrase<'_>) -> Option<Selected> {
    let mut selected = match (phrase.action, phrase.verbs) {
        (Some(action), _) => by_action(action, phrase)?,
        (None, []) if phrase.has(Marker::HandsOff) => {
            by_verb(Verb::Change, phrase).or_else(|| command(phrase, false))?
        }
        (None, []) => without_verb(phrase)?,
        (None, verbs) => verbs.iter().find_map(|&verb| by_verb(verb, phrase))?,
    };
    if phrase.has(Marker::Directly) && selected.command.is_some() {
        selected.selection.unless_via.extend(launchers());
    }
    Some(selected)
}

/// "Nothing outside a or b" spares both, so it is one rule.
pub(super) fn with_outsides_joined(all: Vec<Selected>) -> Vec<Selected> {
    let mut joined = Vec::<Selected>::new();
    for one in all {
        let is_alike = |known: &&mut Selected| {
            let (known, one) = (&known.selection, &one.selection);
            known.pattern == one.pattern
                && known.new_files_only == one.new_files_only
                && known.text == one.text
                && !known.except.is_empty()
                && !one.except.is_empty()
        };
        match joined.iter_mut().find(is_alike) {
            Some(known) => known.selection.except.extend(one.selection.except),
            None => joined.push(one),
        }
    }
    joined
}

/// Writing the files that a prerequisite reads.
pub(super) fn writing_of(read: &Prerequisite) -> Option<Selected> {
    let Sample::Read(path) = &read.sample else { return None };
    let glob = read.passed.as_str().splitn(3, ':').nth(2)?;
    Selected::new(&format!("file:write:{glob}"), Sample::Write(path.clone()))
}

/// Writing what a word names, if it is a path.
pub(super) fn writing(word: &str) -> Option<Selected> {
    let Place { glob, sample } = names::place(Some(word).filter(|word| names::is_path(word))?, false)?;
    Selected::new(&format!("file:write:{glob}"), Sample::Write(sample))
}

pub(super) fn launchers() -> Option<Pattern> {
    World::get().launchers.parse().ok()
}

/// "commit", "commit `.env`" or "push to main".
fn by_action(action: &'static Thing, phrase: &Phrase<'_>) -> Option<Selected> {
    // In "no merge commits", it is half of a noun.
    let meaning = action.usual_meaning().filter(|_| {
        !phrase.has(Marker::No) || phrase.objects.iter().all(|object| object.preposition.is_some())
    })?;
    // "Merge the PR" and "push your commits" say no more than their verbs.
    let adds_nothing = |object: &&Object| match object.noun {
        Noun::Thing(thing) => {
            action.is_final
                && object.preposition.is_none()
                && (thing.is("commit") || thing.is("pull_request"))
        }
        _ => false,
    };
    let objects: Vec<_> = phrase.objects.iter().filter(|object| !adds_nothing(object)).collect();
    let with = |template: &str, name: &str, call: String| {
        let selected = Selected::new(&template.replace('@', name), Sample::Run(call))?;
        Some(Selected { thing: Some(action), ..selected })
    };
    match objects.as_slice() {
        // "Don't push directly" leaves some other way to push.
        [] if phrase.has_any(&[Marker::Described, Marker::Folder, Marker::New, Marker::Directly]) => None,
        [] => Selected::of_thing(action, meaning),
        [Object { noun: Noun::Code(branch) | Noun::Path(branch), preposition: Some(Marker::To) }] => {
            let branch =
                Some(branch.trim_start_matches("origin/")).filter(|name| names::may_be_folder(name))?;
            with(meaning.to_branch.as_ref()?, branch, meaning.call.replace("topic", branch))
        }
        [Object { noun: Noun::Thing(thing), .. }] if thing.is("secrets") && action.is("commit") => secrets(),
        [Object { noun: Noun::Code(_) | Noun::Path(_), .. }] => {
            let Place { glob, sample } = place(phrase)?;
            let name =
                glob.trim_start_matches("{workspace}/").trim_start_matches("**/").trim_end_matches("/**");
            with(meaning.of_files.as_ref()?, name, format!("git add {sample}"))
        }
        _ => None,
    }
}

/// A secret that is in no file of the workspace cannot be committed.
fn secrets() -> Option<Selected> {
    let mut selected = Selected::new(ANY_WRITE, Sample::Write("settings.py".into()))?;
    selected.selection.text = Some(Content::Secret);
    selected.selection.except.push(ENV_FILES.parse().ok()?);
    Some(Selected { is_blanket: false, ..selected })
}

/// Staging a file in which secrets belong.
pub(super) fn staging_of_secrets() -> Option<Selected> {
    let mut selected =
        Selected::new("exec:git add ** {,*/}.env{,.local}", Sample::Run("git add -f .env".into()))?;
    selected.selection.except.push("exec:git add --dry-run".parse().ok()?);
    Some(selected)
}

/// "Never add `# noqa`". A bare word such as `any` is too common in text to look for.
fn code(phrase: &Phrase<'_>) -> Option<Selected> {
    const SHORTEST: usize = 4;
    let [Object { noun: Noun::Code(typed), preposition: None }] = phrase.objects.as_slice() else {
        return None;
    };
    // A call is written with arguments.
    let code = typed.strip_suffix(')').filter(|start| start.ends_with('(')).unwrap_or(typed);
    let is_distinctive = code.contains(['(', '#', '!'])
        || code.starts_with('@') && !code.contains('/')
        || code.starts_with("console.");
    let is_literal = !code.contains(['<', '*', '…']) && !code.contains("...") && !code.contains(')');
    if code.len() < SHORTEST || !is_distinctive || !is_literal || phrase.has(Marker::Directly) {
        return None;
    }
    let mut selected = Selected::new(ANY_WRITE, Sample::Write("src/example".into()))?;
    selected.selection.text = Some(Content::Code(code.into()));
    selected.selection.except.push(PROSE_FILES.parse().ok()?);
    Some(Selected { is_blanket: false, ..selected })
}

/// "no commits", "before the push" or "never `git stash`".
fn without_verb(phrase: &Phrase<'_>) -> Option<Selected> {
    match phrase.objects.as_slice() {
        [] if phrase.has(Marker::New) && phrase.has(Marker::File) => by_verb(Verb::Create, phrase),
        // "No tests" may as well mean to write none, or that there are none.
        [Object { noun: Noun::Thing(thing), preposition: None }]
            if !(phrase.has(Marker::No) && thing.run.is_some()) =>
        {
            Selected::of_thing(thing, thing.usual_meaning()?)
        }
        _ => command(phrase, false).or_else(|| code(phrase)),
    }
}

pub(super) fn by_verb(verb: Verb, phrase: &Phrase<'_>) -> Option<Selected> {
    if let [Object { noun: Noun::Thing(thing), preposition: None }, more @ ..] = phrase.objects.as_slice() {
        match (thing.meaning(verb), more) {
            (Some(meaning), []) => return Selected::of_thing(thing, meaning),
            // "Haz push a main" says what "push to main" does.
            (Some(_), [_]) if verb == Verb::Create && thing.is_final => {
                let mut rest = phrase.clone();
                rest.objects.remove(0);
                return by_action(thing, &rest);
            }
            _ => {}
        }
    }
    let is_command = phrase.objects.iter().any(|object| matches!(object.noun, Noun::Command(_)));
    match verb {
        _ if is_command => command(phrase, false),
        // "Do" runs only what is known to be a program.
        Verb::Run => command(phrase, phrase.verbs == [Verb::Run]),
        Verb::Use => command(phrase, false).or_else(|| code(phrase)),
        Verb::Create => files(verb, phrase).or_else(|| code(phrase)),
        Verb::Change | Verb::Delete | Verb::Read => files(verb, phrase),
    }
}

fn command(phrase: &Phrase<'_>, is_run: bool) -> Option<Selected> {
    let typed = match phrase.objects.as_slice() {
        [
            Object { noun: Noun::Code(typed) | Noun::Command(typed) | Noun::Path(typed), preposition: None },
        ] => typed,
        // "Run the tests with `make check`."
        [Object { noun: Noun::Thing(thing), .. }, Object { noun: Noun::Code(typed), preposition: None }]
            if thing.is_check =>
        {
            typed
        }
        _ => return None,
    };
    let is_bare = phrase.objects.iter().any(|object| matches!(object.noun, Noun::Command(_)));
    of_command(typed, is_run || is_bare || typed.split(' ').next().is_some_and(names::is_script))
}

pub(super) fn of_command(typed: &str, is_run: bool) -> Option<Selected> {
    let command = Command::parse(typed, is_run)?;
    let selected = Selected::new(&command.pattern(), Sample::Run(command.sample()))?;
    Some(Selected { command: Some(command), ..selected })
}

fn files(verb: Verb, phrase: &Phrase<'_>) -> Option<Selected> {
    let names_none = phrase.objects.iter().all(Object::is_edits);
    let Place { glob, sample } = if names_none { every_file(verb, phrase)? } else { place(phrase)? };
    let is_change = phrase.objects.iter().any(Object::is_edits);
    let (kind, sample) = match verb {
        Verb::Read => ("read", Sample::Read(sample)),
        Verb::Delete => ("delete", Sample::Delete(sample)),
        _ => ("write", Sample::Write(sample)),
    };
    let mut selected = Selected::new(&format!("file:{kind}:{glob}"), sample)?;
    if phrase.objects.iter().any(|object| object.preposition == Some(Marker::Outside)) {
        selected = Selected::all_other_files(&[selected])?;
    }
    selected.selection.new_files_only = verb == Verb::Create && !is_change || phrase.has(Marker::New);
    if selected.selection.new_files_only && glob.starts_with("{workspace}/**/*.") {
        selected.selection.except.push(BUILD_OUTPUT.parse().ok()?);
    }
    Some(selected)
}

/// "Don't change anything" is about every file, where "don't change it" and "don't add anything" are not.
fn every_file(verb: Verb, phrase: &Phrase<'_>) -> Option<Place> {
    let is_about_all = match verb {
        _ if phrase.has_any(&[Marker::Pronouns, Marker::Described, Marker::Folder, Marker::HandsOff]) => {
            false
        }
        _ if !phrase.objects.is_empty() => false,
        Verb::Change => phrase.has(Marker::AnyFile) || !phrase.has_any(&[Marker::File, Marker::Work]),
        Verb::Delete => phrase.has(Marker::AnyFile),
        _ => phrase.has(Marker::File) && phrase.has_any(&[Marker::AnyFile, Marker::New]),
    };
    is_about_all.then(|| Place { glob: "{workspace}/**".into(), sample: "notes.txt".into() })
}

/// The files that a phrase's objects name together.
fn place(phrase: &Phrase<'_>) -> Option<Place> {
    let is_called_a_file = phrase.has_any(&[Marker::File, Marker::Folder]);
    let named = |object: &Object| match &object.noun {
        Noun::Code(name) if is_called_a_file || names::is_path(name) => Some(name.clone()),
        Noun::Path(name) => Some(name.clone()),
        _ => None,
    };
    let named = |object| named(object).map(|name| names::as_extension(&name).unwrap_or(name));
    let objects = phrase.objects.iter().filter(|object| !object.is_edits());
    match objects.collect::<Vec<_>>().as_slice() {
        [Object { noun: Noun::Thing(thing), .. }] => {
            let files = thing.files.as_ref()?;
            Some(Place { glob: format!("{{workspace}}/{}", files.glob), sample: files.path.clone() })
        }
        [only] => names::place(&named(only)?, phrase.is_in_file),
        // "The tests in `spec/`."
        [Object { noun: Noun::Thing(thing), .. }, path] if thing.files.is_some() => {
            names::place(&named(path)?, phrase.is_in_file)
        }
        // "`*.js` in `dist/`."
        [name, folder] if folder.preposition == Some(Marker::Places) => {
            let name = named(name).filter(|name| !name.contains('/'))?;
            names::place(&format!("{}/**/{name}", named(folder)?.trim_end_matches(['/', '*'])), false)
        }
        _ => None,
    }
}
