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
    /// For this reason, and Stripe will turn down every later copy too.
    Declined(String),
}

enum Search {
    Found(Object),
    Absent,
    GaveUp,
}

impl Stripe {
    /// Stripe at an endpoint. The live one is `https://api.stripe.com`.
    pub fn new(endpoint: Endpoint) -> Self {
        Self(endpoint)
    }

    fn post(&self, path: &[&str], key: Option<&str>, form: &str) -> Result<Reply, Error> {
        self.0.post(path, key, "application/x-www-form-urlencoded", form)
    }

    fn create(&self, order: &Order, key: &str) -> Result<Creation, Error> {
        let reply = self.post_until_stored(order, key, &order.creation)?;
        if reply.is_rejection() && (reply.replayed || self.occupy(order, key).is_ok_and(|occupied| occupied))
        {
            return Ok(Creation::Declined(reply.message()));
        }
        reply.parse().map(Creation::Made)
    }

    /// Stripe stores some rejections under the key and not others. Only a replay shows which kind this is.
    fn post_until_stored(&self, order: &Order, key: &str, form: &str) -> Result<Reply, Error> {
        let post = || self.post(&order.collection(), Some(key), form);
        let reply = post()?;
        if reply.is_rejection() && !reply.replayed { post() } else { Ok(reply) }
    }

    /// Spends the key on a request that fails, so that the real one is refused as changed parameters.
    /// False if the real one got there first.
    fn occupy(&self, order: &Order, key: &str) -> Result<bool, Error> {
        match self.post_until_stored(order, key, order.placeholder())? {
            reply if reply.key_is_taken() => Ok(false),
            reply if reply.replayed => Ok(true),
            reply if reply.is_rejection() => {
                Err(Error::Unfenced("Stripe did not keep the placeholder's key"))
            }
            reply => Err(reply.error()),
        }
    }

    /// Visits the order's neighbours until `visit` picks one. Listings are current, unlike Stripe's search.
    fn scan(
        &self,
        order: &Order,
        filter: &[(&str, &str)],
        mut visit: impl FnMut(&Object) -> bool,
    ) -> Result<Search, Error> {
        let mut cursor: Option<String> = None;
        for _ in 0..MOST_PAGES {
            let mut query = [&[("limit", "100")], filter].concat();
            query.extend(order.owner.as_ref().map(|(field, id)| (*field, id.as_str())));
            query.extend(cursor.as_deref().map(|id| ("starting_after", id)));
            let reply = self.0.get(&order.collection(), &query)?;
            if reply.body.pointer("/error/code").is_some_and(|code| code == "resource_missing")
                && cursor.is_none()
            {
                // Its owner may never have existed, or may have been deleted since.
                return Ok(Search::GaveUp);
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
        let claimed = delivery.claimed().duration_since(UNIX_EPOCH).unwrap_or_default();
        let since = claimed.saturating_sub(CLOCK_SLACK).as_secs().to_string();
        self.scan(order, &[("created[gte]", &since)], |object| object.attempt() == delivery.idempotency_key())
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
        let why = match reply.status {
            200 => format!("the payment stopped at `{}`", intent.status()),
            _ if reply.is_rejection() => reply.message(),
            _ => return Err(reply.error()),
        };
        let intent = self.cancel(&intent)?;
        if intent.is_void() { Ok(Attestation::declined(intent.attempt(), why)) } else { intent.attest() }
    }

    fn fence_order(&self, order: &Order, delivery: &Delivery<'_>) -> Result<Attestation, Error> {
        let key = delivery.idempotency_key();
        let object = match self.find(order, delivery)? {
            Search::Found(object) => object,
            Search::GaveUp if !delivery.key_is_live() => {
                return Err(Error::Unfenced(
                    "its key may be forgotten, and Stripe's listing could not be read to the end",
                ));
            }
            _ if self.occupy(order, key)? => return Ok(Attestation::new(key, Outcome::NoEffect)),
            _ => match (self.find(order, delivery)?, &order.kind) {
                (Search::Found(object), _) => object,
                // Replaying an intent's creation moves no money.
                (_, Kind::Payment { .. }) => match self.create(order, key)? {
                    Creation::Made(intent) => intent,
                    Creation::Declined(why) => return Ok(Attestation::declined(key, why)),
                },
                (_, Kind::Refund) => {
                    return Err(Error::Unfenced("Stripe has it; redeliver to get its answer"));
                }
            },
        };
        match order.kind {
            Kind::Payment { .. } => self.cancel(&object)?.attest(),
            Kind::Refund => object.attest(),
        }
    }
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
        match self.scan(&order, &[], add)? {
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
        Ok(match (self.create(&order, key)?, &order.kind) {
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
                Search::Found(object) => object.attest().ok(),
                Search::Absent | Search::GaveUp => None,
            },
            Err(why) => Some(Attestation::declined(key, why)),
        })
    }

    fn fence(&self, delivery: &Delivery<'_>) -> Result<Attestation, BoxError> {
        Ok(self.fence_order(&Order::new(delivery.request(), delivery.idempotency_key())?, delivery)?)
    }
}
