//! Contenders take turns in short rounds, so that whatever else the machine does falls on all alike.

use std::time::{Duration, Instant};

use crate::Result;

/// One contender's microseconds for one operation, in each round.
#[derive(Debug)]
pub struct Times(Vec<f64>);

impl Times {
    pub fn median(&self) -> f64 {
        median(self.0.clone())
    }

    /// How many times as long as `other` it takes: the median of the rounds' ratios.
    pub fn over(&self, other: &Times) -> f64 {
        median(self.0.iter().zip(&other.0).map(|(ours, theirs)| ours / theirs).collect())
    }
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// Does the operation of the given number, asserts its verdict, and says how long the part that counts took.
pub type Contender<'a> = &'a mut dyn FnMut(usize) -> Result<Duration>;

/// Gives each contender the same `batch` numbers in each of `rounds` rounds, after a tenth as many to warm up.
/// No number comes twice, and who goes first rotates.
pub fn interleave<const N: usize>(
    rounds: usize,
    batch: usize,
    contenders: [Contender<'_>; N],
) -> Result<[Times; N]> {
    let (warm_up, mut times) = (rounds.div_ceil(10), [(); N].map(|()| Times(Vec::new())));
    for round in 0..warm_up + rounds {
        for turn in (0..N).map(|turn| (turn + round) % N) {
            let numbers = round * batch..(round + 1) * batch;
            let took: Duration = numbers.map(&mut *contenders[turn]).sum::<Result<_>>()?;
            if round >= warm_up {
                times[turn].0.push(took.as_secs_f64() * 1e6 / batch as f64);
            }
        }
    }
    Ok(times)
}

/// Runs `work` against the clock.
pub fn timed<T>(work: impl FnOnce() -> T) -> (T, Duration) {
    let started = Instant::now();
    let result = std::hint::black_box(work());
    (result, started.elapsed())
}
