//! Races between calls of the real library, whose locks are swapped for shuttle's. Each test names every way in which
//! its race may end, and fails if a schedule ends in another, if one of them is never reached, or on a deadlock.
//!
//! `ROUNDS=100 .ci/steps/interleavings` searches for longer than CI does. Threads switch at
//! locks, not at atomics, so a fault that needs a switch between two atomics or a weak memory order is not looked for.
#![cfg(test)]

mod approvals;
mod budgets;
mod explore;
mod facts;
mod flows;
mod operator;
mod world;
