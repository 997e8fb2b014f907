//! Prints each figure as it comes, and remembers which bars were missed.

use std::fmt;

use crate::timing::Times;

#[derive(Clone, Copy, Debug)]
pub enum Bar {
    AtLeast(f64),
    AtMost(f64),
}

#[derive(Debug, Default)]
pub struct Report {
    met: usize,
    missed: Vec<String>,
}

impl Report {
    /// The median times of some contenders.
    pub fn times(&self, work: &str, contenders: &[(&str, &Times)]) {
        let each = contenders.iter().map(|(name, times)| format!("{name} {:.2}", times.median()));
        println!("  {work}, in µs: {}", each.collect::<Vec<_>>().join(", "));
    }

    /// A figure that has no bar.
    pub fn figure(&self, what: &str, value: f64) {
        println!("    {what:<72} {value:>8.2}");
    }

    /// A figure that has one.
    pub fn hold(&mut self, what: &str, value: f64, bar: Bar) {
        let (is_met, bar) = match bar {
            Bar::AtLeast(least) => (value >= least, format!("≥ {least}")),
            Bar::AtMost(most) => (value <= most, format!("≤ {most}")),
        };
        println!("    {what:<72} {value:>8.2}  {bar:<7} {}", if is_met { "met" } else { "MISSED" });
        match is_met {
            true => self.met += 1,
            false => self.missed.push(what.into()),
        }
    }

    pub fn meets_every_bar(&self) -> bool {
        self.missed.is_empty()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bars met, {} missed", self.met, self.missed.len())?;
        self.missed.iter().try_for_each(|what| write!(f, "\n  {what}"))
    }
}
