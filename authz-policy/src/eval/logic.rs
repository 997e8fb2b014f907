//! The decision table is written once, over any Boolean algebra: a check uses `bool`, and the prover uses formulas.

use std::ops::{BitAnd, BitOr, Not};

use crate::compile::{Atom, Condition};

pub trait Logic:
    Clone + PartialEq + From<bool> + Not<Output = Self> + BitAnd<Output = Self> + BitOr<Output = Self>
{
    /// The disjunction. It looks no further once that is true.
    fn any(parts: impl IntoIterator<Item = Self>) -> Self {
        let mut any = Self::from(false);
        for part in parts {
            any = any | part;
            if any == true.into() {
                break;
            }
        }
        any
    }
}

impl<B> Logic for B where
    B: Clone + PartialEq + From<bool> + Not<Output = B> + BitAnd<Output = B> + BitOr<Output = B>
{
}

/// When a condition is true, and when it is false. One that cannot be evaluated is neither.
#[derive(Clone, Debug)]
pub struct Truth<B> {
    pub is_true: B,
    pub is_false: B,
}

impl<B: Logic> Truth<B> {
    /// For a condition that can always be evaluated.
    pub fn decided(is_true: B) -> Truth<B> {
        Truth { is_false: !is_true.clone(), is_true }
    }

    /// The truth of a rule's `when`, given that of its atoms. A rule without one always holds.
    pub fn of<'a>(when: Option<&'a Condition>, atom: &impl Fn(&'a Atom) -> Truth<B>) -> Truth<B> {
        let each = |parts: &'a [Condition]| parts.iter().map(|part| Truth::of(Some(part), atom));
        match when {
            None => Truth::decided(true.into()),
            Some(Condition::Atom(one)) => atom(one),
            Some(Condition::Not(inner)) => Truth::of(Some(inner), atom).negated(),
            Some(Condition::Any(parts)) => Truth::any(each(parts)),
            Some(Condition::All(parts)) => Truth::any(each(parts).map(Truth::negated)).negated(),
        }
    }

    /// Kleene's `or`.
    pub(super) fn any(parts: impl Iterator<Item = Truth<B>>) -> Truth<B> {
        let mut any = Truth::decided(B::from(false));
        for part in parts {
            any = Truth { is_true: any.is_true | part.is_true, is_false: any.is_false & part.is_false };
            if any.is_true == true.into() {
                break;
            }
        }
        any
    }

    fn negated(self) -> Truth<B> {
        Truth { is_true: self.is_false, is_false: self.is_true }
    }
}

impl<B: Logic> From<Option<bool>> for Truth<B> {
    fn from(answer: Option<bool>) -> Truth<B> {
        Truth { is_true: (answer == Some(true)).into(), is_false: (answer == Some(false)).into() }
    }
}

impl From<Truth<bool>> for Option<bool> {
    fn from(truth: Truth<bool>) -> Option<bool> {
        (truth.is_true || truth.is_false).then_some(truth.is_true)
    }
}
