//! The hosts that a program's words name, and the files that it sends to them.

use cap_pattern::{Capability, Kind};

use super::Shell;
use super::invocation::Invocation;
use super::value::Value;
use crate::destination::{self, Destination};
use crate::path::Folders;
use crate::recorder::{Access, Change};
use crate::{Basis, Doubt};

/// The host and the path of `user@host:path`.
pub(super) fn remote_path(text: &str) -> Option<(&str, &str)> {
    text.split_once(':').filter(|(host, _)| !host.is_empty() && !host.contains('/'))
}

/// Whether curl makes several names of it. A query does not change the destination, and `[::1]` is an address.
pub(super) fn is_curl_glob(text: &str) -> bool {
    let place = text.split('?').next().unwrap_or_default();
    place.contains('{')
        || place.split('[').skip(1).filter_map(|rest| rest.split(']').next()).any(|range| range.contains('-'))
}

impl Shell<'_, '_> {
    /// `user@host`.
    pub(super) fn host(&mut self, value: &Value) {
        let scheme = "ssh://";
        let host = value.after(if value.text.starts_with(scheme) { scheme.len() } else { 0 });
        self.url(&Value::new(scheme).followed_by(&host));
    }

    /// A URL or a connection string, in which a setting may name another host.
    pub(super) fn database(&mut self, value: &Value) {
        if ["host=", "hostaddr=", "service="].iter().any(|key| value.text.replace(' ', "").contains(key)) {
            self.recorder.unknown(Kind::Net, Basis::Stated, Doubt::destination(&value.text));
        } else if value.text.contains("://") && !value.text.contains(":///") {
            self.url(value);
        }
    }

    /// A value that sends the file whose name starts at `start`.
    pub(super) fn sent(&mut self, value: &Value, start: Option<usize>, cwds: &Folders) {
        match start.map(|start| value.after(start)) {
            Some(path) if path.known() == Some("-") => {}
            Some(path) => self.file(&Access::read(), &path, cwds),
            // What is not known may be the start of a file's name.
            None if value.is_wild() => self.file(&Access::read(), value, cwds),
            None => {}
        }
    }

    /// `name@file`, `name=<file`, or `name=@file,file`, where `;type=…` or `;headers=@file` may follow each.
    pub(super) fn field(&mut self, value: &Value, cwds: &Folders) {
        let Some((name, content)) = value.text.split_once('=') else {
            return self.sent(value, value.text.find('@').map(|at| at + 1), cwds);
        };
        let headers = content
            .split(';')
            .filter_map(|part| part.trim().strip_prefix("headers=")?.strip_prefix(['@', '<']));
        let listed = content.strip_prefix(['@', '<']).into_iter().flat_map(|list| list.split(','));
        if value.known().is_none() && content.starts_with(['@', '<']) && !content.contains(';') {
            self.sent(value, Some(name.len() + 2), cwds);
        }
        for path in listed.filter_map(|item| item.split(';').next()).chain(headers) {
            self.sent(&Value::new(path.trim().trim_matches('"')), Some(0), cwds);
        }
    }

    fn url(&mut self, url: &Value) {
        if let Some(url) = url.known() {
            return self.recorder.url(url, Basis::Stated);
        }
        // Once the host has ended, nothing that follows can change it.
        let host_has_ended =
            url.text.split_once("://").map_or(&*url.text, |(_, rest)| rest).contains(['/', '?']);
        match destination::url(&url.text).filter(|_| host_has_ended) {
            Some(Destination::Net(known)) if url.text.contains('?') => {
                self.recorder.push(known, Basis::Stated)
            }
            Some(Destination::Net(known)) => {
                let host = known.target().split('/').next().unwrap_or_default();
                self.recorder.push(Capability::tree(Kind::Net, host), Basis::Stated);
            }
            _ => {
                self.recorder.unknown(Kind::Net, Basis::Stated, Doubt::destination(&format!("{}…", url.text)))
            }
        }
    }

    pub(super) fn download(&mut self, call: &Invocation<'_>, url: &Value, cwds: &Folders) {
        self.url(url);
        if url.text.to_ascii_lowercase().starts_with("file:") && call.flag("-T") {
            self.recorder.doubt(Doubt::option(call.name(), "-T"));
        }
        if call.is(|program| program.saves) {
            let path = url.text.split(['?', '#']).next().unwrap_or_default();
            let name =
                path.split_once("://").map_or(path, |(_, rest)| rest).rsplit_once('/').map(|(_, name)| name);
            let name =
                url.known().map(|_| Value::new(name.filter(|name| !name.is_empty()).unwrap_or("index.html")));
            self.file(&Access::write(Change::Unknown), &name.unwrap_or_else(Value::unknown), cwds);
        }
    }

    pub(super) fn remote(&mut self, value: &Value, cwds: &Folders) {
        match remote_path(&value.text) {
            Some(_) if value.text.contains("://") => self.url(
                &value.after(
                    value
                        .text
                        .split("://")
                        .next()
                        .and_then(|start| start.rfind(['+', '@', ' ']))
                        .map_or(0, |at| at + 1),
                ),
            ),
            Some(("ext" | "fd", _)) => {
                self.recorder.unknown(Kind::Net, Basis::Stated, Doubt::destination(&value.text))
            }
            Some((host, path)) => self.url(&Value {
                text: format!("ssh://{host}/{}", path.trim_start_matches([':', '/'])),
                rest: value.rest.clone(),
            }),
            None if value.is_wild() => self.url(value),
            None => self.maybe_read(value, Basis::Stated, cwds),
        }
    }
}
