//! One chain's frames in memory. They repeat each other's names and hashes, so full pages are compressed.

use crate::{Error, Fault, Frame, Head};

/// Small enough that compressing a page is no noticeable pause.
const PAGE_BYTES: usize = 16 << 10;
/// An append leaves compression to [`Pages::tidy`] until a page is this large.
const OVERFULL_BYTES: usize = 4 * PAGE_BYTES;

#[derive(Default)]
pub(super) struct Pages {
    /// Each with the position of its last frame.
    full: Vec<(u64, Box<[u8]>)>,
    /// For each frame: its position, its length, its body and its hash.
    open: Vec<u8>,
    head: Option<Head>,
}

impl Pages {
    pub(super) fn head(&self) -> Option<Head> {
        self.head
    }

    #[inline]
    pub(super) fn push(&mut self, frame: &Frame) {
        let (head, body) = (frame.head(), frame.body());
        self.open.extend_from_slice(&head.seq().to_le_bytes());
        self.open.extend_from_slice(&body.len().to_le_bytes());
        self.open.extend_from_slice(body);
        self.open.extend_from_slice(head.hash().as_bytes());
        self.head = Some(head);
        if self.open.len() >= OVERFULL_BYTES {
            self.tidy();
        }
    }

    /// Compresses the open page, if it is full.
    pub(super) fn tidy(&mut self) {
        if let Some(head) = self.head.filter(|_| self.open.len() >= PAGE_BYTES) {
            self.full.push((head.seq(), lz4_flex::compress_prepend_size(&self.open).as_slice().into()));
            self.open.clear();
            self.open.shrink_to(2 * PAGE_BYTES);
        }
    }

    /// The first `limit` frames whose position is past `after`.
    pub(super) fn read(&self, after: u64, limit: usize) -> Result<Vec<Frame>, Error> {
        let mut frames = Vec::new();
        for (_, page) in self.full.iter().skip(self.full.partition_point(|&(last, _)| last <= after)) {
            if frames.len() >= limit {
                break;
            }
            frames
                .extend(unpack(&lz4_flex::decompress_size_prepended(page).map_err(Fault::malformed)?, after));
        }
        if frames.len() < limit {
            frames.extend(unpack(&self.open, after));
        }
        frames.truncate(limit);
        Ok(frames)
    }

    /// Drops the frames before position `first`, but never the last.
    pub(super) fn prune(&mut self, first: u64) -> Result<(), Error> {
        let first = first.min(self.head.map_or(0, Head::seq));
        let kept = self.read(first.saturating_sub(1), usize::MAX)?;
        *self = Pages::default();
        kept.iter().for_each(|frame| self.push(frame));
        Ok(())
    }
}

fn unpack(mut page: &[u8], after: u64) -> impl Iterator<Item = Frame> {
    let packed = std::iter::from_fn(move || {
        let (seq, rest) = page.split_first_chunk()?;
        let (length, rest) = rest.split_first_chunk()?;
        let (body, rest) = rest.split_at_checked(usize::from_le_bytes(*length))?;
        let (hash, rest) = rest.split_first_chunk::<32>()?;
        page = rest;
        Some((Head::new(u64::from_le_bytes(*seq), (*hash).into()), body))
    });
    packed.filter(move |(head, _)| head.seq() > after).map(|(head, body)| Frame::new(head, body))
}
