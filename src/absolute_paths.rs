//! A tool in another process may start a relative path from a folder of its own, and so open a file that was never
//! judged.

use authz_policy::compile::Form;
use serde_json::Value;
use tool_effects::Role;

use crate::{Authorizer, Builder};

impl Builder {
    /// Gives each permit's [arguments](crate::Permit::args) the absolute paths that were judged, in place of relative
    /// ones. A tool that is declared with `keeps_relative_paths` is left alone.
    pub fn absolute_paths(mut self) -> Builder {
        self.options.absolute_paths = true;
        self
    }
}

impl Authorizer {
    /// Does so if the builder asked for it. Symlinks and `..` stay as they were written.
    pub(crate) fn make_paths_absolute(&self, tool: &str, args: &mut Value) {
        if !self.runtime.options.absolute_paths {
            return;
        }
        let (analyzer, tools) = (&self.policy().analyzer, &self.policy().tools);
        let Some(tool) = tools.get(tool).filter(|tool| !tool.keeps_relative_paths) else { return };
        let chosen = tool.forms.iter().filter(|form| is_chosen(form, args));
        let arguments: Vec<_> = chosen.flat_map(|form| &form.arguments).collect();
        // Where a call names its folder, its other paths start from that.
        let has_folder =
            arguments.iter().any(|(role, path)| *role == Role::Cwd && path.select(args).next().is_some());
        let is_from_workspace = |role: Role| match role {
            Role::Cwd => true,
            Role::Read | Role::ReadTree | Role::Write | Role::Delete => !has_folder,
            _ => false,
        };
        for (_, argument) in arguments.into_iter().filter(|(role, _)| is_from_workspace(*role)) {
            argument.edit_texts(args, &mut |path| {
                if let Some(whole) = absolute(path, analyzer.workspace(), analyzer.home()) {
                    *path = whole;
                }
            });
        }
    }
}

fn is_chosen(form: &Form, args: &Value) -> bool {
    form.choices.iter().all(|(name, value)| {
        let given = name.split('.').try_fold(args, |within, key| within.get(key));
        given.is_none_or(|given| given.as_str().is_none_or(|given| given == value))
    })
}

/// `None` if it is absolute already, or is no path.
fn absolute(path: &str, workspace: &str, home: Option<&str>) -> Option<String> {
    let is_url = path.get(..5).is_some_and(|scheme| scheme.eq_ignore_ascii_case("file:"));
    match path.strip_prefix('~') {
        Some(rest) if rest.is_empty() || rest.starts_with('/') => Some(format!("{}{rest}", home?)),
        Some(_) => None,
        None if path.is_empty() || is_url || std::path::Path::new(path).has_root() => None,
        None if path == "." => Some(workspace.into()),
        None => Some(format!("{}/{}", workspace.trim_end_matches('/'), path.trim_start_matches("./"))),
    }
}
