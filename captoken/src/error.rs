use std::{fmt, io, path::PathBuf, time::Duration};

use cap_pattern::{AnalysisError, Capability, Pattern, PatternError};

use crate::envelope::VERSION;
use crate::{Did, LinkId};

/// Why a [`Revocations`](crate::Revocations) or a [`ReplayGuard`](crate::ReplayGuard) has no answer.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// Why a token, a proof, a call or a key is refused. Links are counted from 0, the root.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the messages say it")]
pub enum Error {
    #[error("not a valid token or proof: {0}")]
    Malformed(#[from] Malformed),
    #[error("the format is version {found}, and this release reads version {VERSION}")]
    #[non_exhaustive]
    Version { found: u32 },
    #[error("the limit of {0} is exceeded")]
    TooLarge(Limit),
    #[error(transparent)]
    Pattern(#[from] PatternError),
    #[error("the token was issued by {0}, which is not a trusted root")]
    UntrustedRoot(Did),
    #[error("the signature of link {link} is not its issuer's")]
    #[non_exhaustive]
    BadSignature { link: usize },
    #[error("link {link} is not a valid delegation: {violation}")]
    #[non_exhaustive]
    Delegation { link: usize, violation: Violation },
    #[error("the token is for {}, but this verifier is for {}", Audience(token), Audience(verifier))]
    #[non_exhaustive]
    WrongAudience { token: Option<String>, verifier: Option<String> },
    #[error("the token becomes valid in {seconds} s; check the clocks")]
    #[non_exhaustive]
    NotYetValid { seconds: u64 },
    #[error("the token expired {seconds} s ago")]
    #[non_exhaustive]
    Expired { seconds: u64 },
    #[error("link {0} of the token is revoked")]
    Revoked(LinkId),
    #[error("the token does not grant `{0}`")]
    NotGranted(Capability),
    #[error("the call needs ring {needed} or lower, but the token has ring {held}")]
    #[non_exhaustive]
    Ring { needed: u8, held: u8 },
    #[error("the token is held by {holder}, not by this key")]
    #[non_exhaustive]
    NotHolder { holder: Did },
    #[error("the proof is for another token, tool or arguments")]
    ProofMismatch,
    #[error("the proof is too old, or dated ahead; check the clocks")]
    StaleProof,
    #[error("the proof was already used")]
    Replayed,
    #[error("revocation or replay cannot be ruled out: {0}")]
    Store(BoxError),
    #[error("a token must last at least one second")]
    NoLifetime,
    #[error("not an Ed25519 `did:key`")]
    BadDid,
    #[error("a link's id is 64 hexadecimal digits")]
    BadLinkId,
    #[error("not an unencrypted Ed25519 private key in PKCS #8 PEM form")]
    BadKey,
    #[error("key file {}: {cause}", path.display())]
    #[non_exhaustive]
    KeyFile { path: PathBuf, cause: io::Error },
    #[error("the system gave no randomness")]
    Randomness,
}

/// What is wrong with the form of a token or a proof.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the messages say it")]
pub enum Malformed {
    #[error("it must start with `{expected}_v{VERSION}.`")]
    #[non_exhaustive]
    Prefix { expected: &'static str },
    #[error("its signature is missing or not 64 bytes long; was it cut short?")]
    Signature,
    #[error("it is not unpadded base64url; was it cut short or wrapped?")]
    Base64,
    #[error("its payload does not have the fields of version {VERSION}")]
    Fields,
    #[error("its payload is not canonical CBOR")]
    NotCanonical,
    #[error("a pattern or the audience holds a control character")]
    ControlCharacter,
    #[error("a time lies beyond the year 9999")]
    Time,
    #[error("its first link is missing")]
    NoRoot,
}

/// A limit, with its value.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the messages say it")]
pub enum Limit {
    #[error("{0} bytes of text")]
    Bytes(usize),
    #[error("{0} bytes of patterns, with their braces expanded,")]
    PatternBytes(usize),
    #[error("{0} delegations")]
    Depth(u8),
    #[error("{} s of clock skew", .0.as_secs())]
    Skew(Duration),
}

/// How a link fails to narrow its parent.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the messages say it")]
pub enum Violation {
    #[error("it is issued by {issuer}, but its parent is held by {holder}")]
    #[non_exhaustive]
    Issuer { issuer: Did, holder: Did },
    #[error("it is bound to another parent")]
    Parent,
    #[error("its parent may not delegate")]
    NotDelegable,
    #[error("it allows {child} further delegations, but its parent leaves {most}")]
    #[non_exhaustive]
    Depth { child: u8, most: u8 },
    #[error("ring {child} is more privileged than its parent's ring {parent}")]
    #[non_exhaustive]
    Ring { child: u8, parent: u8 },
    #[error("it starts {seconds} s before its parent")]
    #[non_exhaustive]
    Start { seconds: u64 },
    #[error("it outlives its parent by {seconds} s")]
    #[non_exhaustive]
    Expiry { seconds: u64 },
    #[error("its audience is not its parent's")]
    Audience,
    #[error("`{pattern}` covers `{witness}`, which its parent may not delegate")]
    #[non_exhaustive]
    Capability { pattern: Pattern, witness: Capability },
    #[error("it cannot be shown to narrow its parent: {0}")]
    Undecided(#[from] AnalysisError),
    #[error(transparent)]
    Pattern(#[from] PatternError),
}

struct Audience<'a>(&'a Option<String>);

impl fmt::Display for Audience<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Some(name) => write!(f, "the audience {name:?}"),
            None => f.write_str("no audience"),
        }
    }
}
