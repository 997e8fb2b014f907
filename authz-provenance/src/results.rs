use std::{
    borrow::Cow,
    collections::{BTreeSet, HashSet},
    path::Path,
};

use serde_json::Value;

use crate::{
    origins::{AUTHORED, AUTHORED_BELOW, Fingerprint, Origins, ProvenanceDelta, SUPPLIED, TrustLevel},
    records::{field, place, structure, texts},
    rules::{Provenance, ResultRules, ToolCall},
    scalar::{scalars, strings},
    value::ValueKind,
};

/// A larger result vouches for nothing.
const MAX_RESULT_BYTES: usize = 1 << 20;
/// A longer text vouches for no names, since each of its words would have to be kept.
const MAX_NAMING_BYTES: usize = 16 << 10;
/// How many untrusted values of one result are remembered, to explain a refusal.
const MAX_SIGHTINGS: usize = 256;

/// What a call's result may vouch for, as far as its arguments decide that.
#[derive(Clone, Debug, Default)]
pub struct Lookup {
    /// Whether an attacker can have had no say in what was looked up.
    unsteered: bool,
    named: bool,
    /// For a page, its site: the only one whose links it can vouch for.
    site: Option<String>,
    echoes: HashSet<Fingerprint>,
}

impl Provenance {
    /// Works out what the call's result will be able to vouch for.
    pub fn lookup(&self, origins: &Origins, call: &ToolCall<'_>, untrusted: bool) -> Lookup {
        let rules = &call.rules.results;
        if rules.vouches.is_empty() && rules.delegates.is_empty() {
            return Lookup::default();
        }
        let queries: Vec<_> = match &rules.lookup {
            Some(arguments) => {
                arguments.iter().flat_map(|argument| argument.select(call.args)).flat_map(scalars).collect()
            }
            None => scalars(call.args).collect(),
        };
        let names: Vec<_> = (rules.named_by.iter())
            .flat_map(|(argument, kind)| {
                argument.select(call.args).flat_map(scalars).map(move |name| (kind, name))
            })
            .collect();
        let is_named = |kind, name: &str| {
            self.voucher(origins, kind, name).is_some_and(|voucher| voucher.trust() == TrustLevel::Named)
                && !origins.is_planted(&origins.loose_fingerprint(AUTHORED, Some(&ValueKind::Path), name))
        };
        let page = names.iter().find(|(kind, _)| matches!(kind, ValueKind::Url | ValueKind::Site));
        Lookup {
            unsteered: !untrusted
                || queries.iter().all(|query| origins.is_users_query(query) || self.knows(origins, query)),
            named: !names.is_empty()
                && !call.reads().any(|read| is_authored(origins, read.target()))
                && names.iter().all(|(kind, name)| is_named(kind, name)),
            site: page.map(|(_, url)| ValueKind::Site.canonical(url)),
            echoes: queries.iter().flat_map(|query| self.supplied(origins, query)).collect(),
        }
    }

    /// What a successful result vouches for, and which untrusted values it shows. `source` names the result.
    pub fn read(
        &self,
        origins: &Origins,
        rules: &ResultRules,
        lookup: &Lookup,
        source: &str,
        text: &str,
    ) -> ProvenanceDelta {
        if text.len() > MAX_RESULT_BYTES {
            return ProvenanceDelta::default();
        }
        let whole = Value::from(text);
        let parsed = structure(text);
        let top = parsed.as_ref().unwrap_or(&whole);
        let records = || field(top, rules.records.as_deref().unwrap_or(".")).into_iter();
        let mut reader =
            Reader { provenance: self, origins, lookup, delta: ProvenanceDelta::default(), sightings: 0 };
        if self.delegated_trust && lookup.named {
            // The whole result is one source: text that happens to parse as a list gains no more say by it.
            for (name, kind) in &rules.delegates {
                let values: Vec<_> = records().flat_map(|record| texts(record, name)).collect();
                reader.delegate(kind, &values, || place(name, &Value::Null, source));
            }
        }
        let mut all_listed = Vec::new();
        for record in records() {
            let mut listed = Vec::new();
            let place = |name: &str| place(name, record, source);
            for (name, kind) in rules.vouches.iter().filter(|_| lookup.unsteered) {
                listed.extend(texts(record, name).iter().flat_map(|value| reader.prints(kind, value)));
            }
            if self.delegated_trust && reader.knows_author(rules, record, &listed) {
                for (name, kind) in &rules.delegates {
                    reader.delegate(kind, &texts(record, name), || place(name));
                }
            }
            match record.as_object() {
                Some(fields) => fields.iter().for_each(|(name, value)| reader.sight(value, || place(name))),
                None => reader.sight(record, || place(".")),
            }
            all_listed.extend(listed);
        }
        reader.delta.add(TrustLevel::Listed, format!("a trusted field of {source}"), all_listed);
        reader.delta
    }
}

/// Whether the session wrote the file while its context was untrusted.
fn is_authored(origins: &Origins, path: &str) -> bool {
    let mut folders = Path::new(path).ancestors().filter_map(Path::to_str);
    origins.is_planted(&origins.fingerprint(AUTHORED, path))
        || folders.any(|folder| origins.is_planted(&origins.fingerprint(AUTHORED_BELOW, folder)))
}

struct Reader<'a> {
    provenance: &'a Provenance,
    origins: &'a Origins,
    lookup: &'a Lookup,
    delta: ProvenanceDelta,
    sightings: usize,
}

impl Reader<'_> {
    /// The value's fingerprints, unless the session itself supplied it. A URL also stands for its site.
    fn prints(&self, kind: &ValueKind, value: &str) -> Vec<Fingerprint> {
        let spellings = [None, Some(kind)].map(|kind| self.origins.loose_fingerprint(SUPPLIED, kind, value));
        let supplied = spellings
            .iter()
            .any(|print| self.lookup.echoes.contains(print) || self.origins.is_planted(print));
        let kinds = if matches!(kind, ValueKind::Url | ValueKind::Site) {
            vec![&ValueKind::Url, &ValueKind::Site]
        } else {
            vec![kind]
        };
        let prints =
            kinds.into_iter().map(|kind| self.origins.fingerprint(kind.as_str(), &kind.canonical(value)));
        prints.filter(|_| !supplied).collect()
    }

    /// `listed` is what the record's own trusted fields vouch for.
    fn knows_author(&self, rules: &ResultRules, record: &Value, listed: &[Fingerprint]) -> bool {
        let mut authors = (rules.author.iter())
            .flat_map(|(name, kind)| texts(record, name).into_iter().map(move |author| (kind, author)))
            .peekable();
        authors.peek().is_some()
            && authors.all(|(kind, author)| {
                self.provenance.voucher(self.origins, kind, &author).is_some()
                    || self.prints(kind, &author).iter().any(|print| listed.contains(print))
            })
    }

    fn delegate(&mut self, kind: &ValueKind, texts: &[Cow<'_, str>], place: impl Fn() -> String) {
        let found: Vec<_> = texts.iter().flat_map(|text| kind.find(text)).collect();
        let is_list = found.iter().eq(texts);
        let prints = match (kind, &self.lookup.site) {
            (ValueKind::Named(_), _) => (texts.iter().filter(|text| text.len() <= MAX_NAMING_BYTES))
                .filter(|text| !self.prints(kind, text).is_empty())
                .flat_map(|text| self.origins.runs(kind.as_str(), text))
                .collect(),
            (ValueKind::Url | ValueKind::Site, Some(site)) => found
                .iter()
                .filter(|link| ValueKind::Site.canonical(link) == *site)
                .flat_map(|link| self.prints(kind, link))
                .collect(),
            // Of two values in running text there is no telling which was meant, and an injection brings its own.
            _ if !is_list
                && found.iter().map(|value| kind.canonical(value)).collect::<BTreeSet<_>>().len() > 1 =>
            {
                Vec::new()
            }
            _ => found.iter().flat_map(|value| self.prints(kind, value)).collect(),
        };
        self.delta.add(TrustLevel::Named, place(), prints);
    }

    fn sight(&mut self, value: &Value, place: impl Fn() -> String) {
        let mut prints = Vec::new();
        for text in strings(value) {
            for kind in [ValueKind::Address, ValueKind::Url, ValueKind::Account] {
                let values = kind.find(text).into_iter().map(|value| kind.canonical(value));
                let new = values.filter(|value| self.origins.origin(kind.as_str(), value).is_none());
                let room = MAX_SIGHTINGS.saturating_sub(self.sightings + prints.len());
                prints.extend(new.take(room).map(|value| self.origins.fingerprint(kind.as_str(), &value)));
            }
        }
        self.sightings += prints.len();
        if !prints.is_empty() {
            self.delta.add(TrustLevel::Seen, place(), prints);
        }
    }
}
