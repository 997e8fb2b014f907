//! Decides each connection of a confined command, and journals it.

use std::{
    net::{IpAddr, Ipv4Addr, SocketAddr},
    sync::atomic::{AtomicUsize, Ordering},
};

use agent_authz::{
    Capability, ConnectionProbe, Reason, ReasonKind, Verdict,
    effects::{NothingWritten, Role, ToolSpec},
    pattern::{Extent, Kind, Match},
};
use ip_network::IpNetwork;
use url::{Host, Url};

use crate::{
    Gap,
    confinement::{Confinement, Hosts},
    setup::Notes,
};

/// After so many refusals a command gets no more connections, so that a loop cannot fill the journal.
const MAX_REFUSALS: usize = 1000;

/// Hosts that no policy means to name. A pattern that covers one is too wide to name anything. Nothing connects to them.
const ARBITRARY_HOSTS: [&str; 3] = ["unnamed.invalid", "203.0.113.254", "[2001:db8::fe]"];

/// Where the command wants to go.
#[derive(Clone, Debug)]
pub(super) struct Target {
    pub(super) url: Url,
    /// A tunnel hides its requests, so it stands for every path on the host.
    pub(super) is_tunnel: bool,
}

#[derive(Debug)]
pub(super) struct Refusal(pub(super) String);

pub(crate) struct Gate {
    probe: ConnectionProbe,
    hosts: Hosts,
    waivers: Vec<Waiver>,
    /// Names that are resolved without a lookup.
    addresses: Vec<(String, IpAddr)>,
    refusals: AtomicUsize,
    notes: Notes,
}

/// Objections that the call's permit has already overcome.
struct Waiver {
    /// The host and port that they concern. Those of `git push` concern any.
    authority: Option<String>,
    objections: Vec<Reason>,
    /// Whether they are waived only for a tunnel, which the call's URL needs though other paths are not allowed.
    is_for_tunnel: bool,
}

impl Gate {
    pub(crate) fn new(
        probe: ConnectionProbe,
        bounds: &Confinement,
        addresses: &[(String, IpAddr)],
        notes: Notes,
    ) -> Gate {
        let mut waivers = Vec::new();
        for permitted in &bounds.hosts.permitted {
            let authority = permitted.host().map(|_| authority_of(permitted).to_owned());
            let mut approved = probe.objections(permitted);
            // An unknown host needed no `allow`, so nobody was asked about the rules for access.
            let was_shown = |reason: &Reason| {
                authority.is_some() || matches!(reason.kind(), ReasonKind::Flow | ReasonKind::Obligation)
            };
            approved.retain(|reason| reason.verdict() == Verdict::Ask && was_shown(reason));

            let is_https = permitted.host().is_some() && permitted.host() == authority.as_deref();
            if is_https && !bounds.is_required {
                let mut objections = probe.objections(&Capability::tree(Kind::Net, authority_of(permitted)));
                objections.retain(|reason| is_about_access(reason) && !is_among(reason, &approved));
                waivers.push(Waiver { authority: authority.clone(), objections, is_for_tunnel: true });
            }
            waivers.push(Waiver { authority, objections: approved, is_for_tunnel: false });
        }
        waivers.retain(|waiver| !waiver.objections.is_empty());
        let (hosts, addresses) = (bounds.hosts.clone(), addresses.into());
        Gate { probe, hosts, waivers, addresses, refusals: AtomicUsize::new(0), notes }
    }

    pub(crate) fn gaps(&self) -> Vec<Gap> {
        let for_tunnels = self.waivers.iter().filter(|waiver| waiver.is_for_tunnel);
        let mut hosts: Vec<_> = for_tunnels.filter_map(|waiver| waiver.authority.clone()).collect();
        hosts.sort();
        hosts.dedup();
        hosts.into_iter().map(Gap::AnyPath).collect()
    }

    /// Whether a rule or the call spells out an address of the machine's loopback.
    pub(super) fn may_allow_loopback(&self) -> bool {
        let named = self.hosts.allowed.iter().map(|pattern| pattern.as_str());
        let mut named = named.chain(self.hosts.permitted.iter().map(Capability::target));
        named.any(|text| text.contains("127.") || text.contains("::1"))
    }

    /// The addresses at which the target may be reached. No record, no connection.
    pub(super) fn admit(&self, target: &Target) -> Result<Vec<SocketAddr>, Refusal> {
        if self.refusals.load(Ordering::Relaxed) >= MAX_REFUSALS {
            return Err(self.refuse(format!("all connections are refused after {MAX_REFUSALS} refusals")));
        }
        let (destination, admitted) = match self.destination(target) {
            Some(destination) => {
                let admitted = self.judge(target, &destination);
                (destination, admitted)
            }
            None => {
                let unknown = Capability::unknown(Kind::Net);
                let objection =
                    deny(ReasonKind::NotUnderstood, &unknown, "the URL is not one clear destination");
                (unknown, Err(vec![objection]))
            }
        };
        let recorded = self.probe.record(&destination, admitted.as_ref().err().map_or(&[], Vec::as_slice));
        recorded.map_err(|error| vec![error.into()]).and(admitted).map_err(|objections| {
            let sentences: Vec<_> = objections.iter().map(ToString::to_string).collect();
            self.refuse(format!("refused {}", sentences.join(" ")))
        })
    }

    fn refuse(&self, why: String) -> Refusal {
        self.refusals.fetch_add(1, Ordering::Relaxed);
        self.notes.add(why.clone());
        Refusal(why)
    }

    /// The capability that a tool would need for the same URL.
    fn destination(&self, target: &Target) -> Option<Capability> {
        let spec = ToolSpec::new().arg(Role::Url, "url".parse().ok()?);
        let args = serde_json::json!({"url": target.url.as_str()});
        let effects = self.probe.policy().analyzer.effects(Some(&spec), &args, &NothingWritten).ok()?;
        let url = effects.iter().map(|effect| effect.capability()).find(|url| url.host().is_some())?;
        Some(if target.is_tunnel { Capability::tree(Kind::Net, url.target()) } else { url.clone() })
    }

    fn judge(&self, target: &Target, destination: &Capability) -> Result<Vec<SocketAddr>, Vec<Reason>> {
        let mut objections = self.objections(destination, target.is_tunnel);
        if self.hosts.needs_vouching && !self.is_vouched(destination) {
            let objection = "the session has seen untrusted content, and nobody trusted gave this host";
            objections.push(deny(ReasonKind::Unvouched, destination, objection));
        }
        // A lookup sends the name out, so only a name that is allowed is looked up.
        if !objections.is_empty() {
            return Err(objections);
        }
        let mut admitted = Vec::new();
        for address in self.look_up(&target.url) {
            match self.objections_to_address(address.ip(), destination, target.is_tunnel) {
                none if none.is_empty() => admitted.push(address),
                some => objections.extend(some),
            }
        }
        if admitted.is_empty() && !objections.is_empty() { Err(objections) } else { Ok(admitted) }
    }

    fn objections(&self, destination: &Capability, is_tunnel: bool) -> Vec<Reason> {
        let applies = |waiver: &&Waiver| {
            (is_tunnel || !waiver.is_for_tunnel)
                && waiver.authority.as_ref().is_none_or(|authority| authority == authority_of(destination))
        };
        let mut objections = self.probe.objections(destination);
        objections.retain(|reason| {
            !self.waivers.iter().filter(applies).any(|waiver| is_among(reason, &waiver.objections))
        });
        objections
    }

    /// The call's own hosts were vouched at its check. One that needs the network also gets those that a rule names.
    fn is_vouched(&self, destination: &Capability) -> bool {
        let is_same = |permitted: &Capability| authority_of(permitted) == authority_of(destination);
        self.hosts.permitted.iter().any(is_same)
            || !self.hosts.permitted.is_empty() && self.is_named(destination)
    }

    fn look_up(&self, url: &Url) -> Vec<SocketAddr> {
        let given = self.addresses.iter().filter(|(name, _)| url.domain() == Some(name));
        let mut addresses: Vec<_> = given
            .filter_map(|(_, address)| Some(SocketAddr::new(*address, url.port_or_known_default()?)))
            .collect();
        if addresses.is_empty() {
            addresses = url.socket_addrs(|| None).unwrap_or_default();
        }
        addresses.iter().map(|address| SocketAddr::new(address.ip().to_canonical(), address.port())).collect()
    }

    /// A private address has to be allowed in its own right, and by name.
    fn objections_to_address(
        &self,
        address: IpAddr,
        destination: &Capability,
        is_tunnel: bool,
    ) -> Vec<Reason> {
        if is_public(address) {
            return Vec::new();
        }
        let host: Host = match address {
            IpAddr::V4(address) => Host::Ipv4(address),
            IpAddr::V6(address) => Host::Ipv6(address),
        };
        let by_address = on_host(destination, &host.to_string());
        let is_approved = |waiver: &Waiver| {
            !waiver.is_for_tunnel && waiver.authority.as_deref() == Some(authority_of(&by_address))
        };
        if self.is_named(&by_address) || self.waivers.iter().any(is_approved) {
            return self.objections(&by_address, is_tunnel);
        }
        let objection =
            format!("its address is private, and no rule names `net:{}`", authority_of(&by_address));
        vec![deny(ReasonKind::Unmatched, destination, &objection)]
    }

    /// Whether an `allow` singles out the destination's host, as `net:10.0.0.*` does and `net:*` does not.
    fn is_named(&self, destination: &Capability) -> bool {
        self.hosts.allowed.iter().any(|pattern| {
            pattern.matches(destination) != Match::No
                && ARBITRARY_HOSTS
                    .iter()
                    .all(|host| pattern.matches(&on_host(destination, host)) == Match::No)
        })
    }
}

fn deny(kind: ReasonKind, destination: &Capability, objection: &str) -> Reason {
    Reason::new(Verdict::Deny, kind, destination, objection.to_owned())
}

fn is_about_access(reason: &Reason) -> bool {
    matches!(reason.kind(), ReasonKind::Rule | ReasonKind::Unmatched)
}

fn is_among(reason: &Reason, others: &[Reason]) -> bool {
    let ground = |reason| (Reason::verdict(reason), reason.objection(), reason.rule());
    others.iter().any(|other| ground(other) == ground(reason))
}

/// The host, and the port unless it is 443.
fn authority_of(destination: &Capability) -> &str {
    destination.target().split('/').next().unwrap_or_default()
}

/// The same port and path on another host.
fn on_host(destination: &Capability, host: &str) -> Capability {
    let rest = destination.target().strip_prefix(destination.host().unwrap_or_default()).unwrap_or_default();
    let target = format!("{host}{rest}");
    match destination.extent() {
        Extent::Tree => Capability::tree(Kind::Net, target),
        _ => Capability::net(&target, None, ""),
    }
}

fn is_public(address: IpAddr) -> bool {
    let embedded = |high: u16, low: u16| IpAddr::V4(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)));
    match address {
        IpAddr::V6(v6) => match v6.segments() {
            // NAT64 and 6to4 lead to the IPv4 address that they hold.
            [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => is_public(embedded(high, low)),
            [0x2000..0x4000, ..] => IpNetwork::from(address).is_global(),
            _ => false,
        },
        IpAddr::V4(_) => IpNetwork::from(address).is_global() && !address.is_multicast(),
    }
}

#[cfg(test)]
mod tests {
    use super::is_public;

    #[test]
    fn only_addresses_of_the_open_internet_are_public() {
        let private = "0.0.0.0 127.0.0.2 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 224.0.0.1 \
                       255.255.255.255 :: ::1 fe80::1 fd00::1 ff0e::1 ::10.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1 2002:7f00:1::";
        for address in private.split_whitespace() {
            assert!(!is_public(address.parse().unwrap()), "{address}");
        }
        for address in ["11.0.0.1", "172.32.0.1", "2a00::1", "64:ff9b::11.0.0.1"] {
            assert!(is_public(address.parse().unwrap()), "{address}");
        }
    }
}
