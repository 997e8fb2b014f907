//! The text of the files that a session wrote, so that a script is judged by it when it is run.

use std::{path::Path, sync::Arc};

use authz_policy::{Call, Fingerprint};
use cap_pattern::Extent;
use tool_effects::{LastWrite, Written};

use crate::{
    Error,
    session::{Place, Session, State},
};

/// A longer file's text is not kept, so running it is not understood.
const MAX_TEXT_BYTES: usize = 256 << 10;

/// A place that a call writes, and all that it will then hold.
#[derive(Debug)]
pub(crate) struct Writing {
    pub(crate) place: Place,
    text: Option<Arc<str>>,
}

fn name_of(session: &Session, path: &str) -> Fingerprint {
    session.runtime.fingerprint(&["file", path])
}

fn raw_name(file: &Fingerprint) -> String {
    format!("text/{file}")
}

/// The last write to each place.
pub(crate) fn writings(session: &Session, call: &Call<'_>) -> Vec<Writing> {
    if !call.may_write() {
        return Vec::new();
    }
    let named =
        call.writes().filter(|effect| effect.capability().extent() != Extent::Unknown).map(|effect| {
            let (target, text) = (effect.capability(), effect.whole_text());
            let place = if target.extent() == Extent::Tree { Place::Tree } else { Place::File };
            let text = text.filter(|text| text.len() <= MAX_TEXT_BYTES).cloned();
            Writing { place: place(name_of(session, target.target())), text }
        });
    let anywhere = call.writes_anywhere().then_some(Writing { place: Place::Anywhere, text: None });
    let mut writings: Vec<_> = named.chain(anywhere).collect();
    writings.reverse();
    writings.sort_by_key(|writing| writing.place);
    writings.dedup_by_key(|writing| writing.place);
    writings
}

/// Keeps each known text, behind the number of the call that wrote it, and returns those files.
pub(crate) fn keep(session: &Session, call: u64, writings: &[Writing]) -> Result<Vec<Fingerprint>, Error> {
    let known = writings.iter().filter_map(|writing| match writing {
        Writing { place: Place::File(file), text: Some(text) } => Some((*file, text)),
        _ => None,
    });
    known
        .map(|(file, text)| {
            session.keep(&raw_name(&file), format!("{call}\n{text}").as_bytes()).map(|()| file)
        })
        .collect()
}

pub(crate) struct WrittenTexts<'a> {
    pub(crate) session: &'a Session,
    pub(crate) state: &'a State,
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
            .filter_map(|folder| writes.last(Place::Tree(name_of(session, folder))))
            .map(|tree| tree.call)
            .max();
        let rewritten = writes.last(Place::Anywhere).map(|write| write.call);
        let text = |call: u64| {
            let kept = String::from_utf8(session.fetch(&raw_name(&file), "a file's text").ok()?).ok()?;
            Some(kept.strip_prefix(&format!("{call}\n"))?.into())
        };
        match writes.last(Place::File(file)) {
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
