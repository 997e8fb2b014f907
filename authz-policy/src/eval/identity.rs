//! Which calls of a `once` tool are the same effect.
//!
//! A model that retries may write `9.5` as `"9.50"`, yet the versions `"3.1"` and `"3.10"` differ. So a call with
//! a fraction in it has two identities: one in which numbers count by value, and one in which they count as spelt.
//! It is stored under the first if it sent JSON numbers, and under the second if it sent text, and it is looked up
//! under both. Ledgers of the first release hold only the first, so all that they know is still found.

use std::collections::BTreeSet;

use authz_provenance::scalars;
use serde_json::{Map, Value, json};

use super::call::Call;
use crate::syntax::Once;

/// In an argument whose name holds one of these, text counts by its value: two spellings must not pay twice.
const MONEY: [&str; 7] = ["amount", "price", "total", "sum", "cost", "fee", "balance"];

pub(super) struct Identities {
    pub(super) own: Value,
    pub(super) alternative: Option<Value>,
    /// If only some arguments identify the effect: each that is not empty, in one spelling.
    pub(super) arguments: Map<String, Value>,
}

/// The error is an objection to the call.
pub(super) fn of(once: &Once, call: &Call<'_>) -> Result<Identities, String> {
    let mut args = with_plain_recipients(call);
    // A model that is shown this argument makes up a new key for each retry.
    if let Some((args, key)) =
        args.as_object_mut().zip(call.tool.and_then(|tool| tool.delivery.as_ref()?.key_argument.as_ref()))
    {
        args.remove(key);
    }
    let mut arguments = if once.by.is_empty() { Value::Null } else { Speller::default().spell("", &args) };
    arguments.sort_all_objects();
    let arguments = serde_json::from_value(arguments).unwrap_or_default();
    let identifying = if once.by.is_empty() { args } else { chosen(once, &args)? };
    let spell = |speller: &mut Speller| {
        let mut identity = match &identifying {
            // The list of each argument's values stays a list, even of one.
            Value::Object(lists) if !once.by.is_empty() => (lists.iter())
                .map(|(name, list)| {
                    let values = list.as_array().into_iter().flatten();
                    (name.clone(), values.map(|value| speller.spell(name, value)).collect::<Value>())
                })
                .collect(),
            all => speller.spell("", all),
        };
        identity.sort_all_objects();
        identity
    };
    let mut literal = Speller { keeps_zeros: true, ..Speller::default() };
    let as_spelt = json!(["as spelt", spell(&mut literal)]);
    let by_value = spell(&mut Speller::default());
    Ok(if literal.saw_fraction_in_text {
        Identities { own: as_spelt, alternative: Some(by_value), arguments }
    } else {
        Identities { own: by_value, alternative: literal.saw_fraction.then_some(as_spelt), arguments }
    })
}

/// Each argument under `by`, with the list of its values.
fn chosen(once: &Once, args: &Value) -> Result<Value, String> {
    let mut chosen = Map::new();
    for argument in once.by.iter() {
        let values: Vec<_> = argument.select(args).cloned().collect();
        if values.is_empty() {
            return Err(format!("it needs `{argument}`, which identifies its effect"));
        }
        chosen.insert(argument.to_string(), values.into());
    }
    Ok(chosen.into())
}

#[derive(Default)]
struct Speller {
    /// Whether the zeros that end a fraction count.
    keeps_zeros: bool,
    saw_fraction: bool,
    saw_fraction_in_text: bool,
}

impl Speller {
    /// A model that retries may write `900` as `"900.0"`, one value as a list of one, or spell out what it left out.
    fn spell(&mut self, name: &str, value: &Value) -> Value {
        match value {
            Value::Number(number) => self.spell_text(name, &number.to_string(), false),
            Value::String(text) => self.spell_text(name, text, true),
            Value::Array(items) => match items.as_slice() {
                [] => Value::Null,
                [only] => self.spell(name, only),
                _ => items.iter().map(|item| self.spell(name, item)).collect(),
            },
            Value::Object(fields) => {
                let fields = fields.iter().map(|(name, field)| (name.clone(), self.spell(name, field)));
                fields.filter(|(_, field)| !field.is_null()).collect()
            }
            Value::Null | Value::Bool(_) => value.clone(),
        }
    }

    fn spell_text(&mut self, name: &str, text: &str, was_text: bool) -> Value {
        let is_decimal = text.split_once('.').is_some_and(|(whole, fraction)| {
            whole.parse::<i64>().is_ok() && fraction.bytes().all(|byte| byte.is_ascii_digit())
        });
        if !is_decimal {
            return if text.is_empty() { Value::Null } else { text.into() };
        }
        let by_value = text.trim_end_matches('0').trim_end_matches('.');
        let name = name.to_lowercase();
        if !by_value.contains('.') || MONEY.iter().any(|word| name.contains(word)) {
            return by_value.into();
        }
        self.saw_fraction = true;
        self.saw_fraction_in_text |= was_text;
        if self.keeps_zeros { text.into() } else { by_value.into() }
    }
}

/// The arguments, with each list of recipients in one case and order.
fn with_plain_recipients(call: &Call<'_>) -> Value {
    let mut args = call.args().clone();
    for name in call.tool.iter().flat_map(|tool| &tool.recipient_arguments) {
        let Some(recipients) = args.get_mut(name) else { continue };
        let plain = |one: &str| if one.contains('@') { one.trim().to_lowercase() } else { one.trim().into() };
        let each: BTreeSet<_> = scalars(recipients)
            .flat_map(|text| text.split([',', ';']).map(plain).collect::<Vec<_>>())
            .collect();
        *recipients = each.into_iter().filter(|one| !one.is_empty()).collect();
    }
    args
}
