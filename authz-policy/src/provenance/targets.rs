use std::{collections::HashSet, path::Path};

use cap_pattern::{Extent, Kind as Effect};
use tool_effects::ArgPath;

use super::{
    Kind, Lesson, Origins, Outlook, Provenance,
    memory::{AUTHORED, AUTHORED_BELOW, Origin, SAID, SUPPLIED, Standing},
};
use crate::{
    Call, Reason, ReasonKind, Verdict,
    scalar::{scalars, strings},
};

/// Each folder above a path is looked up, so past these it is vouched only as a whole.
const MAX_PATH_BYTES: usize = 4096;
const MAX_PATH_DEPTH: usize = 64;

/// Which of a tool's arguments pick its target.
#[derive(Debug, Default)]
pub(crate) struct TargetRules {
    pub(crate) arguments: Vec<(ArgPath, Kind)>,
    /// Whether `arguments` already covers the recipients, under a kind of the policy's choosing.
    pub(crate) covers_recipients: bool,
    /// The arguments in which links are targets. Without a list, all of a call that sends anything.
    pub(crate) links: Option<Vec<ArgPath>>,
    /// Whether the call writes text of its own choosing somewhere.
    pub(crate) authors: bool,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Target {
    pub(super) kind: Kind,
    pub(super) value: String,
}

/// Who vouches for a value.
pub(super) enum Voucher<'a> {
    Operator,
    Session(&'a Origin),
}

impl Voucher<'_> {
    pub(super) fn standing(&self) -> Standing {
        match self {
            Voucher::Operator => Standing::Named,
            Voucher::Session(origin) => origin.standing,
        }
    }
}

/// Where a call's targets came from.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Vouching {
    /// One for each target that nobody vouches for.
    pub(crate) reasons: Vec<Reason>,
    /// To learn if the call runs: what it supplies can never come back as vouched.
    pub if_run: Lesson,
    /// To learn instead if a person approves these targets for the session.
    if_approved: Option<Lesson>,
    /// What its result may vouch for.
    pub outlook: Outlook,
}

impl Vouching {
    /// A person approves these targets for the session.
    pub fn approve(&mut self) {
        if let Some(lesson) = self.if_approved.take() {
            self.if_run = lesson;
        }
    }
}

impl Provenance {
    pub(super) fn voucher<'a>(&self, origins: &'a Origins, kind: &Kind, value: &str) -> Option<Voucher<'a>> {
        let of = |canonical: &str| match origins.origin(kind.as_str(), canonical) {
            _ if self.facts.vouch(kind, canonical) => Some(Voucher::Operator),
            origin => origin.filter(|origin| origin.standing > Standing::Seen).map(Voucher::Session),
        };
        let spoken = |space| {
            origins.spoken(space, value).filter(|o| o.standing > Standing::Seen).map(Voucher::Session)
        };
        let canonical = kind.canonical(value);
        let weaker = match kind {
            Kind::Path => self
                .names_for(&canonical)
                .iter()
                .find_map(|name| of(name).filter(|voucher| voucher.standing() == Standing::Named))
                .or_else(|| spoken(SAID)),
            Kind::Url => {
                self.facts.vouch(&Kind::Site, &Kind::Site.canonical(value)).then_some(Voucher::Operator)
            }
            Kind::Account | Kind::Named(_) => spoken(SAID).or_else(|| spoken(kind.as_str())),
            Kind::Address | Kind::Site | Kind::Amount => None,
        };
        weaker.into_iter().chain(of(&canonical)).max_by_key(Voucher::standing)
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
    pub(super) fn knows(&self, origins: &Origins, value: &str) -> bool {
        self.kinds.iter().any(|kind| self.voucher(origins, kind, value).is_some())
    }

    pub(crate) fn vouch(&self, origins: &Origins, call: &Call<'_>, untrusted: bool) -> Vouching {
        let mut vouching = Vouching::default();
        let (mut approved, mut unvouched) = (Vec::new(), Vec::new());
        for Target { kind, value } in targets(call) {
            match self.voucher(origins, &kind, &value) {
                Some(Voucher::Operator) => {}
                Some(Voucher::Session(origin)) => vouching.if_run.relied_on.push(origin.value),
                None => {
                    let canonical = kind.canonical(&value);
                    let advice = match origins.origin(kind.as_str(), &canonical) {
                        Some(seen) => format!("It came only from {}.", seen.place),
                        None => "It is not in the user's words or in a trusted field.".into(),
                    };
                    let objection = format!("nobody trusted gave this {kind}");
                    vouching.reasons.push(
                        Reason::new(Verdict::Ask, ReasonKind::Unvouched, &value, objection).advising(&advice),
                    );
                    approved.push(origins.print(kind.as_str(), &canonical));
                    unvouched.push(origins.squashed(SUPPLIED, Some(&kind), &value));
                }
            }
        }
        let (texts, planted) = (|| strings(call.args()), &mut vouching.if_run.planted);
        planted.extend(unvouched.into_iter().chain(texts().flat_map(|text| self.supplied(origins, text))));
        if untrusted && call.tool.is_some_and(|tool| tool.targets.authors) {
            planted.extend(texts().map(|text| origins.squashed(AUTHORED, Some(&Kind::Path), text)));
        }
        for written in call.writes().filter(|_| untrusted).map(|write| write.capability()) {
            let space = if written.extent() == Extent::Exact { AUTHORED } else { AUTHORED_BELOW };
            planted.push(origins.print(space, written.target()));
        }
        planted.sort_unstable();
        planted.dedup();
        planted.retain(|print| !origins.is_planted(print));
        if !approved.is_empty() {
            vouching.if_approved.insert(vouching.if_run.clone()).meet(
                Standing::Named,
                "a standing approval",
                approved,
            );
        }
        vouching
    }

    /// The unvouched values that `text` is or holds.
    pub(super) fn supplied(&self, origins: &Origins, text: &str) -> Vec<super::Fingerprint> {
        let held = [Kind::Address, Kind::Url, Kind::Account].into_iter().flat_map(|kind| {
            let mut values = kind.find(text);
            values.retain(|value| self.voucher(origins, &kind, value).is_none());
            values.into_iter().map(move |value| origins.squashed(SUPPLIED, Some(&kind), value))
        });
        held.chain((!self.knows(origins, text)).then(|| origins.squashed(SUPPLIED, None, text))).collect()
    }
}

fn targets(call: &Call<'_>) -> Vec<Target> {
    let none = TargetRules::default();
    let rules = call.tool.map_or(&none, |tool| &tool.targets);
    let mut targets = Vec::new();
    for (argument, kind) in &rules.arguments {
        let values = argument.select(call.args()).flat_map(scalars).filter(|value| !value.trim().is_empty());
        targets.extend(values.map(|value| Target { kind: kind.clone(), value: value.into() }));
    }
    // An argument of the wrong shape may hold a target that was not found, so it is one itself.
    let misshapen = rules.arguments.iter().filter(|(argument, _)| !argument.fits(call.args()));
    targets.extend(misshapen.map(|(argument, kind)| Target {
        kind: kind.clone(),
        value: call.args().get(argument.root()).unwrap_or(call.args()).to_string(),
    }));
    let declared: HashSet<_> = targets.iter().map(|target| target.value.clone()).collect();
    let has_urls = rules.arguments.iter().any(|(_, kind)| matches!(kind, Kind::Url | Kind::Site));

    let mut sends = false;
    for effect in call.stated_effects() {
        let value = effect.capability().target();
        let target = match effect.capability().kind() {
            Effect::Send if rules.covers_recipients => None,
            Effect::Send => Some((if value.contains('@') { Kind::Address } else { Kind::Account }, value)),
            Effect::Net if has_urls => None,
            // The query is no part of a capability, but it can carry data.
            Effect::Net => Some((Kind::Url, effect.text().unwrap_or(value))),
            Effect::Credential => Some((Kind::Named("credential".into()), value)),
            _ => continue,
        };
        sends |= effect.capability().kind() != Effect::Credential;
        targets.extend(target.map(|(kind, value)| Target { kind, value: value.into() }));
    }

    let texts: Vec<_> = match &rules.links {
        Some(arguments) => {
            arguments.iter().flat_map(|argument| argument.select(call.args())).flat_map(strings).collect()
        }
        None => strings(call.args()).filter(|_| sends && !call.is_shell()).collect(),
    };
    let texts = texts.into_iter().filter(|text| !declared.contains(*text));
    let links = texts.flat_map(|text| Kind::Url.find(text)).filter(|link| !is_source_file(link));
    targets.extend(links.map(|link| Target { kind: Kind::Url, value: link.into() }));
    targets.sort();
    targets.dedup();
    targets
}

/// These endings are countries' domains too, but whoever writes `main.rs` in a message means the file.
fn is_source_file(word: &str) -> bool {
    word.split_once('.').is_some_and(|(_, ending)| matches!(ending, "md" | "py" | "rs" | "sh"))
}
