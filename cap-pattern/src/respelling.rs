//! Other spellings of a target, which the program that is given it may take for the same thing.

use percent_encoding::percent_decode_str;
use unicode_normalization::{UnicodeNormalization, is_nfc};

use crate::{Capability, Kind, net};

/// The target as a rule would most likely name it, if that is not how it is spelt.
#[inline]
pub(crate) fn plain(capability: &Capability) -> Option<String> {
    let target = capability.target();
    match capability.kind() {
        Kind::Send => without_tag(target),
        Kind::Net => decoded(target),
        kind if kind.is_file() => composed(target),
        _ => None,
    }
}

/// Some volumes and tools take all Unicode normal forms of a name for one file.
#[inline]
pub(crate) fn composed(path: &str) -> Option<String> {
    (!path.is_ascii() && !is_nfc(path)).then(|| path.nfc().collect())
}

pub(crate) fn decomposed(path: &str) -> String {
    path.nfd().collect()
}

/// Most mail servers deliver `ceo+news@corp.example` to `ceo@corp.example`.
fn without_tag(address: &str) -> Option<String> {
    let (local, domain) = address.split_once('@')?;
    let (mailbox, _) = local.split_once('+')?;
    Some(format!("{mailbox}@{domain}"))
}

/// Many servers decode `%2F` and drop `;parameters` before they route a request.
fn decoded(target: &str) -> Option<String> {
    memchr::memchr2(b'%', b';', target.as_bytes())?;
    let path = net::split(target).2;
    let decoded = percent_decode_str(path).decode_utf8_lossy();
    let names = decoded.split(['/', '\\']).filter_map(|name| name.split(';').next());
    let mut plain = target.strip_suffix(path)?.to_owned();
    plain.extend(names.filter(|name| !matches!(*name, "" | ".")).flat_map(|name| ["/", name]));
    Some(plain)
}
