//! The signed form that links and proofs share: `<prefix>.<payload>.<signature>`.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD as BASE64};
use ed25519_dalek::{Signature, Signer, VerifyingKey};
use serde::{Serialize, de::DeserializeOwned};
use sha2::{Digest, Sha256};

use crate::{Error, Limit, Malformed, SigningKey};

pub(crate) const VERSION: u32 = 1;

/// The most bytes in a token or a proof.
const MAX_BYTES: usize = 16 * 1024;

pub(crate) trait Payload: Serialize + DeserializeOwned {
    /// The prefix, without its version.
    const NAME: &str;
    /// Signed before the payload, so that a signature means nothing in another format or version.
    const DOMAIN: &[u8];
}

/// A decoded payload whose signature is not checked yet.
pub(crate) struct Envelope<P> {
    pub(crate) payload: P,
    message: Vec<u8>,
    signature: Signature,
}

impl<P: Payload> Envelope<P> {
    pub(crate) fn seal(payload: &P, key: &SigningKey) -> Result<String, Error> {
        let bytes = encode(payload, 0)?;
        let signature = key.0.sign(&[P::DOMAIN, &bytes].concat());
        Ok(format!("{}_v{VERSION}.{}.{}", P::NAME, BASE64.encode(bytes), BASE64.encode(signature.to_bytes())))
    }

    pub(crate) fn open(text: &str) -> Result<Self, Error> {
        let (payload, signature) =
            strip_prefix(text, P::NAME)?.split_once('.').ok_or(Malformed::Signature)?;
        let decode = |text| BASE64.decode(text).map_err(|_| Malformed::Base64);
        let signature = Signature::from_slice(&decode(signature)?).map_err(|_| Malformed::Signature)?;
        let bytes = decode(payload)?;
        let payload = ciborium::from_reader(bytes.as_slice()).map_err(|_| Malformed::Fields)?;
        if encode(&payload, bytes.len())? != bytes {
            return Err(Malformed::NotCanonical.into());
        }
        Ok(Self { payload, message: [P::DOMAIN, &bytes].concat(), signature })
    }

    pub(crate) fn is_signed_by(&self, signer: Option<VerifyingKey>) -> bool {
        signer.is_some_and(|key| key.verify_strict(&self.message, &self.signature).is_ok())
    }

    pub(crate) fn digest(&self) -> [u8; 32] {
        Sha256::digest(&self.message).into()
    }
}

fn encode(payload: &impl Serialize, expected_len: usize) -> Result<Vec<u8>, Malformed> {
    let mut bytes = Vec::with_capacity(expected_len);
    ciborium::into_writer(payload, &mut bytes).map_err(|_| Malformed::Fields)?;
    Ok(bytes)
}

fn strip_prefix<'a>(text: &'a str, name: &'static str) -> Result<&'a str, Error> {
    let split = || {
        let (digits, rest) = text.strip_prefix(name)?.strip_prefix("_v")?.split_once('.')?;
        let version = digits.parse().ok().filter(|_| !digits.starts_with(['0', '+']))?;
        Some((version, rest))
    };
    match split().ok_or(Malformed::Prefix { expected: name })? {
        (VERSION, rest) => Ok(rest),
        (found, _) => Err(Error::Version { found }),
    }
}

/// Drops what an editor adds around a text.
pub(crate) fn trim(text: &str) -> &str {
    text.trim_start_matches('\u{feff}').trim()
}

/// A token or a proof as it was given, trimmed, unless it is too long.
pub(crate) fn admit(text: &str) -> Result<&str, Error> {
    Some(trim(text)).filter(|text| text.len() <= MAX_BYTES).ok_or(Error::TooLarge(Limit::Bytes(MAX_BYTES)))
}
