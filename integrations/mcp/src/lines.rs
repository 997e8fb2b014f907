//! Lines of JSON-RPC from a client or a server, and what can still be told of one that does not parse.

use std::{fmt, io, mem::take};

use rmcp::model::RequestId;
use serde::{
    Deserializer,
    de::{IgnoredAny, MapAccess, Visitor},
};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};

use crate::MAX_MESSAGE_BYTES;

/// Enough for the top level of any message.
const MAX_OUTLINE_BYTES: usize = 4096;
/// No integer with fewer digits is too wide.
const DIGITS_OF_I64: usize = 19;

pub(crate) const WIDE_INTEGER: &str =
    "an integer has more than 64 bits, and would be rounded: send it as text";

pub(crate) enum Line {
    Whole(Vec<u8>),
    TooLong(Envelope),
}

pub(crate) struct LineReader<R> {
    input: BufReader<R>,
    piece: Vec<u8>,
    /// Of the line so far, once it is too long to keep.
    overflow: Option<Outline>,
}

impl<R: AsyncRead + Unpin> LineReader<R> {
    pub(crate) fn new(input: R) -> LineReader<R> {
        LineReader { input: BufReader::new(input), piece: Vec::new(), overflow: None }
    }

    /// The next line, unless the input has ended. It is safe to cancel.
    pub(crate) async fn next(&mut self) -> io::Result<Option<Line>> {
        loop {
            let room = MAX_MESSAGE_BYTES + 1 - self.piece.len();
            (&mut self.input).take(room as u64).read_until(b'\n', &mut self.piece).await?;
            let piece = take(&mut self.piece);
            let goes_on = piece.len() > MAX_MESSAGE_BYTES && !piece.ends_with(b"\n");
            if !goes_on && self.overflow.is_none() {
                return Ok((!piece.is_empty()).then_some(Line::Whole(piece)));
            }
            self.overflow.get_or_insert_default().feed(&piece);
            if !goes_on {
                return Ok(self.overflow.take().map(|outline| Line::TooLong(outline.envelope())));
            }
        }
    }
}

/// A line without its byte-order mark and white space.
pub(crate) fn trimmed(line: &[u8]) -> &[u8] {
    line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii()
}

/// Whether JSON text holds an integer that parsing would round.
pub(crate) fn has_wide_integer(text: &[u8]) -> bool {
    if text.split(|byte| !byte.is_ascii_digit()).all(|digits| digits.len() < DIGITS_OF_I64) {
        return false;
    }
    let mut quoting = Quoting::default();
    let bare: String =
        text.iter().map(|&byte| if quoting.is_quoted(byte) { ' ' } else { byte.into() }).collect();
    bare.split(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '-' | '+' | '.')).any(|token| {
        let digits = token.strip_prefix('-').unwrap_or(token);
        let is_integer = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
        is_integer && token.parse::<i64>().is_err() && token.parse::<u64>().is_err()
    })
}

/// Follows JSON text in and out of its strings.
#[derive(Default)]
struct Quoting {
    is_open: bool,
    is_escaped: bool,
}

impl Quoting {
    /// Takes the next byte, and says whether it belongs to a string.
    fn is_quoted(&mut self, byte: u8) -> bool {
        let (was_open, was_escaped) = (self.is_open, take(&mut self.is_escaped));
        self.is_open ^= byte == b'"' && !was_escaped;
        self.is_escaped = was_open && byte == b'\\' && !was_escaped;
        was_open || self.is_open
    }
}

/// A message with `0` in place of each nested value. Most of what a parser refuses is in those, and the id may follow.
#[derive(Default)]
struct Outline {
    text: Vec<u8>,
    depth: usize,
    quoting: Quoting,
}

impl Outline {
    fn feed(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            let outer = self.depth;
            match (self.quoting.is_quoted(byte), byte) {
                (false, b'{' | b'[') => self.depth += 1,
                (false, b'}' | b']') => self.depth = outer.saturating_sub(1),
                _ => {}
            }
            if outer <= 1 && self.text.len() < MAX_OUTLINE_BYTES {
                self.text.push(if self.depth > 1 { b'0' } else { byte });
            }
        }
    }

    fn envelope(self) -> Envelope {
        let mut envelope = Envelope::default();
        serde_json::Deserializer::from_slice(trimmed(&self.text)).deserialize_map(&mut envelope).ok();
        envelope
    }
}

/// As much of a broken message as could be read, so that an error can reach whoever waits for it.
#[derive(Default)]
pub(crate) struct Envelope {
    pub(crate) id: Option<RequestId>,
    pub(crate) is_a_response: bool,
    pub(crate) has_method: bool,
}

impl Envelope {
    pub(crate) fn of(text: &[u8]) -> Envelope {
        let mut outline = Outline::default();
        outline.feed(text);
        outline.envelope()
    }
}

impl<'de> Visitor<'de> for &mut Envelope {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a message")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        while let Some(key) = fields.next_key::<String>()? {
            self.is_a_response |= key == "result" || key == "error";
            self.has_method |= key == "method";
            if key == "id" {
                self.id = fields.next_value()?;
            } else {
                fields.next_value::<IgnoredAny>()?;
            }
        }
        Ok(())
    }
}
