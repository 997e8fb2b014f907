//! The key that signs a journal's checkpoints. It is made on first use.

use std::{
    fs,
    path::{Path, PathBuf},
    time::SystemTime,
};

use agent_authz::{
    audit::{self, Did, Notary, SigningKey},
    token,
};
use anyhow::Context;

use super::State;

impl State {
    pub(crate) fn notary(&self) -> anyhow::Result<Notary> {
        Ok(Notary::new(self.journal(), key_in(&self.needed_key_file()?)?))
    }

    /// Who signs the journal, if anyone has yet.
    pub(crate) fn signer(&self) -> anyhow::Result<Option<Did>> {
        self.key_file().filter(|path| path.exists()).map(|path| Ok(key_in(&path)?.did())).transpose()
    }

    /// The new key is stored before it signs, so running this again completes a rotation that was cut off.
    pub(crate) fn rotate_key(&self) -> anyhow::Result<Did> {
        let (mut notary, current) = (self.notary()?, self.needed_key_file()?);
        let next = current.with_added_extension("next");
        let key = key_in(&next)?;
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

fn key_in(path: &Path) -> anyhow::Result<SigningKey> {
    // If another process saves one first, that is the one to load.
    if let Err(error) = token::SigningKey::generate()?.save(path)
        && !path.exists()
    {
        return Err(error.into());
    }
    Ok(SigningKey::from_seed(token::SigningKey::load(path)?.expose_seed()))
}
