mod form;
mod object;
mod order;

use std::time::{Duration, UNIX_EPOCH};

use aid_lifecycle::{Attestation, BoxError, Delivery, Outcome, Provider, Request};

use self::{
    object::{Object, Page},
    order::{Kind, Order},
};
use crate::{Endpoint, Error, KEY_LIFETIME, endpoint::Reply};

/// Without one, an upgrade of the account would change what requests and answers mean.
const API_VERSION: &str = "2024-06-20";

/// Of 100 objects each.
const MOST_PAGES: usize = 20;

/// How far the ledger's clock may be ahead of Stripe's.
const CLOCK_SLACK: Duration = Duration::from_secs(24 * 3600);

/// Stripe's API v1, with the tools `payment` and `refund`. Their arguments are the parameters that create a
/// PaymentIntent or a refund, and their result is `{"id", "object", "status", "amount", "currency"}`.
///
/// A refund's [state](Provider::state) is the amount already refunded on its charge, in decimal.
#[derive(Clone, Debug)]
pub struct Stripe(Endpoint);

enum Creation {
    Made(Object),
    /// For this reason. No earlier copy made the object, and Stripe will turn down every later one too.
    Declined(String),
}

enum Search {
    Found(Object),
    Absent,
    /// Its customer, charge or intent does not exist.
    NoOwner,
    GaveUp,
}

impl Stripe {
    /// Stripe at an endpoint. The live one is `https://api.stripe.com`.
    pub fn new(endpoint: Endpoint) -> Self {
        Self(endpoint).api_version(API_VERSION)
    }

    /// The `Stripe-Version` of each request, in place of `2024-06-20`. Change it only while no outcome is unknown.
    #[must_use]
    pub fn api_version(mut self, version: impl Into<String>) -> Self {
        self.0.version = Some(("Stripe-Version", version.into()));
        self
    }

    fn post(&self, path: &[&str], key: Option<&str>, form: &str) -> Result<Reply, Error> {
        self.0.post(path, key, "application/x-www-form-urlencoded", form)
    }

    fn create(&self, order: &Order, delivery: &Delivery<'_>) -> Result<Creation, Error> {
        let post = || self.post(&order.collection(), Some(delivery.idempotency_key()), &order.creation);
        let mut reply = post()?;
        // Stripe stores some rejections under the key and not others. Only a replay shows which kind this is.
        if reply.is_rejection() && !reply.replayed {
            reply = post()?;
        }
        if reply.is_rejection() && reply.replayed {
            return Ok(Creation::Declined(reply.message()));
        }
        if !is_invalid(&reply) {
            return reply.parse().map(Creation::Made);
        }
        // Parameters are validated before the key is looked up, so an earlier copy may have passed.
        match self.find(order, delivery)? {
            Search::Found(object) => Ok(Creation::Made(object)),
            Search::Absent | Search::NoOwner => Ok(Creation::Declined(reply.message())),
            Search::GaveUp => Err(reply.error()),
        }
    }

    /// Visits the objects of the order's kind until `visit` picks one. Listings are current, unlike Stripe's search.
    fn scan(
        &self,
        order: &Order,
        filter: &[(&str, &str)],
        mut visit: impl FnMut(&Object) -> bool,
    ) -> Result<Search, Error> {
        let mut cursor: Option<String> = None;
        for _ in 0..MOST_PAGES {
            let mut query = [&[("limit", "100")], filter].concat();
            query.extend(cursor.as_deref().map(|id| ("starting_after", id)));
            let reply = self.0.get(&order.collection(), &query)?;
            if reply.text("/error/code") == Some("resource_missing") && cursor.is_none() {
                return Ok(Search::NoOwner);
            }
            let Page { data, has_more } = reply.parse()?;
            cursor = data.last().map(|last| last.id.clone());
            match data.into_iter().find(&mut visit) {
                Some(found) => return Ok(Search::Found(found)),
                None if !has_more => return Ok(Search::Absent),
                None => {}
            }
        }
        Ok(Search::GaveUp)
    }

    fn find(&self, order: &Order, delivery: &Delivery<'_>) -> Result<Search, Error> {
        let is_ours = |object: &Object| object.attempt() == delivery.idempotency_key();
        if matches!(order.kind, Kind::Refund) {
            return self.scan(order, order.owner().as_slice(), is_ours);
        }
        let claimed = delivery.claimed().duration_since(UNIX_EPOCH).unwrap_or_default();
        let since = claimed.saturating_sub(CLOCK_SLACK).as_secs().to_string();
        let recent = [("created[gte]", since.as_str())];
        match self.scan(order, &[&recent, order.owner().as_slice()].concat(), is_ours)? {
            // Unlike a charge, a customer can be deleted, and the intents stay.
            Search::NoOwner => self.scan(order, &recent, is_ours),
            search => Ok(search),
        }
    }

    fn retrieve(&self, intent: &Object) -> Result<Object, Error> {
        self.0.get(&["v1", "payment_intents", &intent.id], &[])?.parse()
    }

    /// Cancels a PaymentIntent unless it has got too far, and returns it as it then stands.
    fn cancel(&self, intent: &Object) -> Result<Object, Error> {
        let reply = self.post(&["v1", "payment_intents", &intent.id, "cancel"], None, "")?;
        if reply.is_rejection() { self.retrieve(intent) } else { reply.parse() }
    }

    /// An intent that is declined, or that wants the customer, is canceled so that it cannot succeed later.
    fn confirm(&self, intent: &Object, key: &str, form: &str) -> Result<Attestation, Error> {
        let reply = self.post(
            &["v1", "payment_intents", &intent.id, "confirm"],
            Some(&format!("{key}-confirm")),
            form,
        )?;
        // A replayed answer shows the intent as it was.
        let intent =
            if reply.is_rejection() || reply.replayed { self.retrieve(intent)? } else { reply.parse()? };
        if intent.is_processing() || intent.attest().is_ok() {
            return intent.attest();
        }
        let why = match (reply.status, intent.failure()) {
            _ if reply.is_rejection() => reply.message(),
            (_, Some(failure)) => failure.into(),
            (200, None) => format!("the payment stopped at `{}`", intent.status()),
            _ => return Err(reply.error()),
        };
        self.give_up(&intent, &why)
    }

    fn give_up(&self, intent: &Object, why: &str) -> Result<Attestation, Error> {
        let intent = self.cancel(intent)?;
        if intent.is_void() { Ok(Attestation::declined(intent.attempt(), why)) } else { intent.attest() }
    }

    /// Only a canceled intent is sure never to be paid. Making one in order to cancel it moves no money.
    fn fence_payment(&self, order: &Order, delivery: &Delivery<'_>) -> Result<Attestation, Error> {
        let key = delivery.idempotency_key();
        let intent = match self.find(order, delivery)? {
            Search::Found(intent) => intent,
            // The same key gives every copy the same intent.
            _ if delivery.key_is_live() => match self.create(order, delivery)? {
                Creation::Made(intent) => intent,
                Creation::Declined(why) => return Ok(Attestation::declined(key, why)),
            },
            // Nobody is sending any more, so an intent that turned up late would never be confirmed.
            Search::Absent => return Ok(Attestation::new(key, Outcome::NoEffect)),
            Search::NoOwner | Search::GaveUp => {
                return Err(Error::Unfenced(
                    "its key may be forgotten, and Stripe's listing could not be read to the end",
                ));
            }
        };
        self.cancel(&intent)?.attest()
    }

    fn fence_refund(&self, order: &Order, delivery: &Delivery<'_>) -> Result<Attestation, Error> {
        match self.find(order, delivery)? {
            Search::Found(refund) => refund.attest(),
            _ => Err(Error::Unfenced("Stripe has no way to stop a refund before it arrives")),
        }
    }
}

/// Stripe itself found fault with the parameters, and not with the API key or its rights.
fn is_invalid(reply: &Reply) -> bool {
    reply.is_rejection()
        && matches!(reply.status, 400 | 404)
        && reply.text("/error/type") == Some("invalid_request_error")
}

impl Provider for Stripe {
    fn account(&self) -> &str {
        &self.0.account
    }

    fn key_lifetime(&self) -> Duration {
        KEY_LIFETIME
    }

    fn state(&self, request: &Request) -> Result<String, BoxError> {
        let order @ Order { kind: Kind::Refund, .. } = Order::new(request, "")? else {
            return Err(Error::Stateless.into());
        };
        let mut refunded = 0u64;
        let add = |refund: &Object| {
            refunded = refunded.saturating_add(if refund.is_void() { 0 } else { refund.amount });
            false
        };
        match self.scan(&order, order.owner().as_slice(), add)? {
            Search::Absent => Ok(refunded.to_string()),
            _ => Err("the charge does not exist, or has too many refunds to add up".into()),
        }
    }

    fn deliver(&self, delivery: &Delivery<'_>) -> Result<Attestation, BoxError> {
        let key = delivery.idempotency_key();
        let order = match Order::new(delivery.request(), key) {
            Ok(order) => order,
            Err(why) => return Ok(Attestation::declined(key, why)),
        };
        Ok(match (self.create(&order, delivery)?, &order.kind) {
            (Creation::Declined(why), _) => Attestation::declined(key, why),
            (Creation::Made(refund), Kind::Refund) => refund.attest()?,
            (Creation::Made(intent), Kind::Payment { confirmation }) => {
                self.confirm(&intent, key, confirmation)?
            }
        })
    }

    fn lookup(&self, delivery: &Delivery<'_>) -> Result<Option<Attestation>, BoxError> {
        let key = delivery.idempotency_key();
        Ok(match Order::new(delivery.request(), key) {
            Ok(order) => match self.find(&order, delivery)? {
                Search::Found(object) => match object.failure() {
                    // A bank debit fails days after it was confirmed.
                    Some(why) => Some(self.give_up(&object, why)?),
                    None => object.attest().ok(),
                },
                Search::Absent | Search::NoOwner | Search::GaveUp => None,
            },
            Err(why) => Some(Attestation::declined(key, why)),
        })
    }

    fn fence(&self, delivery: &Delivery<'_>) -> Result<Attestation, BoxError> {
        let order = Order::new(delivery.request(), delivery.idempotency_key())?;
        Ok(match order.kind {
            Kind::Payment { .. } => self.fence_payment(&order, delivery)?,
            Kind::Refund => self.fence_refund(&order, delivery)?,
        })
    }
}
