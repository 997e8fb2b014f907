//! An approved request, checked and put in Stripe's terms.

use aid_lifecycle::Request;
use serde_json::{Map, Value, json};

use super::form;
use crate::ATTEMPT;

/// What a PaymentIntent takes only when it is confirmed.
const AT_CONFIRMATION: [&str; 5] =
    ["error_on_requires_action", "mandate", "mandate_data", "off_session", "return_url"];

pub(super) struct Order {
    pub(super) kind: Kind,
    /// The form that creates the object.
    pub(super) creation: String,
    owner: Option<(&'static str, String)>,
}

pub(super) enum Kind {
    Payment { confirmation: String },
    Refund,
}

impl Order {
    /// An error depends on the request alone, so no copy of such a request is ever sent.
    pub(super) fn new(request: &Request, key: &str) -> Result<Self, String> {
        let Value::Object(mut fields) = request.args().map_err(|error| error.to_string())? else {
            return Err("the arguments are not an object".into());
        };
        check_amounts(&fields)?;
        fields.retain(|_, value| !value.is_null());
        let metadata = fields.entry("metadata").or_insert(json!({}));
        if metadata
            .as_object_mut()
            .ok_or("`metadata` is not an object")?
            .insert(ATTEMPT.into(), key.into())
            .is_some()
        {
            return Err(format!("the metadata key `{ATTEMPT}` is reserved"));
        }
        let (kind, owner) = match request.tool() {
            "payment" => (payment(&mut fields)?, id(&fields, "customer")?),
            "refund" => {
                let owner = id(&fields, "charge")?.xor(id(&fields, "payment_intent")?);
                (
                    Kind::Refund,
                    Some(owner.ok_or("a refund needs exactly one of `charge` and `payment_intent`")?),
                )
            }
            other => return Err(format!("Stripe has no tool `{other}`, only `payment` and `refund`")),
        };
        Ok(Self { kind, creation: form::encode(&fields)?, owner })
    }

    /// The field and id that narrow a listing to the object's neighbours.
    pub(super) fn owner(&self) -> Option<(&str, &str)> {
        self.owner.as_ref().map(|(field, id)| (*field, id.as_str()))
    }

    pub(super) fn collection(&self) -> [&'static str; 2] {
        match self.kind {
            Kind::Payment { .. } => ["v1", "payment_intents"],
            Kind::Refund => ["v1", "refunds"],
        }
    }
}

/// An empty value is left out of a form, and to Stripe a missing amount often means all that there is.
fn check_amounts(fields: &Map<String, Value>) -> Result<(), String> {
    for (name, value) in fields.iter().filter(|(name, _)| *name != "metadata") {
        let is_whole = value.is_u64() || value.as_str().is_some_and(|text| text.parse::<u64>().is_ok());
        if name == "amount" && !is_whole {
            return Err("`amount` must be a whole number, or be left out".into());
        }
        value.as_object().into_iter().try_for_each(check_amounts)?;
    }
    Ok(())
}

fn payment(fields: &mut Map<String, Value>) -> Result<Kind, String> {
    id(fields, "payment_method")?.ok_or("a payment needs a `payment_method`")?;
    if fields.remove("confirm").is_some_and(|confirm| confirm != true) {
        return Err("a payment is always confirmed; leave `confirm` out".into());
    }
    let options =
        fields.get("payment_method_options").and_then(Value::as_object).into_iter().flat_map(Map::values);
    let mut captures =
        options.filter_map(|method| method.get("capture_method")).chain(fields.get("capture_method"));
    if captures.any(|capture| capture == "manual") {
        return Err(
            "manual capture is not supported, since a fence would cancel a hold that is on record".into()
        );
    }
    let confirmation = AT_CONFIRMATION.iter().filter_map(|name| fields.remove_entry(*name)).collect();
    Ok(Kind::Payment { confirmation: form::encode(&confirmation)? })
}

fn id(fields: &Map<String, Value>, name: &'static str) -> Result<Option<(&'static str, String)>, String> {
    match fields.get(name) {
        None => Ok(None),
        Some(Value::String(id)) if !id.is_empty() => Ok(Some((name, id.clone()))),
        Some(_) => Err(format!("`{name}` is not an id")),
    }
}
