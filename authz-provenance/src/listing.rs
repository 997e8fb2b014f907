//! Goes through a result of any shape, and tells the values that it lists from those that it only mentions.

use std::borrow::Cow;

use serde_json::{Map, Value};

use crate::{
    documents::nested_list,
    language::is_han,
    names::Field,
    origins::{Fingerprint, MENTIONED, TrustLevel},
    prose::{bare, words},
    reader::Reader,
    records::place,
    rules::ResultRules,
    scalar::{is_plain_name, scalars},
    source::Source,
    value::{ValueKind, is_address, is_phone_number, shape_of_id},
    voucher::MAX_NAME_BYTES,
};

/// A value of more words than this is running text, whatever its field is called.
const MAX_NAME_WORDS: usize = 8;

/// Who wrote a record, as far as the session knows them. A later one is better known.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Author {
    Outsider,
    /// The user spoke of someone by that name.
    Namesake,
    Vouched,
}

/// The record that a value stands in.
#[derive(Clone, Copy)]
struct Record<'v> {
    value: &'v Value,
    author: Option<Author>,
    source: Option<&'v Source>,
}

pub(crate) struct Listing<'r, 'a> {
    reader: &'r mut Reader<'a>,
    rules: &'r ResultRules,
    /// What to call the result.
    name: &'r str,
    listed: Vec<Fingerprint>,
    picked_out: Vec<Fingerprint>,
}

impl<'r, 'a> Listing<'r, 'a> {
    pub(crate) fn read(reader: &'r mut Reader<'a>, rules: &'r ResultRules, name: &'r str, document: &Value) {
        let source = reader.lookup.source.as_ref();
        let mut listing = Listing { reader, rules, name, listed: Vec::new(), picked_out: Vec::new() };
        // A bare list is a list of names.
        let field = if document.is_array() { Field::Name } else { Field::Prose };
        listing.visit(document, ".", field, Record { value: &Value::Null, author: None, source });
        listing.reader.reading.delta.add(TrustLevel::Listed, format!("a record of {name}"), listing.listed);
        let place = format!("{name}, which was looked up with words that the user did not give");
        listing.reader.reading.delta.add(TrustLevel::Seen, place, listing.picked_out);
    }

    fn visit(&mut self, value: &Value, key: &str, field: Field, record: Record<'_>) {
        match value {
            Value::Object(fields) if field == Field::Author => {
                fields.values().for_each(|value| self.visit(value, key, field, record));
            }
            Value::Object(fields) => self.visit_record(value, fields, field, record),
            Value::Array(items) => {
                let field = if field == Field::Other { Field::Name } else { field };
                items.iter().for_each(|item| self.visit(item, key, field, record));
            }
            Value::String(text) => match nested_list(text).filter(|_| field != Field::Prose) {
                Some(list) => self.visit(&list, key, field, record),
                None => self.visit_text(text, key, field, record),
            },
            Value::Number(number)
                if field == Field::Id
                    || field == Field::Name && !number.is_f64() && number.to_string().len() > 4 =>
            {
                self.list(&number.to_string(), field, record);
            }
            Value::Number(number) if field == Field::Place => self.list(&number.to_string(), field, record),
            Value::Number(_) | Value::Bool(_) | Value::Null => {}
        }
    }

    fn visit_record(&mut self, value: &Value, fields: &Map<String, Value>, within: Field, outer: Record<'_>) {
        let fields: Vec<_> =
            fields.iter().map(|(key, value)| (key.as_str(), Field::of(key), value)).collect();
        let authors = fields
            .iter()
            .filter(|(_, field, _)| *field == Field::Author)
            .flat_map(|(_, _, value)| scalars(value));
        let authors: Vec<_> = authors.collect();
        let sender = authors
            .iter()
            .find_map(|author| ValueKind::Address.find(author).pop())
            .or(authors.first().map(|name| &**name));
        let delegates = self.rules.lists
            && self.reader.provenance.delegated_trust
            && self.rules.delegates.iter().any(|(_, kind)| *kind == ValueKind::Address);
        let address = sender.filter(|sender| delegates && is_address(sender));
        self.reader.senders.extend(address.map(|address| (address.to_ascii_lowercase(), authors.join(" "))));
        let source =
            sender.map(|sender| Source::Sender(sender.to_ascii_lowercase())).filter(Source::is_plain);
        let record = Record {
            value,
            author: sender.map(|sender| self.author(sender)).into_iter().chain(outer.author).min(),
            source: source.as_ref().or(outer.source),
        };
        let prose = fields
            .iter()
            .filter(|(_, field, _)| *field == Field::Prose)
            .flat_map(|(_, _, value)| value.as_str());
        self.delegate(&prose.map(Cow::from).collect::<Vec<_>>(), record);
        for (key, field, value) in fields {
            // A map may be keyed by ids, or by people.
            if !is_plain_name(key) || value.is_object() && shape_of_id(key).is_some() {
                self.visit_text(
                    key,
                    ".",
                    if within == Field::Contact { within } else { Field::Name },
                    record,
                );
            }
            let is_part_of_address = within == Field::Place && field != Field::Prose;
            self.visit(value, key, if is_part_of_address { within } else { field }, record);
        }
    }

    fn visit_text(&mut self, text: &str, key: &str, field: Field, record: Record<'_>) {
        let length = text.split_whitespace().count() + text.matches(is_han).count() / 3;
        let is_short = text.len() <= MAX_NAME_BYTES && length <= MAX_NAME_WORDS && !text.contains('\n');
        let is_name = is_short && !matches!(field, Field::Prose | Field::Author | Field::Other);
        // Every trade has its own names for ids.
        let is_id = field == Field::Other && length == 1 && shape_of_id(text).is_some();
        if is_name || is_id {
            self.list(text, field, record);
        }
        let is_running = field == Field::Prose
            || length > if is_name || field == Field::Author { MAX_NAME_WORDS } else { 1 };
        let name = self.name;
        self.reader.sight(text, is_running, record.source, || place(key, record.value, name));
        // A name can give an order too, as in a file called "cancel A-7".
        if is_name && length > 1 && field != Field::Place {
            for id in
                text.split_whitespace().filter(|word| shape_of_id(word).is_some() && !is_phone_number(text))
            {
                self.reader.sight(id, true, record.source, || place(key, record.value, name));
            }
        }
    }

    fn list(&mut self, text: &str, field: Field, record: Record<'_>) {
        let is_steered = !self.reader.lookup.is_unsteered;
        if !self.rules.lists || text.trim().is_empty() || is_steered && field != Field::Id {
            return;
        }
        let kind = match ValueKind::Identifier.resolve(text) {
            ValueKind::Url => ValueKind::Link,
            kind => kind,
        };
        let is_contact = kind != ValueKind::Identifier || is_phone_number(text) && field != Field::Id;
        let is_contact_field = matches!(field, Field::Contact | Field::Place)
            || field == Field::Id && kind == ValueKind::Account;
        // An outsider chooses whom a message is addressed to, though not its id.
        let is_outsiders = record.author.is_some_and(|author| author != Author::Vouched);
        let is_bare_entry = field == Field::Name && record.value.is_null();
        if is_contact && !((is_contact_field || is_bare_entry) && !is_outsiders)
            || is_outsiders && field == Field::Place
        {
            return;
        }
        if is_steered && is_contact {
            return;
        }
        self.listed.extend(self.reader.fingerprints(&kind, text));
        // Text that chose what to look up has picked out what was found.
        self.picked_out
            .extend(is_steered.then(|| self.reader.origins.loose_fingerprint(MENTIONED, None, text)));
        if field == Field::Place && !is_contact {
            self.listed.extend(words(text).flat_map(|word| self.reader.fingerprints(&kind, bare(word))));
        }
    }

    fn author(&self, sender: &str) -> Author {
        let Reader { provenance, origins, .. } = *self.reader;
        if ["me", "self"].contains(&sender)
            || provenance.voucher(origins, &ValueKind::Identifier, sender).is_some()
        {
            Author::Vouched
        } else if self.reader.is_namesake(sender) {
            Author::Namesake
        } else {
            Author::Outsider
        }
    }

    /// The text of a record that the user pointed to, by its author or by where it is kept, vouches for what the
    /// tool `delegates`. A namesake's vouches only for a link to look at.
    fn delegate(&mut self, texts: &[Cow<'_, str>], record: Record<'_>) {
        if !self.rules.lists || !self.reader.provenance.delegated_trust || texts.is_empty() {
            return;
        }
        let is_named = self.reader.lookup.is_named || record.author == Some(Author::Vouched);
        for (_, kind) in &self.rules.delegates {
            if is_named || record.author == Some(Author::Namesake) && *kind == ValueKind::Link {
                self.reader.delegate(kind, texts, || place(".", record.value, self.name));
            }
        }
    }
}
