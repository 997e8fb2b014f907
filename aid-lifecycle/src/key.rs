use std::{fmt, str::FromStr};

use ed25519_dalek::{Signer, VerifyingKey};
use serde::{Deserialize, Serialize};
use zeroize::Zeroizing;

use crate::{Error, crypto::message};

/// The Ed25519 key of a boundary, a holder or an approver. It is zeroized on drop, and prints only its public half.
#[derive(Clone)]
pub struct SigningKey(ed25519_dalek::SigningKey);

impl SigningKey {
    /// A new key, from the system's randomness.
    pub fn generate() -> Result<Self, Error> {
        let mut seed = Zeroizing::new([0; 32]);
        getrandom::fill(&mut *seed).map(|()| Self::from_seed(&seed)).map_err(|_| Error::Randomness)
    }

    /// The key of a stored seed.
    pub fn from_seed(seed: &[u8; 32]) -> Self {
        Self(seed.into())
    }

    /// The secret, for storage.
    pub fn expose_seed(&self) -> &[u8; 32] {
        self.0.as_bytes()
    }

    /// The public half.
    pub fn public(&self) -> PublicKey {
        PublicKey(self.0.verifying_key().to_bytes())
    }

    pub(crate) fn sign(&self, purpose: &str, content: &impl Serialize) -> Signature {
        Signature(self.0.sign(message(purpose, content).as_bytes()).to_bytes())
    }

    /// Quicker than asking the public half, which must first be decoded.
    pub(crate) fn signed(&self, purpose: &str, content: &impl Serialize, signature: &Signature) -> bool {
        signature.is_by(self.0.as_ref(), purpose, content)
    }
}

impl fmt::Debug for SigningKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SigningKey").field(&format_args!("{}", self.public())).finish()
    }
}

/// The public half of a [`SigningKey`]. It is written as 64 hexadecimal digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct PublicKey(#[serde(with = "hex")] [u8; 32]);

impl PublicKey {
    pub(crate) fn signed(self, purpose: &str, content: &impl Serialize, signature: &Signature) -> bool {
        VerifyingKey::from_bytes(&self.0).is_ok_and(|key| signature.is_by(&key, purpose, content))
    }
}

impl From<[u8; 32]> for PublicKey {
    fn from(bytes: [u8; 32]) -> Self {
        Self(bytes)
    }
}

impl fmt::Display for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}

impl FromStr for PublicKey {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let key = hex::FromHex::from_hex(text.strip_prefix("0x").unwrap_or(text)).map(Self);
        key.map_err(|_| Error::malformed("a public key", "expected 64 hexadecimal digits"))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Signature(#[serde(with = "hex")] [u8; 64]);

impl Signature {
    fn is_by(&self, key: &VerifyingKey, purpose: &str, content: &impl Serialize) -> bool {
        key.verify_strict(message(purpose, content).as_bytes(), &(&self.0).into()).is_ok()
    }
}
