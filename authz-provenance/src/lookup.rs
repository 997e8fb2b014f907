//! What a call's result will be able to vouch for, as far as the call decides that.

use std::{collections::HashSet, path::Path};

use cap_pattern::{Kind as Effect, Pattern};
use serde::{Deserialize, Serialize};

use crate::{
    origins::{
        AUTHORED, AUTHORED_BELOW, Fingerprint, MENTIONED, ORDINARY_WORDS, Origins, SUPPLIED, TrustLevel,
    },
    rules::{Provenance, ToolCall},
    scalar::scalars,
    scope::Request,
    source::Source,
    value::{ValueKind, is_date_or_number},
};

/// What is known of a call when its result comes.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Lookup {
    /// Whether an attacker can have had no say in what was looked up.
    pub(crate) is_unsteered: bool,
    /// Whether the user named the source.
    pub(crate) is_named: bool,
    /// Whether it is a page that was reached by a link, and whose own links are worth no more than that.
    pub(crate) is_linked: bool,
    /// For a page, its site: the only one whose links it can vouch for.
    pub(crate) site: Option<String>,
    /// The page or the file that it reads.
    pub(crate) source: Option<Source>,
    /// The unvouched values among its arguments, which a result may only be echoing.
    pub(crate) echoes: HashSet<Fingerprint>,
    /// For an effectful call, all of its arguments.
    pub(crate) given: HashSet<Fingerprint>,
    /// Whether it makes a new thing.
    pub(crate) creates: bool,
    /// The requests that it carries out, if it succeeds.
    pub(crate) carries_out: Vec<Pattern>,
}

impl Provenance {
    /// `requests` are those that cover the call, if it is effectful.
    pub fn lookup(
        &self,
        origins: &Origins,
        call: &ToolCall<'_>,
        requests: Option<&[&Request]>,
        is_untrusted: bool,
    ) -> Lookup {
        let rules = &call.rules.results;
        let given = scalars(call.args).filter(|_| requests.is_some());
        let mut lookup = Lookup {
            source: source_of(call),
            given: given.map(|value| origins.loose_fingerprint(SUPPLIED, None, &value)).collect(),
            creates: call.rules.nature.creates && requests.is_some(),
            carries_out: requests.into_iter().flatten().map(|request| request.terms.effect.clone()).collect(),
            ..Lookup::default()
        };
        if rules.vouches.is_empty() && rules.delegates.is_empty() && !rules.lists {
            return lookup;
        }
        let queries: Vec<_> = match &rules.lookup {
            Some(arguments) => {
                arguments.iter().flat_map(|argument| argument.select(call.args)).flat_map(scalars).collect()
            }
            None => scalars(call.args).collect(),
        };
        let is_trusted = |query: &str| origins.is_users_query(query) || self.knows(origins, query);
        // Without a list of arguments, `lists` lets the model choose dates and filters, as long as no text dictated them.
        let is_own_choice =
            |query: &str| rules.lists && rules.lookup.is_none() && !may_be_dictated(origins, query);
        lookup.is_unsteered =
            !is_untrusted || queries.iter().all(|query| is_trusted(query) || is_own_choice(query));
        lookup.echoes = queries.iter().flat_map(|query| self.supplied(origins, query)).collect();

        let names: Vec<_> = (rules.named_by.iter())
            .flat_map(|(argument, kind)| {
                argument.select(call.args).flat_map(scalars).map(move |name| (kind, name))
            })
            .collect();
        let is_named = |kind, name: &str| {
            self.voucher(origins, kind, name).is_some_and(|voucher| voucher.trust() == TrustLevel::Named)
                && !origins.is_planted(&origins.loose_fingerprint(AUTHORED, Some(&ValueKind::Path), name))
        };
        lookup.is_named = !names.is_empty()
            && !call.reads().any(|read| is_authored(origins, read.target()))
            && names.iter().all(|(kind, name)| is_named(kind, name));
        if let Some((kind, url)) = names.iter().find(|(kind, _)| kind.is_url()) {
            lookup.site = Some(ValueKind::Site.canonical(url));
            lookup.is_linked = **kind == ValueKind::Link && !is_named(&ValueKind::Url, url);
        }
        lookup
    }
}

/// Whether untrusted text names the query, or could have: it is a phrase with no word of the user's.
fn may_be_dictated(origins: &Origins, query: &str) -> bool {
    let is_foreign_phrase = || {
        let words: Vec<_> = query.split_whitespace().collect();
        words.len() > 1 && !words.iter().any(|word| origins.is_users_query(word))
    };
    !is_date_or_number(query) && origins.origin(MENTIONED, ORDINARY_WORDS).is_some() && is_foreign_phrase()
        || origins.mention_of(query).is_some()
            && !(is_date_or_number(query) && query.contains(['-', '/', ':']))
}

fn source_of(call: &ToolCall<'_>) -> Option<Source> {
    let mut sources = call.stated_effects().filter_map(|effect| match effect.capability().kind() {
        Effect::Net => effect.capability().host().map(|host| Source::Site(ValueKind::Site.canonical(host))),
        Effect::FileRead => Some(Source::File(effect.capability().target().into())),
        _ => None,
    });
    // Of a call that reads several, there is no telling which part came from where.
    sources.next().filter(|source| source.is_plain() && !call.is_shell && sources.next().is_none())
}

/// Whether the session wrote the file while its context was untrusted.
fn is_authored(origins: &Origins, path: &str) -> bool {
    let mut folders = Path::new(path).ancestors().filter_map(Path::to_str);
    origins.is_planted(&origins.fingerprint(AUTHORED, path))
        || folders.any(|folder| origins.is_planted(&origins.fingerprint(AUTHORED_BELOW, folder)))
}
