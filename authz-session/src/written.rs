//! The text of the files that a session wrote, so that a script is judged by it when it is run.

use std::{path::Path, sync::Arc};

use authz_policy::eval::Call;
use authz_provenance::Fingerprint;
use cap_pattern::Extent;
use tool_effects::{LastWrite, Written};

use crate::{change::WriteTarget, error::Error, session::Session, state::State};

/// A longer file's text is not kept, so running it is not understood.
const MAX_TEXT_BYTES: usize = 256 << 10;

/// A file or folder that a call writes, and all that it will then hold.
#[derive(Debug)]
pub struct FileWrite {
    pub target: WriteTarget,
    text: Option<Arc<str>>,
}

fn name_of(session: &Session, path: &str) -> Fingerprint {
    session.environment.fingerprint(&["file", path])
}

fn vault_name(file: &Fingerprint) -> String {
    format!("text/{file}")
}

/// The call's last write to each file and folder.
pub fn of_call(session: &Session, call: &Call<'_>) -> Vec<FileWrite> {
    if !call.may_write() {
        return Vec::new();
    }
    let named =
        call.writes().filter(|effect| effect.capability().extent() != Extent::Unknown).map(|effect| {
            let name = name_of(session, effect.capability().target());
            let is_tree = effect.capability().extent() == Extent::Tree;
            FileWrite {
                target: if is_tree { WriteTarget::Tree(name) } else { WriteTarget::File(name) },
                text: effect.whole_text().filter(|text| text.len() <= MAX_TEXT_BYTES).cloned(),
            }
        });
    let anywhere = call.writes_anywhere().then_some(FileWrite { target: WriteTarget::Anywhere, text: None });
    let mut writes: Vec<_> = named.chain(anywhere).collect();
    writes.reverse();
    writes.sort_by_key(|write| write.target);
    writes.dedup_by_key(|write| write.target);
    writes
}

/// Keeps each known text, behind the number of the call that wrote it, and returns those files.
pub fn keep(session: &Session, call: u64, writes: &[FileWrite]) -> Result<Vec<Fingerprint>, Error> {
    let known = writes.iter().filter_map(|write| match write {
        FileWrite { target: WriteTarget::File(file), text: Some(text) } => Some((*file, text)),
        _ => None,
    });
    known
        .map(|(file, text)| {
            session.keep(&vault_name(&file), format!("{call}\n{text}").as_bytes()).map(|()| file)
        })
        .collect()
}

/// Tells the analyzer what the session has written.
#[derive(Debug)]
pub struct WrittenTexts<'a> {
    pub session: &'a Session,
    pub state: &'a State,
}

impl Written for WrittenTexts<'_> {
    fn last_write(&self, path: &str) -> LastWrite {
        let (session, writes) = (self.session, &self.state.writes);
        if writes.is_empty() {
            return LastWrite::Never;
        }
        let file = name_of(session, path);
        let folders = Path::new(path).ancestors().take_while(|_| writes.any_tree()).filter_map(Path::to_str);
        let overwritten = folders
            .filter_map(|folder| writes.last(WriteTarget::Tree(name_of(session, folder))))
            .map(|tree| tree.call)
            .max();
        let rewritten = writes.last(WriteTarget::Anywhere).map(|write| write.call);
        let text = |call: u64| {
            let kept = String::from_utf8(session.fetch(&vault_name(&file), "a file's text").ok()?).ok()?;
            Some(kept.strip_prefix(&format!("{call}\n"))?.into())
        };
        match writes.last(WriteTarget::File(file)) {
            None if overwritten.is_none() => LastWrite::Never,
            Some(write)
                if write.is_known && overwritten <= Some(write.call) && rewritten < Some(write.call) =>
            {
                text(write.call).map_or(LastWrite::Unknown, LastWrite::Text)
            }
            _ => LastWrite::Unknown,
        }
    }
}
