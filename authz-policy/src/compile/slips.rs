//! Slips of typing and pasting that leave a pattern valid, but keep it from matching what its author meant.
//! A `deny` with one would do nothing, so each is an error.

use cap_pattern::{Kind, Pattern};

use crate::error::{Location, PolicyError};

pub(super) fn check(pattern: &Pattern, location: &Location) -> Result<(), PolicyError> {
    let text = pattern.as_str().escape_debug();
    slip(pattern).map_or(Ok(()), |slip| Err(location.error(format_args!("`{text}`: {slip}"))))
}

fn slip(pattern: &Pattern) -> Option<String> {
    let is_file = pattern.kinds().iter().any(|kind| kind.is_file());
    let is_command = pattern.kinds() == [Kind::Exec];
    let target = pattern.as_str().splitn(if is_file { 3 } else { 2 }, ':').last()?;
    let mut chars = target.chars().peekable();
    let (mut braces, mut starts_target, mut starts_word) = (0_usize, true, true);
    while let Some(c) = chars.next() {
        let ends_target = chars.peek().is_none_or(|next| braces > 0 && matches!(next, ',' | '}'));
        let is_stray = match c {
            '\\' if chars.next().is_some_and(|next| is_file && (next.is_alphanumeric() || next == '.')) => {
                return Some("a backslash escapes the next character; write `/` between folders".into());
            }
            '/' if is_file && chars.peek().is_none() && !starts_target => {
                return Some("end it in `/**` for all that the folder holds, or drop the last `/`".into());
            }
            '\u{ad}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2060}' | '\u{feff}' => true,
            '‐'..='―' | '−' | '‘' | '’' | '“' | '”' => is_command && starts_word,
            _ => !is_command && c.is_whitespace() && (starts_target || ends_target || c.is_control()),
        };
        if is_stray {
            let name = if c == ' ' { "space".into() } else { format!("U+{:04X}", u32::from(c)) };
            return Some(format!("it has a stray {name}; if that is meant, put a backslash before it"));
        }
        braces = (braces + usize::from(c == '{')).saturating_sub(usize::from(c == '}'));
        (starts_target, starts_word) = (braces > 0 && c == ',', c.is_whitespace());
    }
    None
}
