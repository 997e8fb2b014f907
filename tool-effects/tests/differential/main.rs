//! Generates command lines, runs them with the real programs in a sandbox with no network, and checks that all that they
//! read, wrote and started was predicted. A line with a doubt promises nothing, so it is counted and not run.
//!
//! It needs `bwrap` and `strace`. `DIFFERENTIAL_LINES` and `DIFFERENTIAL_SEED` choose the lines.
#![cfg(test)]
#![cfg(target_os = "linux")]

mod fixture;
mod grammar;
mod options;
mod prediction;
mod sandbox;

use std::time::Instant;

use fastrand::Rng;

use self::fixture::Fixture;
use self::grammar::Grammar;
use self::prediction::Prediction;

const LINES_IN_A_SANDBOX: u64 = 250;

#[derive(Default)]
struct Tally {
    understood: u64,
    /// Lines that were seen to read or change a file.
    effective: u64,
    timed_out: u64,
    missed: u64,
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap())
}

#[test]
#[ignore = "needs bubblewrap and strace: run .ci/steps/differential"]
fn all_that_real_programs_do_was_predicted() {
    let (lines, seed) = (setting("DIFFERENTIAL_LINES", 8000), setting("DIFFERENTIAL_SEED", 1));
    let (grammar, fixture) = (Grammar::new(), Fixture::new());
    let (mut random, mut tally, started) = (Rng::with_seed(seed), Tally::default(), Instant::now());
    for first in (0..lines).step_by(LINES_IN_A_SANDBOX as usize) {
        let batch = (first..lines).take(LINES_IN_A_SANDBOX as usize).map(|_| grammar.line(&mut random));
        compare(&fixture, batch, &mut tally);
    }
    let Tally { understood, effective, timed_out, missed } = tally;
    println!(
        "{lines} lines from seed {seed} in {:.0?}: {understood} understood and run ({:.1}%), of which {effective} \
         touched a file, {timed_out} were cut short and {missed} did something that was not predicted",
        started.elapsed(),
        100.0 * understood as f64 / lines as f64,
    );
    assert_eq!(missed, 0);
    assert!(understood > lines / 2 && effective > lines / 5, "doubting everything would pass the comparison");
}

fn compare(fixture: &Fixture, lines: impl Iterator<Item = String>, tally: &mut Tally) {
    let mut understood = Vec::new();
    for line in lines {
        let folder = fixture.folder(understood.len());
        understood.extend(Prediction::of(line, folder));
    }
    let observations = sandbox::run(fixture, &understood);
    for (prediction, observed) in understood.iter().zip(observations) {
        let surprises = prediction.surprises(&observed);
        tally.understood += 1;
        tally.timed_out += u64::from(observed.timed_out);
        tally.effective += u64::from(observed.touches_a_file());
        if !surprises.is_empty() {
            tally.missed += 1;
            println!("MISSED {:?}: {}", prediction.line, surprises.join(", "));
        }
    }
}
