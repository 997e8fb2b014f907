//! Numbers as each language writes them.

use super::lexicon::Lexicon;

/// The number that `text` spells, with a point before its fraction and nothing between its groups. Where it can be
/// read in two ways, as `3.000` can, the decimal mark decides; with `None`, it is then no number.
pub(super) fn numeral(text: &str, decimal_mark: Option<char>) -> Option<String> {
    let is_mark = |c| c == '.' || c == ',';
    let groups: Vec<_> = text.split(is_mark).collect();
    if !groups.iter().all(|group| !group.is_empty() && group.bytes().all(|byte| byte.is_ascii_digit())) {
        return None;
    }
    let marks: Vec<_> = text.chars().filter(|&c| is_mark(c)).collect();
    let (last, earlier) = groups.split_last()?;
    let has_fraction = match marks.as_slice() {
        [] => false,
        [only] if last.len() == 3 && !text.starts_with('0') => *only == decimal_mark?,
        [.., before, last] => before != last,
        [_] => true,
    };
    let whole = if has_fraction { earlier } else { groups.as_slice() };
    let is_grouped = whole.iter().skip(1).all(|group| group.len() == 3);
    is_grouped.then(|| format!("{}.{}", whole.concat(), if has_fraction { last } else { "" }))
}

/// The numbers that runs of number words spell, as in "two hundred fifty" or 三千五百. A numeral may start a run.
pub(super) fn spelt_out<'a>(words: impl Iterator<Item = &'a str>, lexicon: &Lexicon) -> Vec<u64> {
    let mut found = Vec::new();
    let mut run: Vec<u64> = Vec::new();
    for word in words.chain([""]) {
        match lexicon.numbers.get(word) {
            Some(&value) => run.push(value),
            None => {
                found.extend(value_of(&run, lexicon.grammar.is_chinese()));
                run = Vec::from_iter(word.parse().ok());
            }
        }
    }
    found
}

fn value_of(run: &[u64], ten_is_a_scale: bool) -> Option<u64> {
    let is_scale =
        |value: u64| value >= if ten_is_a_scale { 10 } else { 100 } && 10u64.pow(value.ilog10()) == value;
    let mut terms: Vec<u64> = Vec::new();
    for (at, &value) in run.iter().enumerate() {
        // A scale multiplies all the smaller terms before it.
        let smaller = if at > 0 && is_scale(value) {
            terms.iter().rev().take_while(|&&term| term < value).count()
        } else {
            0
        };
        let times = terms.drain(terms.len() - smaller..).try_fold(0, u64::checked_add)?;
        terms.push(value.checked_mul(times.max(1))?);
    }
    terms.into_iter().map(Some).reduce(|sum, term| sum?.checked_add(term?))?
}
