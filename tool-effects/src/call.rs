//! Reads a call's arguments by their declared roles.

use std::borrow::Cow;

use cap_pattern::{Capability, Kind};
use serde_json::Value;
use smallvec::SmallVec;

use crate::arg_path::encoded_list;
use crate::doubt::excerpt;
use crate::languages::patch::Level;
use crate::path::Folders;
use crate::programs::Strip;
use crate::recorder::{Access, Change, Recorder};
use crate::{
    ActionClass, ArgPath, ArgumentError, Basis, Doubt, Effects, Limit, Role, ToolSpec, destination, shell,
};

type Texts<'a> = SmallVec<[Cow<'a, str>; 2]>;

pub(crate) fn effects(
    recorder: &mut Recorder<'_>,
    spec: &ToolSpec,
    args: &Value,
    start: &Folders,
) -> Result<Effects, ArgumentError> {
    let merged;
    let spec = if spec.choices.is_empty() {
        spec
    } else {
        merged = chosen_by(spec, args, recorder);
        &merged
    };
    let decoded = Call { spec, args }.decoded();
    Call { spec, args: decoded.as_deref().unwrap_or(args) }.record(recorder, start)?;
    let mut effects = recorder.finish()?;
    (effects.decoded_args, effects.class) = (decoded, spec.class);
    Ok(effects)
}

/// `spec` and the cases that the arguments choose, as one.
fn chosen_by(spec: &ToolSpec, args: &Value, recorder: &mut Recorder<'_>) -> ToolSpec {
    let mut specs = SmallVec::new();
    choose(spec, args, &mut specs, recorder);
    ToolSpec {
        roles: specs.iter().flat_map(|spec| &spec.roles).cloned().collect(),
        fixed: specs.iter().flat_map(|spec| &spec.fixed).cloned().collect(),
        choices: Vec::new(),
        class: specs.iter().filter_map(|spec| spec.class).max(),
        defaults_to_cwd: spec.defaults_to_cwd,
        read_only: specs.iter().any(|spec| spec.read_only),
    }
}

/// Collects `spec` and the cases that the arguments choose.
fn choose<'a>(
    spec: &'a ToolSpec,
    args: &Value,
    chosen: &mut SmallVec<[&'a ToolSpec; 2]>,
    recorder: &mut Recorder<'_>,
) {
    chosen.push(spec);
    for (argument, cases) in &spec.choices {
        let (values, fits) = argument.lookup(args);
        let missing = (values.is_empty() || !fits).then_some(&Value::Null);
        for value in values.into_iter().chain(missing) {
            let key = value.as_str().map_or_else(|| Cow::Owned(value.to_string()), Cow::Borrowed);
            match cases.get(&*key) {
                Some(case) if chosen.iter().any(|&known| std::ptr::eq(known, case)) => {}
                Some(case) => choose(case, args, chosen, recorder),
                None => recorder.doubt(Doubt::UnlistedValue {
                    argument: argument.to_string(),
                    value: excerpt(&value.to_string()),
                }),
            }
        }
    }
}

struct Call<'a> {
    spec: &'a ToolSpec,
    args: &'a Value,
}

impl<'a> Call<'a> {
    fn roles(&self) -> impl Iterator<Item = &'a (Role, ArgPath)> + use<'a> {
        self.spec.roles.iter()
    }

    fn fixed(&self) -> impl Iterator<Item = &'a Capability> + use<'a> {
        self.spec.fixed.iter()
    }

    /// The arguments with lists that came as strings decoded, if there are any.
    fn decoded(&self) -> Option<Box<Value>> {
        let mut decoded = None;
        for (_, argument) in self.roles().filter(|(role, _)| role.takes_list()) {
            let (values, fits) = argument.lookup(self.args);
            if !fits || values.iter().any(|value| encoded_list(value).is_some()) {
                argument.decode(decoded.get_or_insert_with(|| Box::new(self.args.clone())));
            }
        }
        decoded
    }

    fn each_text(
        &self,
        role: Role,
        argument: &ArgPath,
        mut take: impl FnMut(Cow<'a, str>) -> Result<(), ArgumentError>,
    ) -> Result<(), ArgumentError> {
        let expected = if role.is_target() { "a string or a list of strings" } else { "a string" };
        let wrong = |expected| ArgumentError::WrongType { argument: argument.to_string(), expected };
        let (values, true) = argument.lookup(self.args) else { return Err(wrong("nested as its path says")) };
        let text = |item: &'a Value| match (item, role) {
            (Value::String(text), Role::Content | Role::Edit) => Ok(Cow::Borrowed(text.as_str())),
            (Value::String(text), _) if memchr::memchr(0, text.as_bytes()).is_some() => {
                Err(ArgumentError::Nul { argument: argument.to_string() })
            }
            (Value::String(text), _) => {
                let limit = match role {
                    Role::Shell => Limit::CommandBytes,
                    Role::Patch => Limit::TextBytes,
                    _ => Limit::PathBytes,
                };
                limit.check(text.len())?;
                Ok(Cow::Borrowed(text.as_str()))
            }
            (Value::Number(id), Role::Recipients) => Ok(Cow::Owned(id.to_string())),
            _ => Err(wrong(expected)),
        };
        for &value in &values {
            let items = match value {
                Value::Array(items) if role.is_target() => items.as_slice(),
                value => std::slice::from_ref(value),
            };
            for item in items {
                take(text(item)?)?;
            }
        }
        Ok(())
    }

    fn texts(&self, role: Role, argument: &ArgPath) -> Result<Texts<'a>, ArgumentError> {
        let mut texts = Texts::new();
        self.each_text(role, argument, |text| {
            texts.push(text);
            Ok(())
        })?;
        Ok(texts)
    }

    fn all(&self, wanted: Role) -> Result<Texts<'a>, ArgumentError> {
        let mut all = Texts::new();
        for (role, argument) in self.roles().filter(|(role, _)| *role == wanted) {
            all.extend(self.texts(*role, argument)?);
        }
        Ok(all)
    }

    fn record(&self, recorder: &mut Recorder<'_>, start: &Folders) -> Result<(), ArgumentError> {
        let mut given = Folders::new();
        for (_, argument) in self.roles().filter(|(role, _)| *role == Role::Cwd) {
            for folder in self.texts(Role::Cwd, argument)? {
                given.extend(start.iter().map(|start| recorder.folder(start, &folder)));
            }
        }
        let cwds = if given.is_empty() { start } else { &given };

        let runs_commands = |(role, _): &(Role, ArgPath)| *role == Role::Shell;
        let only_commands =
            self.roles().any(runs_commands) && self.roles().all(|(role, _)| !role.takes_list());
        if !only_commands || self.fixed().any(|capability| capability.kind() != Kind::Exec) {
            recorder.begin_step(cwds).implied_by_success = true;
        }
        let mut targets = 0;
        for (role, argument) in self.roles().filter(|(role, _)| role.takes_list()) {
            self.each_text(*role, argument, |text| {
                targets += usize::from(self.record_target(recorder, *role, &text, cwds)?);
                Ok(())
            })?;
        }
        if targets == 0 && self.spec.defaults_to_cwd {
            for (role, _) in self.roles().filter(|(role, _)| matches!(role, Role::Read | Role::ReadTree)) {
                targets += usize::from(self.record_target(recorder, *role, ".", cwds)?);
            }
        }
        for capability in self.fixed().filter(|capability| capability.kind() != Kind::Exec) {
            recorder.push(capability.clone(), Basis::Stated);
        }
        for capability in self.fixed().filter(|capability| capability.kind() == Kind::Exec) {
            shell::run_words(recorder, capability.words(), cwds)?;
        }
        for (role, argument) in self.roles().filter(|role| runs_commands(role)) {
            let is_argv = argument.select(self.args).any(Value::is_array);
            let texts = self.texts(*role, argument)?;
            targets += texts.len();
            if is_argv {
                shell::run_words(
                    recorder,
                    &texts.iter().map(|word| (&**word).into()).collect::<Vec<_>>(),
                    cwds,
                )?;
            } else {
                texts.iter().try_for_each(|script| shell::run_script(recorder, script, cwds))?;
            }
        }
        if targets == 0 && self.fixed().next().is_none() {
            self.record_nothing(recorder)?;
        }
        Ok(())
    }

    /// Returns whether `text` named anything.
    fn record_target(
        &self,
        recorder: &mut Recorder<'_>,
        role: Role,
        text: &str,
        cwds: &Folders,
    ) -> Result<bool, ArgumentError> {
        match role {
            Role::Read => recorder.tool_path(&Access::read(), text, cwds),
            Role::ReadTree => recorder.tool_path(&Access::read().recursive(true), text, cwds),
            Role::Write => recorder.tool_path(&Access::write(self.change()?), text, cwds),
            Role::Delete => {
                recorder.tool_path(&Access::delete().recursive(true), text, cwds);
                // What is moved can be read in its new place.
                if self.roles().any(|(role, _)| *role == Role::Write) {
                    recorder.update_step(|step| step.moves = true);
                    recorder.tool_path(&Access::read().basis(Basis::Implied).recursive(true), text, cwds);
                }
            }
            Role::Url => recorder.url(text, Basis::Stated),
            Role::Host => {
                let paths = self.all(Role::UrlPath)?;
                for path in paths.iter().map(|path| &**path).chain(paths.is_empty().then_some("")) {
                    // Tools join the two as text, so `@other.example` or `.other.example` would change the host.
                    if path.starts_with(['@', '.', ':']) {
                        recorder.doubt(Doubt::destination(&format!("{text}{path}")));
                    }
                    recorder.url(&format!("{text}/{}", path.trim_start_matches('/')), Basis::Stated);
                }
            }
            Role::Recipients => match destination::recipients(text) {
                Some(all) if all.is_empty() => return Ok(false),
                Some(all) => {
                    all.into_iter().for_each(|one| recorder.push(Capability::send(one), Basis::Stated))
                }
                None => recorder.unknown(Kind::Send, Basis::Stated, Doubt::destination(text)),
            },
            Role::Credential => recorder.push(Capability::credential(text), Basis::Stated),
            Role::Patch => recorder.patch(text, Level::Default(Strip::Prefix), false, cwds),
            Role::Shell | Role::Cwd | Role::UrlPath | Role::Content | Role::Edit => {}
        }
        recorder.within_limits()?;
        Ok(true)
    }

    fn change(&self) -> Result<Change, ArgumentError> {
        Ok(match (self.all(Role::Content)?.as_slice(), self.all(Role::Edit)?.as_slice()) {
            ([], []) => Change::Unknown,
            ([whole], []) => Change::Replace((&**whole).into()),
            (wholes, edits) => Change::Edit(Some([wholes, edits].concat().join("\n").into())),
        })
    }

    /// A call that names no target is fine only if its tool declares none.
    fn record_nothing(&self, recorder: &mut Recorder<'_>) -> Result<(), ArgumentError> {
        let targets = self.roles().filter(|(role, _)| role.is_target());
        let expected: Vec<_> = targets.map(|(_, argument)| format!("`{argument}`")).collect();
        if !expected.is_empty() && !recorder.has_doubts() {
            return Err(ArgumentError::Missing { expected: expected.join(", ") });
        }
        let read_only = self.spec.read_only;
        recorder.update_step(|step| {
            step.keeps_state = !read_only;
            step.class = Some(if read_only { ActionClass::Retrieval } else { ActionClass::OtherTool });
        });
        Ok(())
    }
}
