use std::{collections::HashSet, fmt::Debug};

use parking_lot::RwLock;

use crate::{BoxError, LinkId};

/// The links that were withdrawn. It is asked about all of a token's links at every use, so a link takes its
/// descendants with it, and the answer should be quick.
pub trait Revocations: Debug + Send + Sync {
    /// One of `links` that is revoked, if any is. An error refuses the token.
    fn find_revoked(&self, links: &[LinkId]) -> Result<Option<LinkId>, BoxError>;
}

/// Revocations that last as long as the process.
#[derive(Debug, Default)]
pub struct MemoryRevocations(RwLock<HashSet<LinkId>>);

impl MemoryRevocations {
    /// None so far.
    pub fn new() -> Self {
        Self::default()
    }

    /// Withdraws `link`, and with it every token that holds it.
    pub fn revoke(&self, link: LinkId) {
        self.0.write().insert(link);
    }
}

impl Revocations for MemoryRevocations {
    fn find_revoked(&self, links: &[LinkId]) -> Result<Option<LinkId>, BoxError> {
        let revoked = self.0.read();
        Ok(links.iter().find(|link| revoked.contains(link)).copied())
    }
}
