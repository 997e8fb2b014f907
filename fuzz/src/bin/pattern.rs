//! Each line is read as a pattern and as a capability. Matching, sets and containment must agree.
#![no_main]

use cap_pattern::{Analysis, Anchors, Capability, Containment, Match, Pattern, PatternSet};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let lines = || text.lines().take(6);
    let anchors = Anchors::new("/ws").home("/home/dev");
    let patterns: Vec<Pattern> =
        lines().filter_map(|line| line.parse::<Pattern>().ok()?.anchored(&anchors).ok()).collect();
    let capabilities: Vec<Capability> = lines().filter_map(|line| line.parse().ok()).collect();

    let set: PatternSet<usize> = patterns.iter().cloned().zip(0..).collect();
    for capability in &capabilities {
        assert_eq!(capability.to_string().parse().as_ref(), Ok(capability));
        let mut indexed: Vec<_> = set.matching(capability).map(|(&at, found)| (at, found)).collect();
        indexed.sort();
        let each = patterns.iter().map(|pattern| pattern.matches(capability)).enumerate();
        assert_eq!(indexed, each.filter(|&(_, found)| found != Match::No).collect::<Vec<_>>());
    }

    let Some((child, parents)) = patterns.split_first() else { return };
    let covered = |capability| parents.iter().any(|parent| parent.matches(capability) == Match::Yes);
    match &Analysis::with_limit(100_000).containment(child, parents) {
        Ok(Containment::Outside(witness)) => {
            assert_eq!(child.matches(witness), Match::Yes, "{witness}");
            assert!(!covered(witness), "{witness}");
        }
        Ok(Containment::Within) => {
            for capability in capabilities.iter().filter(|capability| is_resolved(capability)) {
                assert!(child.matches(capability) != Match::Yes || covered(capability), "{capability}");
            }
        }
        Err(_) => {}
    }
});

/// Containment speaks only of what a call can turn out to do.
fn is_resolved(capability: &Capability) -> bool {
    let is_normal = |path: &str| path.split('/').all(|name| !matches!(name, "" | "." | ".."));
    let target = capability.target();
    capability.extent() == cap_pattern::Extent::Exact
        && !target.contains('\0')
        && match capability.kind() {
            kind if kind.is_file() => target.strip_prefix('/').is_some_and(is_normal),
            _ => is_normal(target),
        }
}
