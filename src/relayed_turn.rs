//! The user's words, from a client that repeats them with each request.

use authz_session::Error::Erased;

use crate::{Authorizer, Error};

const LAST_TURN: &str = "relayed turn";

impl Authorizer {
    /// As [`user_said`](Self::user_said), unless the last words that came this way were the same, with the same `turn`.
    /// Saying a request again would ask anew for what has been carried out. Callers must take turns.
    #[doc(hidden)]
    pub fn user_said_once(&self, text: &str, turn: &str) -> Result<(), Error> {
        let digest = self.runtime.environment.fingerprint(&[LAST_TURN, turn, text]).to_string();
        match self.session.fetch(LAST_TURN, "the last turn") {
            Ok(last) if last == digest.as_bytes() => return Ok(()),
            Ok(_) | Err(Erased(_)) => {}
            Err(error) => return Err(error.into()),
        }
        self.user_said(text)?;
        Ok(self.session.keep(LAST_TURN, digest.as_bytes())?)
    }
}
