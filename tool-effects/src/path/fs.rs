use std::fmt::Debug;
use std::fs::{self, FileType};
use std::io::{self, ErrorKind};
use std::path::Path;

/// What is at a path, without following a symlink there.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Entry {
    /// Nothing.
    Missing,
    /// Anything but a folder or a symlink.
    File,
    /// A folder.
    Folder,
    /// A symlink, with its target.
    Link(String),
    /// The file system does not say, and is not asked about what is below. The path is taken as it is spelt.
    Unknown,
}

impl Entry {
    /// Whether there is nothing to be found out about the paths below it.
    pub(super) fn has_nothing_below(&self) -> bool {
        matches!(self, Entry::Missing | Entry::Unknown)
    }
}

/// The little that the analyzer asks of a file system. Paths are absolute and use `/`.
pub trait FileSystem: Debug + Send + Sync {
    /// What is at `path`.
    ///
    /// # Errors
    /// If that cannot be found out. A path that is not there is [`Entry::Missing`].
    fn entry(&self, path: &str) -> io::Result<Entry>;

    /// At most `limit` of the names in a folder, with what each is.
    ///
    /// # Errors
    /// If the folder cannot be listed.
    fn list(&self, folder: &str, limit: usize) -> io::Result<Vec<(String, Entry)>>;

    /// Whether names at `path` that differ only in case are the same file.
    fn ignores_case(&self, path: &str) -> bool;
}

/// No file system at all: `.` and `..` are resolved by their spelling, and symlinks go unseen.
#[derive(Debug, Clone, Copy, Default)]
pub struct LexicalFs;

impl FileSystem for LexicalFs {
    fn entry(&self, _: &str) -> io::Result<Entry> {
        Ok(Entry::Unknown)
    }

    fn list(&self, _: &str, _: usize) -> io::Result<Vec<(String, Entry)>> {
        Err(ErrorKind::Unsupported.into())
    }

    fn ignores_case(&self, _: &str) -> bool {
        false
    }
}

/// The file system of this machine.
#[derive(Debug, Clone, Copy, Default)]
pub struct RealFs;

impl FileSystem for RealFs {
    fn entry(&self, path: &str) -> io::Result<Entry> {
        // Windows would read these as a folder, a drive or a stream that no rule has seen.
        if cfg!(windows) && path.contains(['\\', ':']) {
            return Err(io::Error::other("write the path with `/`, and with no drive"));
        }
        match fs::symlink_metadata(path) {
            Ok(metadata) => classify(Path::new(path), metadata.file_type()),
            Err(error) => match error.kind() {
                ErrorKind::NotFound | ErrorKind::NotADirectory | ErrorKind::InvalidFilename => {
                    Ok(Entry::Missing)
                }
                _ => Err(error),
            },
        }
    }

    fn list(&self, folder: &str, limit: usize) -> io::Result<Vec<(String, Entry)>> {
        let named = |entry: io::Result<fs::DirEntry>| {
            let entry = entry?;
            Ok((
                entry.file_name().to_string_lossy().into_owned(),
                classify(&entry.path(), entry.file_type()?)?,
            ))
        };
        fs::read_dir(folder)?.take(limit).map(named).collect()
    }

    /// Probes the nearest name that exists: on such a volume its other spelling is found, but not listed.
    fn ignores_case(&self, path: &str) -> bool {
        let probe = |path: &Path| {
            let name = path.file_name()?.to_str()?;
            let other = [name.to_ascii_uppercase(), name.to_ascii_lowercase()]
                .into_iter()
                .find(|other| other != name)?;
            path.symlink_metadata().ok()?;
            if path.with_file_name(&other).symlink_metadata().is_err() {
                return Some(false);
            }
            let names = fs::read_dir(path.parent()?).ok()?.flatten().map(|entry| entry.file_name());
            Some(names.filter(|listed| listed == name || *listed == *other).count() < 2)
        };
        Path::new(path).ancestors().find_map(probe).unwrap_or(false)
    }
}

fn classify(path: &Path, kind: FileType) -> io::Result<Entry> {
    if kind.is_symlink() {
        let target = fs::read_link(path)?.into_os_string().into_string();
        return target.map(Entry::Link).map_err(|_| io::Error::other("a symlink's target is not UTF-8"));
    }
    Ok(if kind.is_dir() { Entry::Folder } else { Entry::File })
}
