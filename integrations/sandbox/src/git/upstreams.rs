//! `git checkout --track` keeps a branch's upstream in `.git/config`, which also names programs to run. So the command
//! works on a copy, and only upstreams are brought back from it.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
};

use super::{
    repository::{Repository, is_plain_file},
    settings::{config, entries},
};
use crate::{
    access::{Access, Places},
    setup::{INSIDE, Notes, Setup, private_folder},
};

const KEYS: &str = r"^branch\..*\.(remote|merge|rebase)$";

/// How much a run may add to the settings.
const MAX_GROWTH: u64 = 16 << 10;

/// Dropping it saves the upstreams that the command has changed.
#[derive(Debug)]
pub(super) struct Upstreams {
    settings: PathBuf,
    /// What they held at the start.
    original: Vec<u8>,
    copy: PathBuf,
    notes: Notes,
}

impl Upstreams {
    /// There are none to collect unless the program can make branches, and can read but not write the settings.
    pub(super) fn collect(
        repository: &Repository,
        places: &Places,
        setup: &mut Setup,
        notes: &Notes,
    ) -> io::Result<Option<Upstreams>> {
        let settings = repository.common_folder.join("config");
        if places.access(&repository.common_folder) != Access::Write
            || places.access(&settings) != Access::Read
            || !is_plain_file(&settings)
        {
            return Ok(None);
        }
        let (original, copy) = (fs::read(&settings)?, setup.folder().join("config"));
        fs::write(&copy, &original)?;
        setup.mounts.push((copy.clone(), settings.clone(), Access::Read));
        setup.mounts.push((copy.clone(), Path::new(INSIDE).join("config"), Access::Write));
        Ok(Some(Upstreams { settings, original, copy, notes: notes.clone() }))
    }

    fn save(&self) -> io::Result<()> {
        if self.copy.metadata()?.len() > self.original.len() as u64 + MAX_GROWTH {
            return Err(io::Error::other(format!("the settings grew by more than {MAX_GROWTH} bytes")));
        }
        if fs::read(&self.copy)? == self.original {
            return Ok(());
        }
        let folder = private_folder()?;
        let draft = folder.path().join("config");
        fs::write(&draft, &self.original)?;
        let before = BTreeMap::from_iter(entries(&draft, &[], KEYS)?);
        let after = BTreeMap::from_iter(entries(&self.copy, &[], KEYS)?);

        // This is git's own lock, which ends when the file is removed.
        let lock = self.settings.with_extension("lock");
        File::create_new(&lock)?;
        let saved = self.apply(&draft, &before, &after);
        fs::remove_file(lock).and(saved)
    }

    fn apply(
        &self,
        draft: &Path,
        before: &BTreeMap<String, String>,
        after: &BTreeMap<String, String>,
    ) -> io::Result<()> {
        fs::write(draft, fs::read(&self.settings)?)?;
        let remotes = entries(draft, &[], r"^remote\..*\.url$")?;
        for key in before.keys().filter(|key| !after.contains_key(*key)) {
            config(draft, &["--unset-all", key])?;
        }
        for (key, value) in after.iter().filter(|(key, value)| before.get(*key) != Some(value)) {
            // A URL in place of a remote's name would redirect the user's next push.
            let is_known =
                || value == "." || remotes.iter().any(|(key, _)| *key == format!("remote.{value}.url"));
            if key.ends_with(".remote") && !is_known() {
                self.notes.add(format!("{key:?} was not saved, since it names no remote of the repository"));
            } else {
                config(draft, &["--replace-all", "--", key, value])?;
            }
        }
        // In place, since a new file would undo the mount in any other sandbox that is running.
        let (edited, mut settings) = (fs::read(draft)?, File::options().write(true).open(&self.settings)?);
        settings.write_all(&edited)?;
        settings.set_len(edited.len() as u64)
    }
}

impl Drop for Upstreams {
    fn drop(&mut self) {
        if let Err(error) = self.save() {
            tracing::warn!(%error, "the upstreams of branches were not saved");
            self.notes.add(format!("the upstreams of branches were not saved: {error}"));
        }
    }
}
