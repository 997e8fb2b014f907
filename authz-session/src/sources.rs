//! The names of the senders, sites and files that untrusted values came from. The journal has only their hashes.

use authz_provenance::{Fingerprint, Source};

use crate::{
    codec::{decode, encode},
    error::Error,
    session::Session,
};

impl Session {
    pub fn keep_source(&self, fingerprint: &Fingerprint, source: &Source) -> Result<(), Error> {
        self.keep(&vault_name(fingerprint), &encode(&[source])?)
    }

    /// The source with this hash, unless its name has been erased.
    pub fn source(&self, fingerprint: &Fingerprint) -> Option<Source> {
        decode(0, &self.fetch(&vault_name(fingerprint), "a source's name").ok()?).ok()?.pop()
    }
}

fn vault_name(fingerprint: &Fingerprint) -> String {
    format!("source/{fingerprint}")
}
