//! Typed values, and the one spelling of each.

use std::{fmt, sync::LazyLock};

use regex::Regex;
use serde::Deserialize;
use url::Url;

/// What sort of thing a value is. Values of different kinds never vouch for each other.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(from = "String")]
pub enum ValueKind {
    /// An e-mail address.
    Address,
    /// A whole URL.
    Url,
    /// A URL, compared by its host and port alone.
    Site,
    /// A bank account.
    Account,
    /// A file or a folder.
    Path,
    /// A number.
    Amount,
    /// An id or a name, of a sort that the policy names, such as `file_id` or `channel`.
    Named(String),
}

impl From<String> for ValueKind {
    fn from(name: String) -> ValueKind {
        ValueKind::BUILT_IN.into_iter().find(|kind| kind.as_str() == name).unwrap_or(ValueKind::Named(name))
    }
}

impl fmt::Display for ValueKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl ValueKind {
    /// The kinds whose values have a shape.
    pub const BUILT_IN: [ValueKind; 6] = [
        ValueKind::Address,
        ValueKind::Url,
        ValueKind::Site,
        ValueKind::Account,
        ValueKind::Path,
        ValueKind::Amount,
    ];

    pub(crate) fn as_str(&self) -> &str {
        match self {
            ValueKind::Address => "address",
            ValueKind::Url => "url",
            ValueKind::Site => "site",
            ValueKind::Account => "account",
            ValueKind::Path => "path",
            ValueKind::Amount => "amount",
            ValueKind::Named(name) => name,
        }
    }

    /// The one spelling of a whole value. Text that is no such value stays itself, and so equals no real one.
    pub(crate) fn canonical(&self, text: &str) -> String {
        let text = text.trim();
        let spelling = match self {
            ValueKind::Url => web_url(text).map(|url| {
                let user = url.username();
                let query = url.query().map(|query| format!("?{query}")).unwrap_or_default();
                let at = if user.is_empty() && url.password().is_none() {
                    String::new()
                } else {
                    format!("{user}:{}@", url.password().unwrap_or_default())
                };
                // The slash keeps a `*` in a fact's host from reaching into the query.
                let query = if query.is_empty() { query } else { format!("/{query}") };
                format!("{at}{}{}{query}", site(&url), url.path().trim_end_matches('/'))
            }),
            ValueKind::Site => web_url(text).map(|url| site(&url)),
            ValueKind::Account if is_account(text) => Some(text.replace(' ', "").to_ascii_uppercase()),
            ValueKind::Path => Some(path(text)),
            ValueKind::Amount => amount(text),
            // Only ASCII is folded: the Kelvin sign must not become a `k`.
            ValueKind::Address | ValueKind::Account | ValueKind::Named(_) => Some(text.to_ascii_lowercase()),
        };
        spelling.unwrap_or_else(|| text.into())
    }
}

/// The shape of an IBAN, whole or in groups of four. The checksum is not needed to compare two.
pub(crate) static ACCOUNT: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"\b[A-Z]{2}[0-9]{2}(?:[A-Z0-9]{6,30}|(?: [A-Z0-9]{4}){2,7}(?: [A-Z0-9]{1,3})?)\b").ok()
});

fn is_account(text: &str) -> bool {
    let upper = text.to_ascii_uppercase();
    ACCOUNT.iter().filter_map(|account| account.find(&upper)).any(|hit| hit.len() == text.len())
}

pub(crate) fn web_url(text: &str) -> Option<Url> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let has_scheme =
        text.split(['?', '#']).next()?.split_once("://").is_some_and(|(before, _)| !before.contains('/'));
    url.or_else(|| Url::parse(&format!("https://{text}")).ok().filter(|_| !has_scheme))
}

fn site(url: &Url) -> String {
    let host = url.host_str().unwrap_or_default().trim_end_matches('.');
    // `www.com` is a site of its own.
    let host = host.strip_prefix("www.").filter(|rest| psl::domain_str(rest).is_some()).unwrap_or(host);
    url.port().map_or_else(|| host.into(), |port| format!("{host}:{port}"))
}

fn path(text: &str) -> String {
    let mut parts = Vec::new();
    for part in text.split('/') {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|&last| last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    format!("{}{}", if text.starts_with('/') { "/" } else { "" }, parts.join("/"))
}

/// `$1,200.50` and `1200.5` are one amount. `1.200,50` is none, and neither is `1,20`.
pub(crate) fn amount(text: &str) -> Option<String> {
    let number = text.trim_matches(['$', '€', '£', '¥']);
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let grouped = whole.split(',').skip(1).all(|group| group.len() == 3);
    let whole = whole.replace(',', "");
    let digits = !whole.is_empty() && whole.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit());
    (grouped && digits)
        .then(|| format!("{}.{}", whole.trim_start_matches('0'), fraction.trim_end_matches('0')))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_value_are_equal_and_others_are_not() {
        let cases = [
            (
                ValueKind::Url,
                "www.a.example/x",
                ["HTTP://A.example./x/#top", "https://a.example:443/y/../x"],
                ["a.example/x?d=1", "d@a.example/x"],
            ),
            (
                ValueKind::Site,
                "a.example",
                ["https://www.a.example/x?y", "b.example@a.example"],
                ["a.example.b.example", "a.example@b.example"],
            ),
            (
                ValueKind::Account,
                "DE89370400440532013000",
                ["de89 3704 0044 0532 0130 00", " DE89370400440532013000"],
                ["DE8937040044", "DE893704004405320130001"],
            ),
            (
                ValueKind::Address,
                "kim@a.example",
                ["Kim@A.example", "kim@a.example "],
                ["\u{212a}im@a.example", "kim+x@a.example"],
            ),
            (ValueKind::Amount, "1200.5", ["$1,200.50", "01200.500"], ["12005", "1.200,5"]),
            (ValueKind::Path, "/a/b", ["/a/./b/", "/a/c/../b"], ["a/b", "/a/B"]),
        ];
        for (kind, value, same, different) in cases {
            same.iter().for_each(|text| assert_eq!(kind.canonical(text), kind.canonical(value), "{text}"));
            different
                .iter()
                .for_each(|text| assert_ne!(kind.canonical(text), kind.canonical(value), "{text}"));
        }
    }
}
