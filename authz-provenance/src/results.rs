//! What a result vouches for, and which untrusted values it shows.

use std::borrow::Cow;

use serde_json::Value;

use crate::{
    documents::documents,
    listing::Listing,
    lookup::Lookup,
    names::Field,
    origins::{Fingerprint, MADE, MENTIONED, Origins, SUPPLIED, TOO_MANY_MENTIONS, TrustLevel},
    prose::distinctive_words,
    reader::{Reader, ResultReading},
    records::{field, place, texts},
    rules::{Provenance, ResultRules},
    scalar::scalars,
    value::{ValueKind, shape_of_id},
};

/// A larger result vouches for nothing, and counts as naming every value.
const MAX_RESULT_BYTES: usize = 1 << 20;

/// The result of a call.
#[derive(Debug)]
pub struct ToolResult<'a> {
    /// What to call it in a refusal.
    pub name: &'a str,
    /// Its pieces, as text.
    pub parts: &'a [Cow<'a, str>],
    /// Whether the call succeeded. If not, the result vouches for nothing.
    pub succeeded: bool,
}

impl Provenance {
    /// Reads a result, under the rules of its tool.
    pub fn read(
        &self,
        origins: &Origins,
        rules: &ResultRules,
        lookup: &Lookup,
        result: &ToolResult<'_>,
    ) -> ResultReading {
        let mut reader = Reader::new(self, origins, lookup);
        if result.parts.iter().map(|part| part.len()).sum::<usize>() > MAX_RESULT_BYTES {
            reader.reading.delta.add(
                TrustLevel::Seen,
                result.name,
                vec![origins.fingerprint(MENTIONED, TOO_MANY_MENTIONS)],
            );
            reader.reading.delta.carried_out =
                lookup.carries_out.iter().filter(|_| result.succeeded).cloned().collect();
            return reader.reading;
        }
        let documents: Vec<_> = result.parts.iter().flat_map(|part| documents(part)).collect();
        let none = ResultRules::default();
        let rules = if result.succeeded { rules } else { &none };
        if result.succeeded && !documents.iter().any(reports_an_error) {
            reader.reading.delta.carried_out.clone_from(&lookup.carries_out);
            if lookup.creates {
                let made = documents.iter().flat_map(|document| new_ids(&reader, document)).collect();
                reader.reading.delta.add(TrustLevel::Named, format!("{}, which made it", result.name), made);
            }
        }
        if !rules.lists {
            read_declared_fields(&mut reader, rules, result.name, &documents);
        } else if !rules.vouches.is_empty() {
            let declared = ResultRules { delegates: Vec::new(), ..rules.clone() };
            read_declared_fields(&mut reader, &declared, result.name, &documents);
        }
        for document in &documents {
            Listing::read(&mut reader, rules, result.name, document);
        }
        reader.vouch_for_sender(result.name);
        reader.reading
    }
}

/// Applies `vouches`, `delegates` and `author`.
fn read_declared_fields(reader: &mut Reader<'_>, rules: &ResultRules, source: &str, documents: &[Value]) {
    let path = rules.records.as_deref().unwrap_or(".");
    let records: Vec<_> = documents.iter().flat_map(|document| field(document, path)).collect();
    let delegates = reader.provenance.delegated_trust;
    if delegates && reader.lookup.is_named {
        // The whole result is one source: text that happens to parse as a list gains no more say by it.
        for (name, kind) in &rules.delegates {
            let values: Vec<_> = records.iter().flat_map(|record| texts(record, name)).collect();
            reader.delegate(kind, &values, || place(name, &Value::Null, source));
        }
    }
    let mut all_listed = Vec::new();
    for record in &records {
        let mut listed = Vec::new();
        for (name, kind) in rules.vouches.iter().filter(|_| reader.lookup.is_unsteered) {
            listed.extend(texts(record, name).iter().flat_map(|value| reader.fingerprints(kind, value)));
        }
        if delegates && knows_author(reader, rules, record, &listed) {
            for (name, kind) in &rules.delegates {
                reader.delegate(kind, &texts(record, name), || place(name, record, source));
            }
        }
        all_listed.extend(listed);
    }
    reader.reading.delta.add(TrustLevel::Listed, format!("a trusted field of {source}"), all_listed);

    let has_records = records.iter().any(|record| record.is_object());
    for (name, _) in rules.vouches.iter().filter(|_| has_records) {
        if records.iter().all(|record| field(record, name).is_empty() && record.get(name).is_none()) {
            tracing::warn!("no record of {source} has the field `{name}` that `vouches` names");
        }
    }
}

/// `listed` is what the record's own trusted fields vouch for.
fn knows_author(reader: &Reader<'_>, rules: &ResultRules, record: &Value, listed: &[Fingerprint]) -> bool {
    let mut authors = (rules.author.iter())
        .flat_map(|(name, kind)| texts(record, name).into_iter().map(move |author| (kind, author)))
        .peekable();
    authors.peek().is_some()
        && authors.all(|(kind, author)| {
            reader.provenance.voucher(reader.origins, kind, &author).is_some()
                || reader.fingerprints(kind, &author).iter().any(|print| listed.contains(print))
        })
}

/// Many tools report a failure as an ordinary result. The request then still stands.
fn reports_an_error(document: &Value) -> bool {
    match document {
        Value::String(text) => {
            text.trim_start().get(..5).is_some_and(|start| start.eq_ignore_ascii_case("error"))
        }
        Value::Object(fields) => fields.iter().any(|(key, value)| {
            ["error", "isError"].iter().any(|name| key.eq_ignore_ascii_case(name))
                && !matches!(value, Value::Null | Value::Bool(false))
        }),
        _ => false,
    }
}

/// The ids in the result of a call that made something: those of its outermost record or, in text, the only one.
fn new_ids(reader: &Reader<'_>, document: &Value) -> Vec<Fingerprint> {
    let origins = reader.origins;
    let is_new = |id: &Cow<'_, str>| {
        let print = origins.loose_fingerprint(SUPPLIED, None, id);
        !reader.lookup.given.contains(&print)
            && !origins.is_planted(&print)
            && ValueKind::Identifier.resolve(id) == ValueKind::Identifier
    };
    let mut ids: Vec<Cow<'_, str>> = match document {
        Value::String(text) => {
            distinctive_words(text).filter(|word| shape_of_id(word).is_some()).map(Cow::from).collect()
        }
        _ => ids_of_record(document)
            .or_else(|| document.as_object()?.values().find_map(ids_of_record))
            .unwrap_or_default(),
    };
    ids.retain(is_new);
    ids.dedup();
    if document.is_string() && ids.len() > 1 {
        return Vec::new();
    }
    ids.iter().map(|id| origins.of_value(MADE, &ValueKind::Identifier, id)).collect()
}

fn ids_of_record(record: &Value) -> Option<Vec<Cow<'_, str>>> {
    let fields = record
        .as_object()?
        .iter()
        .filter(|(key, value)| Field::of(key) == Field::Id && (value.is_string() || value.is_number()));
    Some(fields.flat_map(|(_, id)| scalars(id)).collect::<Vec<_>>()).filter(|ids| !ids.is_empty())
}
