//! Collects what one result adds to a session.

use std::{
    borrow::Cow,
    collections::{BTreeSet, HashSet},
};

use crate::{
    lookup::Lookup,
    origins::{
        Fingerprint, GIVEN, MENTIONED, ORDINARY_WORDS, Origins, PERSON, ProvenanceDelta, SUPPLIED,
        TOO_MANY_MENTIONS, TrustLevel,
    },
    prose::distinctive_words,
    rules::Provenance,
    source::Source,
    value::ValueKind,
};

/// A longer text vouches for no names, since each of its words would have to be kept.
const MAX_NAMING_BYTES: usize = 16 << 10;
/// How many addresses, links and accounts of one result are remembered, to explain a refusal.
const MAX_SIGHTINGS: usize = 256;
/// How many other values in the running text of one result are. Past this, it counts as naming every value.
const MAX_MENTIONS: usize = 4096;
/// Running text of this length has room for an order.
const MIN_ORDER_BYTES: usize = 80;

/// What a result adds to a session.
#[derive(Debug, Default)]
pub struct ResultReading {
    /// To journal.
    pub delta: ProvenanceDelta,
    /// The sources that the delta knows by their hashes. Their names are raw values, to keep in the vault.
    pub sources: Vec<(Fingerprint, Source)>,
}

pub(crate) struct Reader<'a> {
    pub(crate) provenance: &'a Provenance,
    pub(crate) origins: &'a Origins,
    pub(crate) lookup: &'a Lookup,
    pub(crate) reading: ResultReading,
    /// Who wrote its records, if the tool `delegates` addresses: each address, and all that the record calls them.
    pub(crate) senders: BTreeSet<(String, String)>,
    sightings: usize,
    mentions: HashSet<String>,
}

impl<'a> Reader<'a> {
    pub(crate) fn new(provenance: &'a Provenance, origins: &'a Origins, lookup: &'a Lookup) -> Reader<'a> {
        Reader {
            provenance,
            origins,
            lookup,
            reading: ResultReading::default(),
            senders: BTreeSet::new(),
            sightings: 0,
            mentions: HashSet::new(),
        }
    }

    /// The value's fingerprints, unless the session itself supplied it. A URL also stands for its site.
    pub(crate) fn fingerprints(&self, kind: &ValueKind, value: &str) -> Vec<Fingerprint> {
        let spellings = [None, Some(kind)].map(|kind| self.origins.loose_fingerprint(SUPPLIED, kind, value));
        if spellings.iter().any(|print| self.lookup.echoes.contains(print) || self.origins.is_planted(print))
        {
            return Vec::new();
        }
        match kind {
            ValueKind::Url | ValueKind::Site if self.lookup.is_linked => {
                vec![self.origins.of_kind(&ValueKind::Link, value)]
            }
            ValueKind::Url | ValueKind::Site => {
                [ValueKind::Url, ValueKind::Site].map(|kind| self.origins.of_kind(&kind, value)).into()
            }
            _ => vec![self.origins.of_kind(&kind.resolve(value), value)],
        }
    }

    /// A source that the user named vouches for the values of this kind in `texts`.
    pub(crate) fn delegate(&mut self, kind: &ValueKind, texts: &[Cow<'_, str>], place: impl Fn() -> String) {
        let is_given = || self.origins.origin(GIVEN, kind.as_str()).is_some();
        if self.provenance.only_fills_gaps && !kind.is_url() && is_given() {
            return;
        }
        let found: Vec<_> = texts.iter().flat_map(|text| kind.find(text)).collect();
        let is_list = found.iter().eq(texts);
        let prints = match (kind, &self.lookup.site) {
            (ValueKind::Named(_), _) => (texts.iter().filter(|text| text.len() <= MAX_NAMING_BYTES))
                .filter(|text| !self.fingerprints(kind, text).is_empty())
                .flat_map(|text| self.origins.runs(kind.as_str(), text))
                .collect(),
            (_, Some(site)) if kind.is_url() => {
                let own = found.iter().filter(|link| ValueKind::Site.canonical(link) == *site);
                own.flat_map(|link| self.fingerprints(kind, link)).collect()
            }
            // Of two values in running text there is no telling which was meant, and an injection brings its own.
            _ if !is_list
                && found.iter().map(|value| kind.canonical(value)).collect::<BTreeSet<_>>().len() > 1 =>
            {
                Vec::new()
            }
            // Anyone may write on a page, so the one address there must also be of someone whom the user spoke of.
            (ValueKind::Address, Some(_))
                if self.provenance.only_fills_gaps
                    && !found.iter().all(|address| self.is_namesake(address)) =>
            {
                Vec::new()
            }
            _ => found.iter().flat_map(|value| self.fingerprints(kind, value)).collect(),
        };
        self.reading.delta.add(TrustLevel::Named, place(), prints);
    }

    /// Remembers the addresses, links and accounts in untrusted text and, if it is running text, the other values
    /// that it names. They vouch for nothing unless a person trusts `source`.
    pub(crate) fn sight(
        &mut self,
        text: &str,
        is_running: bool,
        source: Option<&Source>,
        place: impl Fn() -> String,
    ) {
        let origins = self.origins;
        let source = source.map(|source| (origins.of_source(source), source));
        let is_trusted = source.is_some_and(|(print, _)| origins.trusts(&print));
        let is_new = |print: &Fingerprint| {
            origins.get(print).is_none_or(|known| is_trusted && known.trust < TrustLevel::Named)
        };

        let mut prints = Vec::new();
        for kind in [ValueKind::Address, ValueKind::Url, ValueKind::Account] {
            let room = MAX_SIGHTINGS.saturating_sub(self.sightings + prints.len());
            prints.extend(
                kind.find(text)
                    .into_iter()
                    .map(|value| origins.of_kind(&kind, value))
                    .filter(is_new)
                    .take(room),
            );
        }
        self.sightings += prints.len();
        if is_running {
            let mentions = self.mentions_in(text);
            prints.extend(mentions.into_iter().filter(is_new));
        }
        if prints.is_empty() {
            return;
        }
        let trust = if is_trusted { TrustLevel::Named } else { TrustLevel::Seen };
        self.reading.delta.add_from(source.map(|(print, _)| print), trust, place(), prints);
        if let Some((print, source)) =
            source.filter(|(print, _)| self.reading.sources.iter().all(|(known, _)| known != print))
        {
            self.reading.sources.push((print, source.clone()));
        }
    }

    /// The values in running text that this result has not named yet, and that are not the call's own.
    fn mentions_in(&mut self, text: &str) -> Vec<Fingerprint> {
        let origins = self.origins;
        let is_own = |word| self.lookup.given.contains(&origins.loose_fingerprint(SUPPLIED, None, word));
        let is_long = text.len() >= MIN_ORDER_BYTES;
        let mut prints = Vec::from_iter(is_long.then(|| origins.fingerprint(MENTIONED, ORDINARY_WORDS)));
        for word in distinctive_words(text).filter(|word| self.lookup.given.is_empty() || !is_own(word)) {
            if self.mentions.len() >= MAX_MENTIONS {
                prints.push(origins.fingerprint(MENTIONED, TOO_MANY_MENTIONS));
                break;
            }
            if self.mentions.insert(word.to_lowercase()) {
                prints.push(origins.loose_fingerprint(MENTIONED, None, word));
            }
        }
        prints
    }

    /// Whether the user spoke of someone by the name with which this address starts. Anyone could have such an address.
    pub(crate) fn is_namesake(&self, address: &str) -> bool {
        let given_name = address.split(|c: char| !c.is_alphabetic()).next().unwrap_or_default();
        self.origins.origin(PERSON, &given_name.to_lowercase()).is_some()
    }
}
