//! Programs that apply a patch.

use super::invocation::Invocation;
use super::value::Value;
use super::{Outcome, Shell};
use crate::Doubt;
use crate::languages::patch::Level;
use crate::path::Folders;
use crate::programs::{Strip, Use};

impl Shell<'_, '_> {
    /// Records what the call's patches change. Returns whether their text is known.
    pub(super) fn apply_patches(
        &mut self,
        call: &Invocation<'_>,
        strip: Strip,
        input: &Value,
        cwds: &Folders,
    ) -> Outcome<bool> {
        let mut texts: Vec<_> = call.values(Use::Code).cloned().collect();
        let mut files: Vec<_> = call.values(Use::Patch).collect();
        let standard_input = Value::new("-");
        if texts.is_empty() && files.is_empty() {
            files.push(&standard_input);
        }
        // A patch that was there before the session is trusted as named, as a script is.
        let mut has_old_file = false;
        for file in files {
            match file.known() {
                Some("-") if self.has_old_input => has_old_file = true,
                Some("-") => texts.push(input.clone()),
                _ if self.is_old_file(file, cwds) => has_old_file = true,
                _ => texts.push(self.text_of(file, cwds)),
            }
        }
        self.recorder.update_step(|step| step.writes_unknown |= has_old_file);
        let level = match call.values_of("-p").last().map(str::parse) {
            None => Level::Default(strip),
            Some(Ok(folders)) => Level::Given(folders),
            Some(Err(_)) => {
                self.recorder.doubt(Doubt::option(call.name(), "-p"));
                Level::Default(strip)
            }
        };
        // Git takes the names in its own format from the repository's root.
        let roots = if call.is(|program| program.pathspecs) { self.top_levels(cwds) } else { Folders::new() };
        let folders = cwds.iter().chain(roots.iter().filter(|root| !cwds.contains(root))).cloned().collect();
        for text in &texts {
            self.recorder.count_text(text.size())?;
            match text.known() {
                Some(text) => self.recorder.patch(text, level, call.flag("-R"), &folders),
                // It is told which file to change.
                None if call.values(Use::Edit).next().is_some() => {}
                None => self.recorder.doubt(Doubt::unsupported("a patch whose text cannot be seen")),
            }
        }
        Ok(!has_old_file && texts.iter().all(|text| text.known().is_some()))
    }
}
