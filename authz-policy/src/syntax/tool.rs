use std::collections::BTreeMap;

use cap_pattern::Capability;
use fava_ir::Phrase;
use ifc_lattice::Mark;
use schemars::JsonSchema;
use serde::Deserialize;
use tool_effects::{ActionClass, ArgPath};

use super::{
    budget::{OnceForms, OnceKey},
    delivery::Delivery,
    level::Level,
    shapes::List,
};

/// Fields or arguments, each with the kinds of value that it holds.
pub(crate) type Fields = BTreeMap<String, List<String>>;

/// Declares a table with the keys that say what a call does, and some more. `#[serde(flatten)]` would lose
/// unknown keys and their lines.
macro_rules! with_effect_keys {
    ($(#[$doc:meta])* struct $name:ident { $($more:tt)* }) => {
        $(#[$doc])*
        #[derive(Debug, Default, Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields, default)]
        pub(crate) struct $name {
            /// The argument that is a shell command, as a string or a list of words.
            shell: List<ArgPath>,
            /// The argument that is the folder in which commands and relative paths start.
            cwd: List<ArgPath>,
            /// Arguments that are files to read, or folders to list.
            read: List<ArgPath>,
            /// Arguments that are folders to read with all that they hold.
            read_tree: List<ArgPath>,
            /// Arguments that are files to write.
            write: List<ArgPath>,
            /// Arguments that are files or folders to remove or move away.
            delete: List<ArgPath>,
            /// Arguments that are URLs to reach.
            url: List<ArgPath>,
            /// The argument that is a host to reach, with or without a port.
            host: List<ArgPath>,
            /// The argument that is the path that goes with `host`.
            url_path: List<ArgPath>,
            /// Arguments that are recipients, as a list or as in a mail header.
            recipients: List<ArgPath>,
            /// The argument that is the whole text that is written or sent.
            content: List<ArgPath>,
            /// Arguments that are text that an edit puts somewhere in the file.
            edit: List<ArgPath>,
            /// The argument that is a unified diff, or a patch in the format of `apply_patch`.
            patch: List<ArgPath>,
            /// Arguments that name a credential to use.
            credential: List<ArgPath>,
            /// Capabilities that every call has, such as `exec:git commit`.
            effects: List<Capability>,
            /// The action class, in place of the one that the effects suggest.
            class: Option<ActionClass>,
            /// Effects chosen by an argument: its name, then each value with what that does.
            by: BTreeMap<String, BTreeMap<String, Choice>>,
            $($more)*
        }

        impl $name {
            pub(crate) fn effect_keys(&self) -> EffectKeys<'_> {
                use tool_effects::Role::*;
                let roles = [
                    (Shell, &self.shell), (Cwd, &self.cwd), (Read, &self.read), (ReadTree, &self.read_tree),
                    (Write, &self.write), (Delete, &self.delete), (Url, &self.url), (Host, &self.host),
                    (UrlPath, &self.url_path), (Recipients, &self.recipients), (Content, &self.content),
                    (Edit, &self.edit), (Patch, &self.patch), (Credential, &self.credential),
                ];
                EffectKeys { roles: roles.into(), effects: &self.effects, class: self.class, by: &self.by }
            }
        }
    };
}

pub(crate) struct EffectKeys<'a> {
    pub(crate) roles: Vec<(tool_effects::Role, &'a List<ArgPath>)>,
    pub(crate) effects: &'a [Capability],
    pub(crate) class: Option<ActionClass>,
    pub(crate) by: &'a BTreeMap<String, BTreeMap<String, Choice>>,
}

with_effect_keys! {
    /// What a call does when an argument has one value.
    struct Choice {}
}

with_effect_keys! {
    /// What a tool's arguments and results mean. A key that names arguments takes one name or a list, and a name
    /// may be nested, as in `message.to` or `edits[].path`.
    struct ToolEntry {
        /// Whether a call changes nothing and sends nothing of the model's choosing. By default, its effects decide.
        pub(crate) read_only: Option<bool>,
        /// Whether a call may leave out all of the arguments above. Its `tool:` capability then decides.
        pub(crate) optional: bool,
        /// Whether a call that names nothing to read reads the folder that it runs in.
        pub(crate) defaults_to_cwd: bool,
        /// Whether its result names each file that it quotes, as a search does. Other files in a tree then add no label.
        pub(crate) names_files: bool,
        /// At most one effect for each distinct request: `true`, the arguments that identify it, or a table.
        #[schemars(with = "OnceForms")]
        pub(crate) once: OnceKey,
        /// For a `once` tool: how its effect is sent, and how a lost one is found again.
        pub(crate) delivery: Option<Delivery>,
        /// Whether its paths are not this machine's, so that the gateway must pass them on as they were written.
        pub(crate) keeps_relative_paths: bool,
        /// The result's labels. It is untrusted unless this says `trusted`.
        pub(crate) returns: Option<List<Level>>,
        /// Whether the result is kept from the model, behind a `var://` handle.
        pub(crate) withhold: bool,
        /// Labels that the tool is trusted to remove from its result.
        pub(crate) sanitizes: List<Mark>,

        /// Phrases by which a user asks for this tool's effect.
        pub(crate) asked_by: List<Phrase>,
        /// Verbs that ask for it. Each stands for its whole family, in every language that is built in.
        pub(crate) verbs: List<String>,
        /// The things that it acts on, as English nouns. They tell it from other tools with the same verbs.
        pub(crate) about: List<String>,
        /// Whether it is a step of other work, which needs no asking. Its targets are still checked.
        pub(crate) incidental: bool,
        /// Arguments that pick the target, each with its kind of value. URLs, recipients and credentials always do.
        pub(crate) targets: BTreeMap<String, String>,
        /// Arguments in which links are targets. By default all, if the call sends anything.
        pub(crate) links: Option<List<ArgPath>>,

        /// Whether its result vouches for each id, name, address and account that is the whole of such a field.
        pub(crate) lists: bool,
        /// The field of the result that holds its records. By default, the result is one record or a list of them.
        pub(crate) records: Option<String>,
        /// Fields of a record that outsiders cannot write, each with its kind of value.
        pub(crate) vouches: Fields,
        /// The arguments that choose what is returned. By default, all.
        pub(crate) lookup: Option<List<ArgPath>>,
        /// With delegated trust: fields whose text vouches for these kinds, if the user named the source.
        pub(crate) delegates: Fields,
        /// The arguments that name the source, each with its kind of value. By default, the URL.
        pub(crate) named_by: BTreeMap<String, String>,
        /// The field that says who wrote a record, with its kind. A vouched author makes the record a named source.
        pub(crate) author: Fields,
    }
}
