//! Which capabilities the calls of a tool can have.

use std::collections::BTreeSet;

use authz_policy::compile::Tool;
use cap_pattern::{Capability, Extent, Kind};
use serde_json::Value;
use tool_effects::{Analyzer, Basis, NothingWritten, Role, ToolSpec};

#[derive(Debug, Default)]
pub(crate) struct ToolShape {
    /// The kinds of capability whose target a call can choose.
    pub(crate) named: BTreeSet<Kind>,
    /// The kinds that can come with what it names.
    pub(crate) implied: BTreeSet<Kind>,
    /// What every call names.
    pub(crate) always: Vec<Capability>,
    /// What some calls name.
    pub(crate) sometimes: Vec<Capability>,
    pub(crate) is_shell: bool,
    /// Whether one call can run several commands.
    pub(crate) runs_lines: bool,
    pub(crate) read_only: Option<bool>,
}

impl ToolShape {
    pub(crate) fn of(tool: &Tool, analyzer: &Analyzer) -> ToolShape {
        let mut shape =
            ToolShape { is_shell: tool.is_shell, read_only: tool.read_only, ..ToolShape::default() };
        for (role, _) in tool.spec.arguments() {
            shape.add_role(role);
        }
        shape.always = tool.always.iter().flat_map(|fixed| shape.expand(fixed, analyzer)).collect();
        let chosen: BTreeSet<_> = tool.forms.iter().flat_map(|form| &form.effects).collect();
        shape.sometimes = chosen.into_iter().flat_map(|fixed| shape.expand(fixed, analyzer)).collect();

        let commands = shape.always.iter().chain(&shape.sometimes).filter(|fixed| fixed.kind() == Kind::Exec);
        shape.runs_lines = tool.is_shell || commands.count() > 1;
        if shape.runs_lines {
            shape.sometimes.append(&mut shape.always);
        }
        // A link's own name comes with its target.
        shape.implied.extend(shape.named.iter().filter(|kind| kind.is_file()));
        shape
    }

    fn add_role(&mut self, role: Role) {
        let any = || Kind::ALL.into_iter().filter(|&kind| kind != Kind::Tool);
        match role {
            Role::Cwd | Role::UrlPath | Role::Content | Role::Edit => {}
            Role::Read | Role::ReadTree => self.named.extend([Kind::FileRead]),
            Role::Write => self.named.extend([Kind::FileWrite]),
            Role::Delete => self.named.extend([Kind::FileWrite, Kind::FileDelete]),
            Role::Patch => {
                self.named.extend([Kind::FileWrite, Kind::FileDelete]);
                self.implied.insert(Kind::FileRead);
            }
            Role::Url | Role::Host => self.named.extend([Kind::Net]),
            Role::Recipients => self.named.extend([Kind::Send]),
            Role::Credential => self.named.extend([Kind::Credential]),
            _ => {
                self.named.extend(any());
                self.implied.extend(any());
            }
        }
    }

    /// The exact capabilities that a declared effect comes to. A command also brings the effects that the table of
    /// programs gives it, and since its files depend on where it runs, those are added by their kinds.
    fn expand(&mut self, fixed: &Capability, analyzer: &Analyzer) -> Vec<Capability> {
        let spec = ToolSpec::new().always(fixed.clone());
        let Ok(effects) = analyzer.effects(Some(&spec), &Value::Null, &NothingWritten) else {
            self.add_role(Role::Shell);
            return Vec::new();
        };
        let mut exact = Vec::new();
        for effect in effects.iter() {
            let capability = effect.capability();
            if effect.basis() != Basis::Stated {
                self.implied.insert(capability.kind());
            } else if capability.extent() != Extent::Exact || capability.kind() != fixed.kind() {
                self.named.insert(capability.kind());
            } else {
                exact.push(capability.clone());
            }
        }
        exact
    }
}
