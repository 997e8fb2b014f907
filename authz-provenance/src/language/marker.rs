use serde::Deserialize;

/// What a function word does. `languages/en.toml` describes each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
#[rustfmt::skip]
pub(crate) enum Marker {
    Common, Fillers, Determiners, Articles, Possessives, BeforeVerbs, Topics, Relatives, Currencies, Idioms,
    Wants, Performs, Passives, Requests, Mandates, Questions, Inquiries, Inversions, Narrates, NarratesAfter,
    Forbids, ForbidsNext, ForbidsAfter, Ceases, Reports, Excepts, Others, Keeps, Retractions, SecondThoughts, Halts,
    ClauseBreaks, Conditions, Complements, Alternatives,
    Yes, YesAlone, No,
}

impl Marker {
    /// The wider sort that such a word belongs to as well.
    pub(super) fn wider(self) -> Option<Marker> {
        match self {
            Marker::Performs => Some(Marker::Wants),
            Marker::Inquiries => Some(Marker::Questions),
            Marker::ForbidsNext => Some(Marker::Forbids),
            Marker::SecondThoughts => Some(Marker::Retractions),
            _ => None,
        }
    }
}
