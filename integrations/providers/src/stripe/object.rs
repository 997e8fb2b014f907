use std::collections::BTreeMap;

use aid_lifecycle::{Attestation, Outcome};
use serde::{Deserialize, Serialize};

use crate::{ATTEMPT, Error};

/// A PaymentIntent or a refund. What serializes is the result, which leaves out the client secret.
#[derive(Deserialize, Serialize)]
pub(super) struct Object {
    pub(super) id: String,
    object: String,
    status: String,
    pub(super) amount: u64,
    currency: String,
    #[serde(skip_serializing)]
    metadata: Option<BTreeMap<String, String>>,
    #[serde(skip_serializing)]
    last_payment_error: Option<PaymentError>,
}

#[derive(Deserialize)]
struct PaymentError {
    message: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Page {
    pub(super) data: Vec<Object>,
    pub(super) has_more: bool,
}

impl Object {
    /// The key of the attempt that made it.
    pub(super) fn attempt(&self) -> &str {
        self.metadata.as_ref().and_then(|metadata| metadata.get(ATTEMPT)).map_or("", String::as_str)
    }

    pub(super) fn is_void(&self) -> bool {
        matches!(self.status.as_str(), "canceled" | "failed")
    }

    pub(super) fn is_processing(&self) -> bool {
        self.status == "processing"
    }

    /// Why a confirmed payment failed. The intent then waits for another payment method.
    pub(super) fn failure(&self) -> Option<&str> {
        let error = self.last_payment_error.as_ref().filter(|_| self.status == "requires_payment_method")?;
        Some(error.message.as_deref().unwrap_or("the payment failed"))
    }

    /// Its terminal outcome. A refund counts from when it exists, since nothing more is needed of us.
    pub(super) fn attest(&self) -> Result<Attestation, Error> {
        if self.is_void() {
            Ok(Attestation::declined(self.attempt(), format!("{} is `{}`", self.id, self.status)))
        } else if self.status == "succeeded" || self.object == "refund" {
            Ok(Attestation::new(self.attempt(), Outcome::Done(serde_json::to_string(self)?)))
        } else {
            Err(Error::Pending { id: self.id.clone(), status: self.status.clone() })
        }
    }

    pub(super) fn status(&self) -> &str {
        &self.status
    }
}
