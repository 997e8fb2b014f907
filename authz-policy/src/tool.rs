use std::collections::BTreeMap;

use cap_pattern::Capability;
use fava_graph::{Evidence, Labelling};
use fava_ir::Phrase;
use ifc_lattice::Mark;
use tool_effects::{ArgPath, Role, ToolSpec};

use crate::{
    PolicyError,
    error::Place,
    format::{EffectKeys, Fields, Level, Once, Sharers, ToolEntry},
    provenance::{Kind, ResultRules, TargetRules},
};

/// The built-in tool that stands for sending the context to a model. Its `endpoint` argument is a URL.
pub const MODEL_TOOL: &str = "@model";

pub(crate) type Tools = foldhash::HashMap<String, Tool>;

/// A tool's declaration, checked.
#[derive(Debug, Default)]
pub(crate) struct Tool {
    /// Its `tool:` capability, once it has a name. Each call borrows this.
    pub(crate) itself: Option<Capability>,
    pub(crate) spec: ToolSpec,
    /// The effects that every call has.
    pub(crate) always: Vec<Capability>,
    pub(crate) has_choices: bool,
    pub(crate) is_shell: bool,
    pub(crate) read_only: Option<bool>,
    pub(crate) is_optional: bool,
    pub(crate) once: Option<Once>,
    /// The top-level arguments that are recipients.
    pub(crate) addressing: Vec<String>,
    /// `None` leaves it to the `trusted` rules.
    pub(crate) returns: Option<Vec<Labelling>>,
    pub(crate) withholds: bool,
    pub(crate) sanitizes: Vec<Mark>,
    pub(crate) asked_by: Vec<Phrase>,
    pub(crate) is_incidental: bool,
    pub(crate) targets: TargetRules,
    pub(crate) results: ResultRules,
}

impl Tool {
    pub(crate) fn model() -> Option<Tool> {
        let spec = ToolSpec::new().arg(Role::Url, "endpoint".parse().ok()?);
        Some(Tool { spec, read_only: Some(true), returns: Some(Vec::new()), ..Tool::default() })
    }

    pub(crate) fn new(entry: &ToolEntry, place: Place) -> Result<Tool, PolicyError> {
        let mut spec = spec(entry.effect_keys(), &place)?;
        if entry.read_only == Some(true) {
            spec = spec.read_only();
        }
        let arguments = spec.arguments();
        let with = |wanted| arguments.iter().filter(move |(role, _)| *role == wanted).map(|&(_, path)| path);
        let or_urls = |mut declared: Vec<(ArgPath, Kind)>, always: bool| {
            let more = with(Role::Url).filter(|&url| {
                (always || declared.is_empty()) && declared.iter().all(|(path, _)| path != url)
            });
            let more: Vec<_> = more.map(|url| (url.clone(), Kind::Url)).collect();
            declared.extend(more);
            declared
        };
        let targets = or_urls(typed_arguments(&entry.targets, &place)?, true);
        let named_by = or_urls(typed_arguments(&entry.named_by, &place)?, false);
        if !entry.delegates.is_empty() && named_by.is_empty() && entry.author.is_empty() {
            return Err(
                place.error("`delegates` needs `named_by`, `author` or `url`, to tell which source it is")
            );
        }
        if entry.once.0.as_ref().is_some_and(|once| once.scope != Sharers::Session && once.window.is_none()) {
            return Err(place.error("`once` needs a `window` if its scope is wider than the session"));
        }
        Ok(Tool {
            itself: None,
            always: entry.effect_keys().effects.into(),
            has_choices: !entry.effect_keys().by.is_empty(),
            is_shell: with(Role::Shell).next().is_some(),
            read_only: entry.read_only,
            is_optional: entry.optional,
            once: entry.once.0.clone(),
            addressing: with(Role::Recipients).map(ArgPath::to_string).collect(),
            returns: entry.returns.as_ref().map(|levels| returned(levels, &place)).transpose()?,
            withholds: entry.withhold,
            sanitizes: entry.sanitizes.to_vec(),
            asked_by: entry.asked_by.to_vec(),
            is_incidental: entry.incidental,
            targets: TargetRules {
                covers_recipients: with(Role::Recipients).next().is_some()
                    && with(Role::Recipients)
                        .all(|recipient| targets.iter().any(|(path, _)| path == recipient)),
                arguments: targets,
                links: entry.links.as_deref().map(Vec::from),
                authors: with(Role::Content).chain(with(Role::Edit)).next().is_some(),
            },
            results: ResultRules {
                records: entry.records.clone(),
                vouches: typed_fields(&entry.vouches),
                lookup: entry.lookup.as_deref().map(Vec::from),
                delegates: typed_fields(&entry.delegates),
                named_by,
                author: typed_fields(&entry.author),
            },
            spec,
        })
    }
}

fn spec(keys: EffectKeys<'_>, place: &Place) -> Result<ToolSpec, PolicyError> {
    let arguments =
        keys.roles.iter().flat_map(|&(role, paths)| paths.iter().map(move |path| (role, path.clone())));
    let mut declared = arguments.fold(ToolSpec::new(), |spec, (role, path)| spec.arg(role, path));
    declared = keys.effects.iter().cloned().fold(declared, ToolSpec::always);
    declared = keys.class.into_iter().fold(declared, ToolSpec::class);
    for (argument, choices) in keys.by {
        for (value, choice) in choices {
            let argument = argument.parse().map_err(|error| place.error(error))?;
            declared = declared.when(argument, value, spec(choice.effect_keys(), place)?);
        }
    }
    Ok(declared)
}

fn returned(levels: &[Level], place: &Place) -> Result<Vec<Labelling>, PolicyError> {
    let mut marks: Vec<_> = levels.iter().filter_map(Level::mark).collect();
    match (levels.contains(&Level::Trusted), marks.contains(&Mark::Untrusted)) {
        (true, true) => return Err(place.error("`returns` says both `trusted` and `untrusted`")),
        (false, false) => marks.push(Mark::Untrusted),
        _ => {}
    }
    Ok(marks.into_iter().map(|mark| Labelling::new(mark, Evidence::note(place.to_string()))).collect())
}

fn typed_arguments(
    table: &BTreeMap<String, String>,
    place: &Place,
) -> Result<Vec<(ArgPath, Kind)>, PolicyError> {
    table
        .iter()
        .map(|(path, kind)| Ok((path.parse().map_err(|error| place.error(error))?, kind.clone().into())))
        .collect()
}

fn typed_fields(table: &Fields) -> Vec<(String, Kind)> {
    table
        .iter()
        .flat_map(|(field, kinds)| kinds.iter().map(|kind| (field.clone(), kind.clone().into())))
        .collect()
}
