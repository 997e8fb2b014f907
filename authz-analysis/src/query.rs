use authz_policy::compile::{CompiledPolicy, Property};
use fava_smt::proof::Limits;

/// One question about a policy.
pub(crate) struct Query<'a> {
    pub(crate) policy: &'a CompiledPolicy,
    pub(crate) specification: Specification<'a>,
    pub(crate) ring: u8,
    pub(crate) limits: Limits,
    /// Whether an example must do without a user who asks for its calls, and without the host's built-in tools.
    pub(crate) is_agent_alone: bool,
}

/// What a policy is held against.
#[derive(Clone, Copy)]
pub(crate) enum Specification<'a> {
    Property(&'a Property),
    /// An older policy, than which it must allow no more.
    Policy(&'a CompiledPolicy),
}

impl<'a> Query<'a> {
    pub(crate) fn of_property(
        policy: &'a CompiledPolicy,
        property: &'a Property,
        limits: Limits,
    ) -> Query<'a> {
        Query {
            policy,
            specification: Specification::Property(property),
            ring: 0,
            limits,
            is_agent_alone: false,
        }
    }

    pub(crate) fn of_change(
        old: &'a CompiledPolicy,
        new: &'a CompiledPolicy,
        ring: u8,
        limits: Limits,
    ) -> Query<'a> {
        Query { policy: new, specification: Specification::Policy(old), ring, limits, is_agent_alone: false }
    }

    pub(crate) fn property(&self) -> Option<&'a Property> {
        match self.specification {
            Specification::Property(property) => Some(property),
            Specification::Policy(_) => None,
        }
    }

    /// Whether the claim is that some task can be done.
    pub(crate) fn is_task(&self) -> bool {
        self.property().is_some_and(|property| !property.possible.is_empty())
    }
}
