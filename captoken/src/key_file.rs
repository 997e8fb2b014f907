//! Keys on disk, as PKCS #8 PEM: the form that `openssl genpkey -algorithm ed25519` writes.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use ed25519_dalek::pkcs8::spki::der::pem::LineEnding;
use ed25519_dalek::pkcs8::{DecodePrivateKey, EncodePrivateKey, KeypairBytes};
use zeroize::Zeroizing;

use crate::envelope::trim;
use crate::{Error, Limit, SigningKey};

/// Many times a key's size, so that reading never moves the secret to a larger buffer.
const MAX_BYTES: usize = 4096;

impl SigningKey {
    /// Reads the text of a key file.
    pub fn from_pem(text: &str) -> Result<Self, Error> {
        // A key that was pasted may be indented, or have spaces at the ends of its lines.
        let mut tidy = Zeroizing::new(String::with_capacity(text.len() + 1));
        tidy.extend(trim(text).lines().flat_map(|line| [line.trim(), "\n"]));
        ed25519_dalek::SigningKey::from_pkcs8_pem(&tidy).map(Self).map_err(|_| Error::BadKey)
    }

    /// Reads a key file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        with_file(path.as_ref(), |path| {
            let mut text = Zeroizing::new(String::with_capacity(2 * MAX_BYTES));
            let length = File::open(path)?.take(MAX_BYTES as u64 + 1).read_to_string(&mut text)?;
            let key = if length > MAX_BYTES {
                Err(Error::TooLarge(Limit::Bytes(MAX_BYTES)))
            } else {
                Self::from_pem(&text)
            };
            key.map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error))
        })
    }

    /// Writes a new key file, which on Unix only its owner can read. An existing file is never replaced.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        // Without the optional public half, which OpenSSL 3.0 cannot read.
        let key = KeypairBytes { secret_key: *self.expose_seed(), public_key: None };
        let text = key.to_pkcs8_pem(LineEnding::LF).map_err(|_| Error::BadKey)?;
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        with_file(path.as_ref(), |path| {
            let mut file = options.write(true).create_new(true).open(path)?;
            file.write_all(text.as_bytes())?;
            file.sync_all()
        })
    }
}

fn with_file<T>(path: &Path, work: impl FnOnce(&Path) -> io::Result<T>) -> Result<T, Error> {
    work(path).map_err(|cause| Error::KeyFile { path: path.to_owned(), cause })
}
