use authz_policy::eval::Engines;

use crate::Error;

/// Which engine rules on the permission graph.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Engine {
    /// The incremental engine, in pure Rust.
    #[default]
    Native,
    /// Z3. It needs the `z3` feature.
    Z3,
    /// Both, where a disagreement denies. It needs the `z3` feature.
    Both,
}

impl Engine {
    /// How to make the engines of each session.
    pub(crate) fn factory(self) -> Result<fn() -> Engines, Error> {
        match self {
            Engine::Native => Ok(Engines::default),
            #[cfg(feature = "z3")]
            Engine::Z3 => Ok(|| Engines::with_solver(Box::new(fava_smt::Z3Engine::default()), false)),
            #[cfg(feature = "z3")]
            Engine::Both => Ok(|| Engines::with_solver(Box::new(fava_smt::Z3Engine::default()), true)),
            #[cfg(not(feature = "z3"))]
            Engine::Z3 | Engine::Both => Err(Error::NoZ3),
        }
    }
}
