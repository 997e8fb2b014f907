//! Runs a race under many schedules, and gathers how it ended.

use std::{
    collections::BTreeSet,
    env,
    fmt::Debug,
    panic::resume_unwind,
    sync::{Arc, Mutex},
};

use agent_authz::Policy;
use shuttle::{
    Config, FailurePersistence, Runner,
    scheduler::{PctScheduler, RandomScheduler},
    sync::atomic::{AtomicBool, Ordering::SeqCst},
    thread,
};

use crate::world::{Layout, POLICY, World};

/// For each of two schedulers, in a round.
const SCHEDULES: usize = 20;
/// How long to go on looking for an ending that is rare.
const EXTRA_ROUNDS: u64 = 50;
/// How many badly timed switches a bug may need, for the scheduler that hunts for rare ones.
const BUG_DEPTH: usize = 3;

/// Asserts that, in each layout, `race` ends in all of `endings` and in no other, with a sound journal.
#[track_caller]
pub fn ends_in<T>(endings: impl IntoIterator<Item = T>, race: fn(&World) -> T)
where
    T: Ord + Debug + Send + Sync + 'static,
{
    let (endings, policy) = (Arc::new(BTreeSet::from_iter(endings)), POLICY.parse::<Policy>().unwrap());
    let rounds = env::var("ROUNDS").map_or(2, |count| count.parse().unwrap());
    for layout in Layout::ALL {
        let reached = Arc::new(Mutex::new(BTreeSet::new()));
        let run = {
            let (endings, reached, policy) = (endings.clone(), reached.clone(), policy.clone());
            move || {
                let world = World::new(layout, &policy);
                let ending = race(&world);
                assert!(endings.contains(&ending), "{layout:?}: the race ended in {ending:?}");
                world.assert_sound();
                reached.lock().unwrap().insert(ending);
            }
        };
        let is_needed = |round: &u64| *round < rounds || *reached.lock().unwrap() != *endings;
        for seed in (0..rounds + EXTRA_ROUNDS).take_while(is_needed) {
            Runner::new(RandomScheduler::new_from_seed(seed, SCHEDULES), config()).run(run.clone());
            Runner::new(PctScheduler::new_from_seed(seed, BUG_DEPTH, SCHEDULES), config()).run(run.clone());
        }
        assert_eq!(*reached.lock().unwrap(), *endings, "{layout:?}: an ending was never reached");
    }
}

fn config() -> Config {
    let mut config = Config::new();
    config.stack_size = 2 << 20;
    // The seeds are fixed, so running the test again replays a failure.
    config.failure_persistence = FailurePersistence::None;
    config
}

/// Runs two things at once.
pub fn both<A: Send, B: Send>(one: impl FnOnce() -> A + Send, other: impl FnOnce() -> B + Send) -> (A, B) {
    thread::scope(|scope| {
        let one = scope.spawn(one);
        let other = other();
        (one.join().unwrap_or_else(|panic| resume_unwind(panic)), other)
    })
}

/// Runs `N` things at once, and sorts what they return.
pub fn all<const N: usize, T: Ord + Send>(work: impl Fn(usize) -> T + Sync) -> [T; N] {
    let work = &work;
    let mut results = thread::scope(|scope| {
        std::array::from_fn(|number| scope.spawn(move || work(number))).map(|thread| thread.join().unwrap())
    });
    results.sort();
    results
}

/// When a call began, against the return of the one that it raced with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Began {
    Before,
    After,
}

/// Runs two things at once, and says what the second returned and when it began.
pub fn against<T: Send>(rival: impl FnOnce() + Send, work: impl FnOnce() -> T + Send) -> (Began, T) {
    let has_returned = AtomicBool::new(false);
    let rival = || {
        rival();
        has_returned.store(true, SeqCst);
    };
    both(rival, || (if has_returned.load(SeqCst) { Began::After } else { Began::Before }, work())).1
}

/// The endings of a call that its rival stops: either verdict while they overlap, and a denial from then on.
pub const STOPPED: [(Began, &str); 3] =
    [(Began::Before, "allow"), (Began::Before, "deny"), (Began::After, "deny")];
