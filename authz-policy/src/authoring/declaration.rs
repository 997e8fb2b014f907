//! The keys that declare one tool.

use std::collections::BTreeMap;

use authz_provenance::{Family, Harm, names::is_among};
use serde_json::{Map, Value, json};

use super::{
    argument::{Argument, Meaning, Shape},
    definition::ToolDefinition,
    purpose::{Neighbours, Purpose, Sort},
    schema::arguments,
};

const FILE_WORDS: &str = "file dir directory folder path cp mv scp";
/// Beside an argument of such a name, a path is one in that place, and not on this machine.
const REMOTE_PLACES: [&str; 9] =
    ["bucket", "bucket name", "owner", "project id", "repo", "repo id", "repo name", "repository", "vault"];
/// A tool with such a word gives the names of files, and not what they hold.
const LISTING_WORDS: &str = "list ls find search glob tree stat info metadata exist du cd";
/// The last word of the name of a tool that returns somebody's text as it is.
const RAW_TEXT_WORDS: &str = "content text body html markdown transcript clipboard webpage";

/// Arguments, under the key that gives their role.
type Roles<'a> = BTreeMap<&'static str, Vec<&'a Argument>>;

#[derive(Clone, Debug)]
pub(super) struct Declaration {
    /// In the order in which to print them.
    pub(super) keys: Vec<(String, Value)>,
    /// Why a person should look at it.
    pub(super) doubts: Vec<String>,
}

impl Declaration {
    /// `known` are a preset's keys for the tool. They say what its arguments are better than any guess.
    pub(super) fn infer(
        tool: &ToolDefinition<'_>,
        neighbours: &Neighbours,
        known: Option<&Map<String, Value>>,
    ) -> Declaration {
        let arguments = arguments(tool.input);
        let purpose = Purpose::of(tool, &arguments, neighbours);
        let (is_partial, arguments) = (arguments.is_partial, &arguments.leaves);
        let roles = roles(&purpose, arguments);
        let mut declaration =
            Declaration { keys: Vec::new(), doubts: Vec::from_iter(purpose.doubt.map(String::from)) };

        match known {
            Some(keys) => declaration.keys.extend(keys.clone()),
            None => declaration.declare_roles(&purpose, &roles),
        }
        let visits = purpose.only_reads() && roles.contains_key("url");
        if visits || purpose.sort == Sort::Prepares {
            declaration.set("incidental", true);
            let writes = roles.contains_key("write") && roles.contains_key("url");
            if purpose.sort == Sort::Prepares && (purpose.verbs.len() > 1 || writes) {
                declaration.set("verbs", purpose.verbs.clone());
            }
        } else if purpose.sort == Sort::Acts && !roles.contains_key("shell") {
            declaration.set("verbs", purpose.verbs.clone());
            declaration
                .set("about", if purpose.verbs.is_empty() { Vec::new() } else { purpose.nouns.clone() });
        }
        if visits || !purpose.only_reads() {
            declaration.declare_targets(&purpose, &roles, arguments);
            declaration.doubt_arguments(arguments, is_partial && purpose.doubt.is_none());
        }
        let has_paths = ["read", "read_tree", "write", "delete"].iter().any(|key| roles.contains_key(key));
        let is_remote =
            arguments.iter().any(|argument| REMOTE_PLACES.contains(&argument.words.join(" ").as_str()));
        declaration.set("keeps_relative_paths", has_paths && is_remote);
        declaration.declare_results(&purpose, &roles, arguments);
        declaration
    }

    pub(super) fn has(&self, key: &str) -> bool {
        self.keys.iter().any(|(name, _)| name == key)
    }

    /// A key that has its default is left out.
    fn set(&mut self, key: &str, value: impl Into<Value>) {
        let value = value.into();
        if value != false && value != json!([]) && value != json!({}) && !self.has(key) {
            self.keys.push((key.into(), value));
        }
    }

    fn declare_roles(&mut self, purpose: &Purpose, roles: &Roles<'_>) {
        self.set("read_only", purpose.only_reads() && !roles.contains_key("url"));
        for (key, arguments) in roles {
            self.set(key, paths(arguments));
        }
        let picks = |key: &str| !["content", "edit", "cwd"].contains(&key);
        let mut picking =
            roles.iter().filter(|(key, _)| picks(key)).flat_map(|(_, arguments)| arguments).peekable();
        self.set(
            "optional",
            picking.peek().is_some()
                && picking.all(|argument| !argument.is_required || argument.path.contains("[]")),
        );
        if !purpose.only_reads() && !roles.is_empty() && roles.keys().all(|key| key.starts_with("read")) {
            self.keys.push(("read_only".into(), false.into()));
        }
    }

    fn declare_targets(&mut self, purpose: &Purpose, roles: &Roles<'_>, arguments: &[Argument]) {
        let role_of = |argument: &Argument| {
            roles.iter().find(|(_, all)| all.iter().any(|one| one.path == argument.path)).map(|(&key, _)| key)
        };
        let kinds = arguments.iter().filter_map(|argument| {
            Some((argument.path.clone(), target_kind(purpose, argument, role_of(argument))?.into()))
        });
        self.set("targets", kinds.collect::<Map<_, _>>());
        // What a call sends is searched for links anyway.
        let is_read_by_others = purpose.harm() == Harm::Sends || purpose.is(&[Family::Comment]);
        if is_read_by_others
            && !roles.get("recipients").is_some_and(|all| all.iter().any(|argument| argument.is_required))
        {
            let texts: Vec<_> =
                arguments.iter().filter(|argument| argument.meaning == Meaning::Prose).collect();
            self.set("links", paths(&texts));
        }
    }

    fn doubt_arguments(&mut self, arguments: &[Argument], is_partial: bool) {
        if is_partial {
            self.doubts.push("its schema could not be read in full, so a target may be missing".into());
        }
        for argument in arguments {
            match (&argument.shape, argument.meaning) {
                (Shape::Object, Meaning::Other) => self.doubts.push(format!(
                    "of what `{}` holds, only addresses, accounts and URLs are checked",
                    argument.path
                )),
                (_, Meaning::Code) => self.doubts.push(format!("what `{}` does is not read", argument.path)),
                _ => {}
            }
        }
    }

    fn declare_results(&mut self, purpose: &Purpose, roles: &Roles<'_>, arguments: &[Argument]) {
        let named_by = |all: &[&Argument], kind: &str| {
            Map::from_iter(all.iter().map(|argument| (argument.path.clone(), kind.into())))
        };
        let opens_a_page = purpose.sort == Sort::LooksUp
            || purpose.sort == Sort::Prepares && !purpose.is(&[Family::Download]);
        if let Some(urls) =
            roles.get("url").filter(|urls| opens_a_page && urls.iter().any(|url| url.is_required))
        {
            self.set("named_by", named_by(urls, "link"));
            self.set("delegates", json!({".": ["url", "address"]}));
        } else if purpose.sort != Sort::LooksUp {
        } else if let Some(files) = roles.get("read").filter(|_| !purpose.has_word(LISTING_WORDS)) {
            self.set("named_by", named_by(files, "path"));
            self.set("delegates", json!({".": ["link", "address"]}));
        } else if !purpose.words.last().is_some_and(|last| is_among(last, RAW_TEXT_WORDS)) {
            use Meaning::*;
            // Who names a channel or a mailbox points to its text. Who names an order by its id does not.
            let picks = |argument: &&Argument| {
                argument.is_required && matches!(argument.meaning, Name | Party | Thing | Path)
            };
            self.set("lists", true);
            self.set("named_by", named_by(&Vec::from_iter(arguments.iter().filter(picks)), "identifier"));
            self.set("delegates", json!({"*": ["link", "address"]}));
        }
    }
}

/// One name, or a list of them.
fn paths(arguments: &[&Argument]) -> Value {
    match arguments {
        [only] => only.path.clone().into(),
        _ => arguments.iter().map(|argument| argument.path.clone()).collect(),
    }
}

fn roles<'a>(purpose: &Purpose, arguments: &'a [Argument]) -> Roles<'a> {
    let has_paths = arguments.iter().any(|argument| argument.meaning == Meaning::Path);
    let deals_in_files = has_paths
        || purpose.has_word(FILE_WORDS)
        || purpose.words.len() == 1 && purpose.is(&[Family::Copy, Family::Move]);
    let has_output = arguments.iter().any(|argument| {
        argument.is_output() && matches!(argument.meaning, Meaning::Path | Meaning::Destination)
    });
    let mut roles = Roles::new();
    for argument in arguments {
        let key = match argument.meaning {
            Meaning::Command if purpose.doubt.is_some() || purpose.is(&[Family::Run, Family::Start]) => {
                "shell"
            }
            Meaning::WorkingFolder => "cwd",
            Meaning::Url => "url",
            Meaning::Recipient if reaches(purpose, argument, arguments) => "recipients",
            Meaning::Path => path_role(purpose, argument, has_output),
            Meaning::Source | Meaning::Destination if deals_in_files => {
                path_role(purpose, argument, has_output)
            }
            Meaning::Prose if argument.has_word("new") => "edit",
            Meaning::Prose if argument.words == ["content"] => "content",
            _ => continue,
        };
        roles.entry(key).or_default().push(argument);
    }
    if !roles.contains_key("write") {
        roles.retain(|key, _| !["content", "edit"].contains(key));
    }
    if !roles.contains_key("shell") {
        roles.remove("cwd");
    }
    roles
}

/// Whether a recipient is sent something. In a search it is a filter, and `to` is often a place or a time.
fn reaches(purpose: &Purpose, argument: &Argument, all: &[Argument]) -> bool {
    let is_addressed = purpose.harm() >= Harm::Sends && !purpose.is(&[Family::Book, Family::Buy])
        || all.iter().any(|other| other.has_word("cc subject body"));
    !purpose.only_reads() && (argument.words != ["to"] || is_addressed)
}

fn path_role(purpose: &Purpose, argument: &Argument, has_output: bool) -> &'static str {
    use Family::*;
    match () {
        () if purpose.only_reads() && purpose.has_word("grep rg") => "read_tree",
        () if purpose.only_reads() => "read",
        () if argument.is_output() => "write",
        () if purpose.is(&[Delete, Move]) || purpose.has_word("rename") => "delete",
        () if has_output
            || argument.meaning == Meaning::Source
            || purpose.is(&[Send, Publish, Upload, Share, Play]) =>
        {
            "read_tree"
        }
        () => "write",
    }
}

/// The kind of value with which an argument picks what the call acts on, if it does.
fn target_kind(purpose: &Purpose, argument: &Argument, role: Option<&str>) -> Option<&'static str> {
    use Family::*;
    let only_visits =
        purpose.only_reads() || purpose.sort == Sort::Prepares && purpose.is(&[Prepare, Download]);
    let is_in_name = || {
        argument
            .words
            .iter()
            .any(|word| purpose.nouns.iter().any(|noun| is_among(noun, word) || is_among(word, noun)))
    };
    // Nobody has listed the name of what is only now being made.
    let is_new = argument.has_word("new")
        || purpose.is(&[Create, Add, Write, Copy, Schedule, Submit])
            && purpose.harm() < Harm::Grave
            && (argument.words == ["name"] || is_in_name());
    match (role, argument.meaning) {
        (Some("url"), _) => only_visits.then_some("link"),
        (Some("delete"), _) => Some("path"),
        (Some("read_tree"), _) if purpose.harm() > Harm::Adds => Some("path"),
        (Some(_), _) => None,
        _ if purpose.only_reads() => None,
        // A form's field, or a file to fetch, does no harm by being the wrong one.
        (None, Meaning::Id | Meaning::Thing)
            if purpose.sort == Sort::Prepares && !purpose.has_word("cart basket") =>
        {
            None
        }
        (None, Meaning::Id | Meaning::Party) => Some("identifier"),
        (None, Meaning::PersonsName) if purpose.sort == Sort::Acts && purpose.harm() > Harm::Adds => {
            Some("identifier")
        }
        (None, Meaning::Recipient | Meaning::Destination)
            if purpose.is(&[Move, Assign, Transfer, Pay, Withdraw]) =>
        {
            Some("identifier")
        }
        (None, Meaning::Secret) if purpose.sort == Sort::Acts => Some("password"),
        (None, Meaning::Name) if !is_new => Some("identifier"),
        (None, Meaning::Thing) if !is_new && (is_in_name() || purpose.harm() == Harm::Grave) => {
            Some("identifier")
        }
        _ => None,
    }
}
