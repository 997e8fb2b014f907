use std::{
    collections::{BTreeMap, HashMap},
    fmt,
    fs::File,
    io::{self, BufReader, BufWriter, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
};

use parking_lot::Mutex;
use same_file::Handle;
use tempfile::NamedTempFile;

use super::{
    batch::{Append, Batcher},
    folder::{at, create_private_dir, private_file, sync_dir},
};
use crate::{Broken, Durability, Entry, Error, Fault, Frame, Head, Premise, Store, lines};

/// A [`Store`] and [`Vault`](crate::Vault) in a folder, in pure Rust. Processes on one machine may share it.
///
/// The journal is one JSON Lines file. Opening reads all of it, and keeps 16 bytes of memory for each entry.
pub struct FileStore {
    dir: PathBuf,
    path: PathBuf,
    durability: Durability,
    /// Locked apart from the journal, which pruning replaces.
    lock: File,
    journal: Mutex<Journal>,
    batcher: Batcher,
}

/// The open file, and where its entries are.
struct Journal {
    handle: Handle,
    chains: HashMap<String, Index>,
    /// The bytes and lines that are indexed. Any more are another process's, or were torn by a crash.
    length: u64,
    lines: u64,
    /// An editor saved the file without its last line ending.
    unterminated: bool,
}

struct Index {
    head: Head,
    places: Vec<Place>,
}

struct Place {
    seq: u64,
    offset: u64,
}

impl FileStore {
    /// The name of the journal in its folder.
    pub const JOURNAL: &str = "journal.jsonl";

    /// Opens the store in `dir`, and creates what is missing.
    pub fn open(dir: impl AsRef<Path>, durability: Durability) -> Result<Self, Error> {
        let dir = std::path::absolute(&dir).map_err(at(dir.as_ref()))?;
        let path = dir.join(Self::JOURNAL);
        let create = || {
            create_private_dir(&dir)?;
            let lock = private_file().create(true).open(dir.join("journal.lock"))?;
            private_file().create(true).open(&path)?;
            Ok((lock, Journal::open(&path)?))
        };
        let (lock, journal) = create().map_err(at(&dir))?;
        let store =
            Self { dir, path, durability, lock, journal: journal.into(), batcher: Batcher::default() };
        store.if_synced(|| sync_dir(&store.dir)).map_err(at(&store.dir))?;
        store.locked(|_| Ok(()))?;
        Ok(store)
    }

    pub(super) fn dir(&self) -> &Path {
        &self.dir
    }

    pub(super) fn if_synced(&self, sync: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
        if self.durability == Durability::PowerLoss { sync() } else { Ok(()) }
    }

    /// Runs `work` alone among threads and processes, on an index that is up to date.
    fn locked<T>(&self, work: impl FnOnce(&mut Journal) -> Result<T, Error>) -> Result<T, Error> {
        let mut journal = self.journal.lock();
        self.lock.lock().map_err(at(&self.path))?;
        let result = journal.refresh(&self.path).and_then(|()| work(&mut journal));
        self.lock.unlock().map_err(at(&self.path))?;
        result
    }

    fn write(&self, journal: &mut Journal, batch: &[Append<'_>]) -> Result<Vec<bool>, Error> {
        let mut text = if journal.unterminated { vec![b'\n'] } else { Vec::new() };
        let (mut won, mut moved, mut placed) = (Vec::new(), HashMap::new(), Vec::new());
        let stored = |chain: &str| journal.chains.get(chain).map_or(Head::EMPTY, |index| index.head);
        for Append { premise: (other, known), chain, expected, frame } in batch {
            let head = moved.entry(chain).or_insert(stored(chain));
            let wins = head == expected && stored(other).seq() <= *known;
            won.push(wins);
            if wins {
                *head = frame.head();
                placed.push((chain, *head, journal.length + text.len() as u64));
                lines::write(&mut text, &frame.open()?)?;
            }
        }
        if placed.is_empty() {
            return Ok(won);
        }

        let mut file = journal.handle.as_file();
        if let Err(cause) = file.write_all(&text).and_then(|()| self.if_synced(|| file.sync_data())) {
            // If this fails too, the next refresh keeps the whole lines and drops the rest.
            let _ = file.set_len(journal.length);
            return Err(at(&self.path)(cause));
        }
        journal.length += text.len() as u64;
        journal.lines += placed.len() as u64;
        journal.unterminated = false;
        for (chain, head, offset) in placed {
            journal.index(chain, head, offset)?;
        }
        Ok(won)
    }

    /// Replaces the file, in one step, with one that holds only the entries at `offsets`.
    fn rewrite(&self, journal: &Journal, offsets: Vec<u64>) -> Result<(), Error> {
        let mut pruned = NamedTempFile::new_in(&self.dir).map_err(at(&self.dir))?;
        let mut output = BufWriter::new(&mut pruned);
        for entry in journal.entries_at(offsets) {
            lines::write(&mut output, &entry?)?;
        }
        output.into_inner().map_err(io::Error::from)?.as_file().sync_data()?;
        pruned
            .persist(&self.path)
            .map_err(io::Error::from)
            .and_then(|_| sync_dir(&self.dir))
            .map_err(at(&self.path))
    }
}

impl Journal {
    fn open(path: &Path) -> io::Result<Self> {
        let handle = Handle::from_file(private_file().open(path)?)?;
        Ok(Self { handle, chains: HashMap::new(), length: 0, lines: 0, unterminated: false })
    }

    /// Takes in what other processes did. Fails if the file is gone, since writing to it would record nothing.
    fn refresh(&mut self, path: &Path) -> Result<(), Error> {
        let current = Handle::from_path(path).map_err(at(path))?;
        let length = current.as_file().metadata()?.len();
        if current != self.handle || length < self.length {
            *self = Self::open(path).map_err(at(path))?;
        }
        if length == self.length {
            return Ok(());
        }
        let mut input = BufReader::new(current.as_file());
        input.seek(SeekFrom::Start(self.length))?;
        let mut line = Vec::new();
        while lines::read(&mut input, &mut line).map_err(at(path))? {
            let terminated = line.ends_with(b"\n");
            if !lines::is_blank(&line) {
                match lines::parse::<Entry>(&line) {
                    // A crash tore this line, so nobody was told that it had been written.
                    Err(Fault::Malformed(_)) if !terminated => {
                        return Ok(self.handle.as_file().set_len(self.length)?);
                    }
                    parsed => parsed
                        .map_err(Broken::from)
                        .and_then(|entry| self.index(entry.chain(), entry.head(), self.length))
                        .map_err(|broken| broken.on_line(self.lines + 1))?,
                }
            }
            self.length += line.len() as u64;
            self.lines += u64::from(!self.unterminated);
            self.unterminated = !terminated;
        }
        Ok(())
    }

    fn index(&mut self, chain: &str, head: Head, offset: u64) -> Result<(), Broken> {
        let index =
            self.chains.entry(chain.to_owned()).or_insert(Index { head: Head::EMPTY, places: Vec::new() });
        if head.seq() <= index.head.seq() {
            return Err(Fault::Misplaced.at(chain, head.seq()));
        }
        index.head = head;
        index.places.push(Place { seq: head.seq(), offset });
        Ok(())
    }

    fn entries_at(
        &self,
        offsets: impl IntoIterator<Item = u64>,
    ) -> impl Iterator<Item = Result<Entry, Error>> {
        let mut line = Vec::new();
        offsets.into_iter().map(move |offset| {
            let mut input = BufReader::with_capacity(1024, self.handle.as_file());
            input.seek(SeekFrom::Start(offset))?;
            lines::read(&mut input, &mut line)?;
            Ok(lines::parse(&line)?)
        })
    }
}

impl Index {
    fn offsets_from(&self, seq: u64) -> impl Iterator<Item = u64> {
        let before = self.places.partition_point(|place| place.seq < seq);
        self.places.iter().skip(before).map(|place| place.offset)
    }
}

impl Store for FileStore {
    fn append(&self, chain: &str, expected: Head, frame: &Frame) -> Result<(), Error> {
        self.append_if(Premise::vacuous(chain), chain, expected, frame)
    }

    fn append_if(
        &self,
        premise: Premise<'_>,
        chain: &str,
        expected: Head,
        frame: &Frame,
    ) -> Result<(), Error> {
        let append = Append::new(premise, chain, expected, frame);
        self.batcher.submit(append, |batch| self.locked(|journal| self.write(journal, batch)))
    }

    fn read(&self, chain: &str, after: u64, limit: usize) -> Result<Vec<Frame>, Error> {
        self.locked(|journal| {
            let Some(index) = journal.chains.get(chain) else { return Ok(Vec::new()) };
            let offsets = index.offsets_from(after.saturating_add(1)).take(limit);
            journal.entries_at(offsets).map(|entry| Ok(entry?.to_frame()?)).collect()
        })
    }

    fn heads(&self) -> Result<BTreeMap<String, Head>, Error> {
        self.locked(|journal| {
            Ok(journal.chains.iter().map(|(name, index)| (name.clone(), index.head)).collect())
        })
    }

    fn prune(&self, keep_from: &BTreeMap<String, u64>) -> Result<(), Error> {
        self.locked(|journal| {
            let kept = journal.chains.iter().flat_map(|(chain, index)| {
                index.offsets_from(keep_from.get(chain).map_or(0, |&first| first.min(index.head.seq())))
            });
            let mut offsets: Vec<_> = kept.collect();
            offsets.sort_unstable();
            self.rewrite(journal, offsets)
        })
    }
}

impl fmt::Debug for FileStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FileStore")
            .field("dir", &self.dir)
            .field("durability", &self.durability)
            .finish_non_exhaustive()
    }
}
