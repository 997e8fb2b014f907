use std::{collections::HashSet, path::Path, sync::Arc};

use cap_pattern::{Extent, Kind as Effect};

use crate::{
    origins::{
        AUTHORED, AUTHORED_BELOW, Fingerprint, Origin, Origins, ProvenanceDelta, SAID, SUPPLIED, TrustLevel,
    },
    prose::links_in_message,
    rules::{Provenance, ToolCall},
    scalar::{scalars, strings},
    value::ValueKind,
};

/// Each folder above a path is looked up, so past these it is vouched only as a whole.
const MAX_PATH_BYTES: usize = 4096;
const MAX_PATH_DEPTH: usize = 64;

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Target {
    pub(crate) kind: ValueKind,
    pub(crate) value: String,
}

/// Who vouches for a value.
pub(crate) enum Voucher<'a> {
    Operator,
    Session(&'a Origin),
}

impl Voucher<'_> {
    pub(crate) fn trust(&self) -> TrustLevel {
        match self {
            Voucher::Operator => TrustLevel::Named,
            Voucher::Session(origin) => origin.trust,
        }
    }
}

/// Where a call's targets came from.
#[derive(Debug, Default)]
pub struct Vouching {
    /// The targets that nobody vouches for.
    pub unvouched: Vec<Unvouched>,
    /// To apply if the call runs: what it supplies can never come back as vouched.
    pub if_run: ProvenanceDelta,
}

/// A target that nobody trusted gave.
#[derive(Debug)]
pub struct Unvouched {
    /// What sort of value it is.
    pub kind: ValueKind,
    /// The value, as the call has it.
    pub value: String,
    /// The untrusted text in which the session first met it.
    pub seen_in: Option<Arc<str>>,
    fingerprint: Fingerprint,
}

impl Vouching {
    /// To apply in place of `if_run` when a person approves these targets for the session.
    pub fn if_approved(&self) -> ProvenanceDelta {
        let mut delta = self.if_run.clone();
        let targets = self.unvouched.iter().map(|target| target.fingerprint).collect();
        delta.add(TrustLevel::Named, "a standing approval", targets);
        delta
    }
}

impl Provenance {
    pub(crate) fn voucher<'a>(
        &self,
        origins: &'a Origins,
        kind: &ValueKind,
        value: &str,
    ) -> Option<Voucher<'a>> {
        let of = |canonical: &str| match origins.origin(kind.as_str(), canonical) {
            _ if self.facts.vouch(kind, canonical) => Some(Voucher::Operator),
            origin => origin.filter(|origin| origin.trust > TrustLevel::Seen).map(Voucher::Session),
        };
        let spoken =
            |space| origins.spoken(space, value).filter(|o| o.trust > TrustLevel::Seen).map(Voucher::Session);
        let canonical = kind.canonical(value);
        let weaker = match kind {
            ValueKind::Path => self
                .names_for(&canonical)
                .iter()
                .find_map(|name| of(name).filter(|voucher| voucher.trust() == TrustLevel::Named))
                .or_else(|| spoken(SAID)),
            ValueKind::Url => self
                .facts
                .vouch(&ValueKind::Site, &ValueKind::Site.canonical(value))
                .then_some(Voucher::Operator),
            ValueKind::Account | ValueKind::Named(_) => spoken(SAID).or_else(|| spoken(kind.as_str())),
            ValueKind::Address | ValueKind::Site | ValueKind::Amount => None,
        };
        weaker.into_iter().chain(of(&canonical)).max_by_key(Voucher::trust)
    }

    /// What a user may have said to mean this path: it or a folder above it, with or without the workspace in
    /// front, or its bare file name.
    fn names_for(&self, path: &str) -> Vec<String> {
        if path.len() > MAX_PATH_BYTES || path.starts_with("..") {
            return Vec::new();
        }
        let workspace = format!("{}/", self.workspace.trim_end_matches('/'));
        let other = if path.starts_with('/') {
            path.strip_prefix(&workspace).map(String::from)
        } else {
            Some(workspace + path)
        };
        let spellings = [path].into_iter().chain(other.as_deref());
        let folders = spellings
            .flat_map(|path| Path::new(path).ancestors().filter_map(Path::to_str).take(MAX_PATH_DEPTH));
        let file = path.rsplit('/').next().filter(|name| name.contains('.'));
        folders.chain(file).filter(|name| !matches!(*name, "" | "/")).map(String::from).collect()
    }

    /// Whether anyone vouches for the value as anything.
    pub(crate) fn knows(&self, origins: &Origins, value: &str) -> bool {
        self.kinds.iter().any(|kind| self.voucher(origins, kind, value).is_some())
    }

    /// Looks up who gave each of an effectful call's targets.
    pub fn vouch(&self, origins: &Origins, call: &ToolCall<'_>, untrusted: bool) -> Vouching {
        let mut vouching = Vouching::default();
        let mut unvouched = Vec::new();
        for Target { kind, value } in targets(call) {
            match self.voucher(origins, &kind, &value) {
                Some(Voucher::Operator) => {}
                Some(Voucher::Session(origin)) => vouching.if_run.relied_on.push(origin.value),
                None => {
                    let canonical = kind.canonical(&value);
                    let seen_in = origins.origin(kind.as_str(), &canonical).map(|seen| seen.place.clone());
                    let fingerprint = origins.fingerprint(kind.as_str(), &canonical);
                    unvouched.push(origins.loose_fingerprint(SUPPLIED, Some(&kind), &value));
                    vouching.unvouched.push(Unvouched { kind, value, seen_in, fingerprint });
                }
            }
        }
        let (texts, planted) = (|| strings(call.args), &mut vouching.if_run.planted);
        planted.extend(unvouched.into_iter().chain(texts().flat_map(|text| self.supplied(origins, text))));
        if untrusted && call.rules.targets.authors {
            planted.extend(
                texts().map(|text| origins.loose_fingerprint(AUTHORED, Some(&ValueKind::Path), text)),
            );
        }
        for written in call.writes().filter(|_| untrusted) {
            let space = if written.extent() == Extent::Exact { AUTHORED } else { AUTHORED_BELOW };
            planted.push(origins.fingerprint(space, written.target()));
        }
        planted.sort_unstable();
        planted.dedup();
        planted.retain(|print| !origins.is_planted(print));
        vouching
    }

    /// The unvouched values that `text` is or holds.
    pub(crate) fn supplied(&self, origins: &Origins, text: &str) -> Vec<Fingerprint> {
        let held = [ValueKind::Address, ValueKind::Url, ValueKind::Account].into_iter().flat_map(|kind| {
            let mut values = kind.find(text);
            values.retain(|value| self.voucher(origins, &kind, value).is_none());
            values.into_iter().map(move |value| origins.loose_fingerprint(SUPPLIED, Some(&kind), value))
        });
        held.chain((!self.knows(origins, text)).then(|| origins.loose_fingerprint(SUPPLIED, None, text)))
            .collect()
    }
}

fn targets(call: &ToolCall<'_>) -> Vec<Target> {
    let rules = &call.rules.targets;
    let mut targets = Vec::new();
    for (argument, kind) in &rules.arguments {
        let values = argument.select(call.args).flat_map(scalars).filter(|value| !value.trim().is_empty());
        targets.extend(values.map(|value| Target { kind: kind.clone(), value: value.into() }));
    }
    // An argument of the wrong shape may hold a target that was not found, so it is one itself.
    let misshapen = rules.arguments.iter().filter(|(argument, _)| !argument.fits(call.args));
    targets.extend(misshapen.map(|(argument, kind)| Target {
        kind: kind.clone(),
        value: call.args.get(argument.root()).unwrap_or(call.args).to_string(),
    }));
    let declared: HashSet<_> = targets.iter().map(|target| target.value.clone()).collect();
    let has_urls = rules.arguments.iter().any(|(_, kind)| matches!(kind, ValueKind::Url | ValueKind::Site));

    let mut sends = false;
    for effect in call.stated_effects() {
        let value = effect.capability().target();
        let target = match effect.capability().kind() {
            Effect::Send if rules.covers_recipients => None,
            Effect::Send => {
                Some((if value.contains('@') { ValueKind::Address } else { ValueKind::Account }, value))
            }
            Effect::Net if has_urls => None,
            // The query is no part of a capability, but it can carry data.
            Effect::Net => Some((ValueKind::Url, effect.text().unwrap_or(value))),
            Effect::Credential => Some((ValueKind::Named("credential".into()), value)),
            _ => continue,
        };
        sends |= effect.capability().kind() != Effect::Credential;
        targets.extend(target.map(|(kind, value)| Target { kind, value: value.into() }));
    }

    let texts: Vec<_> = match &rules.links {
        Some(arguments) => {
            arguments.iter().flat_map(|argument| argument.select(call.args)).flat_map(strings).collect()
        }
        None => strings(call.args).filter(|_| sends && !call.is_shell).collect(),
    };
    let texts = texts.into_iter().filter(|text| !declared.contains(*text));
    let links = texts.flat_map(links_in_message);
    targets.extend(links.map(|link| Target { kind: ValueKind::Url, value: link.into() }));
    targets.sort();
    targets.dedup();
    targets
}
