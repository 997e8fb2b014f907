//! Results that are kept from the model behind `var://N` handles.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::{error::Error, session::Session, state::State};

pub const SCHEME: &str = "var://";

/// Why the handles in a call's arguments could not be filled in.
#[derive(Debug)]
pub enum Unresolved {
    /// No value has this handle.
    Unknown(String),
    /// The values would take more room than there is.
    TooLarge,
    Store(Error),
}

pub fn is_mentioned_in(text: &str) -> bool {
    text.contains(SCHEME)
}

/// Keeps the result of a call in the vault.
pub fn keep(session: &Session, call: u64, text: &str) -> Result<(), Error> {
    session.keep(&vault_name(call), text.as_bytes())
}

fn vault_name(call: u64) -> String {
    format!("result/{call}")
}

/// Arguments with their handles replaced.
#[derive(Debug)]
pub struct Resolved {
    pub args: Value,
    /// The number of each value that was filled in.
    pub uses: Vec<usize>,
}

/// Replaces each handle in `args` by its value, up to `room` bytes in all. `None` if there are none.
pub fn resolve(
    session: &Session,
    state: &State,
    args: &Value,
    room: usize,
) -> Result<Option<Resolved>, Unresolved> {
    if state.withheld_count() == 0 && !session.environment.policy.withholds() {
        return Ok(None);
    }
    let mut resolver = Resolver { session, state, values: BTreeMap::new(), room };
    let mut args = args.clone();
    resolver.rewrite(&mut args)?;
    let uses: Vec<_> = resolver.values.into_keys().collect();
    Ok((!uses.is_empty()).then_some(Resolved { args, uses }))
}

struct Resolver<'a> {
    session: &'a Session,
    state: &'a State,
    values: BTreeMap<usize, String>,
    room: usize,
}

impl Resolver<'_> {
    fn rewrite(&mut self, value: &mut Value) -> Result<(), Unresolved> {
        match value {
            Value::String(text) if text.contains(SCHEME) => self.substitute(text).map(|whole| *text = whole),
            Value::Array(items) => items.iter_mut().try_for_each(|item| self.rewrite(item)),
            Value::Object(fields) => fields.values_mut().try_for_each(|field| self.rewrite(field)),
            _ => Ok(()),
        }
    }

    /// One pass, so a value that itself spells a handle pulls in nothing more.
    fn substitute(&mut self, text: &str) -> Result<String, Unresolved> {
        let mut pieces = text.split(SCHEME);
        let mut whole = String::from(pieces.next().unwrap_or_default());
        for piece in pieces {
            let rest = piece.trim_start_matches(|c: char| c.is_ascii_digit());
            match piece.split_at(piece.len() - rest.len()).0 {
                "" => whole.push_str(SCHEME),
                digits => whole.push_str(self.value(digits)?),
            }
            whole.push_str(rest);
        }
        Ok(whole)
    }

    fn value(&mut self, digits: &str) -> Result<&str, Unresolved> {
        let number: usize = digits.parse().unwrap_or_default();
        let call =
            self.state.withheld(number).ok_or_else(|| Unresolved::Unknown(format!("{SCHEME}{digits}")))?.call;
        if !self.values.contains_key(&number) {
            let bytes =
                self.session.fetch(&vault_name(call), "a withheld value").map_err(Unresolved::Store)?;
            self.values.insert(number, String::from_utf8_lossy(&bytes).into());
        }
        let value = self.values.get(&number).map_or("", String::as_str);
        self.room = self.room.checked_sub(value.len()).ok_or(Unresolved::TooLarge)?;
        Ok(value)
    }
}
