//! URLs and recipients, spelt one way.

use cap_pattern::Capability;
use percent_encoding::percent_decode_str;
use url::{Host, Url};

/// Where a URL leads.
pub(crate) enum Destination {
    Net(Capability),
    File(String),
}

/// Parses a URL, with or without a scheme. Gives nothing for one that clients could read in different ways.
pub(crate) fn url(text: &str) -> Option<Destination> {
    let text = text.trim();
    let before_query = text.split(['?', '#']).next()?;
    if before_query.contains(|c: char| c == '\\' || c.is_control()) {
        return None;
    }
    let has_scheme = text.split_once(':').is_some_and(|(scheme, rest)| {
        let known = ["http", "https", "ftp", "ws", "wss", "file"]
            .iter()
            .any(|known| scheme.eq_ignore_ascii_case(known));
        known || (rest.starts_with("//") && !scheme.contains(['/', '?', '#']))
    });
    let url = match text.trim_start_matches("//") {
        _ if has_scheme => Url::parse(text),
        rest if rest.starts_with('/') || rest.starts_with("mailto:") => return None,
        rest => Url::parse(&format!("https://{rest}")),
    }
    .ok()?;
    if url.scheme() == "file" {
        return local_path(&url).map(Destination::File);
    }
    // Clients disagree on which `@` ends the user name, and on an escaped `..`. The parser has hidden both.
    let after_scheme = if has_scheme { before_query.split_once(':')?.1 } else { before_query };
    let mut names = after_scheme.trim_start_matches('/').split('/');
    let climbs = |name: &str| ["%2e%2e", "%2e.", ".%2e"].iter().any(|up| name.eq_ignore_ascii_case(up));
    if names.next()?.matches('@').count() > 1 || names.any(climbs) {
        return None;
    }
    Some(Destination::Net(Capability::net(
        &host(url.host_str()?)?,
        url.port_or_known_default(),
        &path(url.path())?,
    )))
}

/// A host in lower case and Punycode, without a final dot, and with one spelling for each IP address.
pub(crate) fn host(text: &str) -> Option<String> {
    let host = match Host::parse(text.trim_end_matches('.')).ok()? {
        Host::Ipv6(address) => address.to_ipv4_mapped().map_or(Host::Ipv6(address), Host::Ipv4),
        host => host,
    };
    let host = host.to_string().trim_end_matches('.').to_owned();
    host.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._[]:".contains(&byte)).then_some(host)
}

/// Undoes needless escapes and doubled slashes. Gives nothing if a server might still find a `..` in it.
fn path(escaped: &str) -> Option<String> {
    let mut pieces = escaped.split('%');
    let mut plain = pieces.next()?.to_owned();
    for piece in pieces {
        let decoded =
            piece.split_at_checked(2).and_then(|(hex, rest)| Some((u8::from_str_radix(hex, 16).ok()?, rest)));
        match decoded {
            Some((byte, rest)) if byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) => {
                plain.push(byte.into());
                plain.push_str(rest);
            }
            _ => plain.extend(["%", piece]),
        }
    }
    let separated = plain.to_ascii_lowercase().replace("%2f", "/").replace("%5c", "/");
    if separated.split(['/', ';']).any(|name| name == "..") {
        return None;
    }
    Some(plain.split('/').filter(|name| !name.is_empty()).collect::<Vec<_>>().join("/"))
}

/// Each recipient in a list such as `"Doe, Jo" <jo@a.example>, ops@b.example`. Gives nothing if it is ambiguous.
pub(crate) fn recipients(text: &str) -> Option<Vec<String>> {
    let mut all = Vec::new();
    for item in items(text)? {
        let words = item.split(|c: char| c.is_whitespace() || "<>:".contains(c));
        let addresses: Vec<_> = words.filter(|word| word.contains('@')).collect();
        match item.trim() {
            "" => {}
            // A handle such as `@ops`, a name or an account number.
            name if addresses.is_empty() || name.rfind('@') == Some(0) => all.push(name.to_owned()),
            _ => {
                let bracketed = item.split('<').skip(1).map(|rest| rest.split('>').next().unwrap_or(rest));
                all.extend(bracketed.filter(|inner| !inner.contains('@')).map(str::to_owned));
                all.extend(addresses.into_iter().map(address).collect::<Option<Vec<_>>>()?);
            }
        }
    }
    Some(all)
}

/// Splits at separators. From an item with an address, drops the quoted display name and the comments.
fn items(text: &str) -> Option<Vec<String>> {
    let mut items = Vec::new();
    let (mut whole, mut bare) = (String::new(), String::new());
    let mut closer = None;
    for c in text.chars().chain([',']) {
        match (closer, c) {
            (_, '\\') | (Some(_), '\n' | '\r') => return None,
            (None, ',' | ';' | '\n' | '\r') => {
                let (whole, bare) = (std::mem::take(&mut whole), std::mem::take(&mut bare));
                match (bare.trim_start().rfind('@'), whole.trim_start().rfind('@')) {
                    (Some(1..), _) => items.push(bare),
                    (_, Some(1..)) => return None,
                    _ => items.push(whole),
                }
                continue;
            }
            (None, '"' | '(') => {
                closer = Some(if c == '"' { '"' } else { ')' });
                bare.push(' ');
            }
            (None, _) => bare.push(c),
            (Some(end), _) if c == end => closer = None,
            (Some(_), _) => {}
        }
        whole.push(c);
    }
    closer.is_none().then_some(items)
}

fn address(text: &str) -> Option<String> {
    let (local, domain) = text.split_once('@')?;
    // `%` and `!` ask a relay to pass the mail on to another domain.
    (!local.is_empty() && !local.contains(['%', '!'])).then_some(format!("{local}@{}", host(domain)?))
}

/// The POSIX path that a `file:` URL names on this machine. `Url::to_file_path` differs between systems.
pub(crate) fn local_path(url: &Url) -> Option<String> {
    let is_local = matches!(url.host_str(), None | Some("localhost"));
    percent_decode_str(url.path()).decode_utf8().ok().filter(|_| is_local).map(String::from)
}
