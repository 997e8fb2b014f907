//! The key that signs a journal's checkpoints. It is made on first use.

use std::{fs, path::PathBuf, time::SystemTime};

use agent_authz::{
    audit::{self, Checkpoint, Did, Notary, SigningKey},
    load_or_make_key,
};
use anyhow::Context;

use super::State;

impl State {
    pub(crate) fn signing_key(&self) -> anyhow::Result<SigningKey> {
        Ok(match self {
            State::Folder(_, folder) => folder.signing_key()?,
            #[cfg(feature = "postgres")]
            State::Database(_) => load_or_make_key(&self.needed_key_file()?)?,
        })
    }

    pub(crate) fn notary(&self) -> anyhow::Result<Notary> {
        Ok(Notary::new(self.journal(), self.signing_key()?))
    }

    pub(crate) fn checkpoint(&self) -> anyhow::Result<Checkpoint> {
        Ok(match self {
            State::Folder(_, folder) => folder.checkpoint(SystemTime::now())?,
            #[cfg(feature = "postgres")]
            State::Database(_) => self.notary()?.checkpoint(SystemTime::now())?,
        })
    }

    /// The copy of a checkpoint that lies beside the journal.
    pub(crate) fn kept_checkpoint(&self) -> anyhow::Result<Option<Checkpoint>> {
        Ok(match self {
            State::Folder(_, folder) => folder.kept_checkpoint()?,
            #[cfg(feature = "postgres")]
            State::Database(_) => None,
        })
    }

    /// A database's journal is signed only if a key is named for it.
    pub(crate) fn can_sign(&self) -> bool {
        self.key_file().is_some()
    }

    /// Who signs the journal, if anyone has yet.
    pub(crate) fn signer(&self) -> anyhow::Result<Option<Did>> {
        self.key_file()
            .filter(|path| path.exists())
            .map(|path| Ok(load_or_make_key(&path)?.did()))
            .transpose()
    }

    /// The new key is stored before it signs, so running this again completes a rotation that was cut off.
    pub(crate) fn rotate_key(&self) -> anyhow::Result<Did> {
        let (mut notary, current) = (self.notary()?, self.needed_key_file()?);
        let next = current.with_added_extension("next");
        let key = load_or_make_key(&next)?;
        match notary.rotate(key.clone(), SystemTime::now()) {
            Err(audit::Error::WrongKey { current, .. }) if current == key.did() => {}
            rotated => drop(rotated?),
        }
        fs::rename(next, current)?;
        Ok(key.did())
    }

    fn key_file(&self) -> Option<PathBuf> {
        match self {
            State::Folder(path, _) => Some(path.join("journal.key")),
            // In the database, it would be open to whoever can change the journal.
            #[cfg(feature = "postgres")]
            State::Database(_) => std::env::var_os("AGENT_AUTHZ_JOURNAL_KEY").map(PathBuf::from),
        }
    }

    fn needed_key_file(&self) -> anyhow::Result<PathBuf> {
        self.key_file()
            .context("to sign a database's journal, name the key's file in AGENT_AUTHZ_JOURNAL_KEY")
    }
}
