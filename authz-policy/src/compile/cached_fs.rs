//! A policy's paths share a few folders, so compiling asks the disk about each only once.

use std::{
    collections::HashMap,
    io,
    sync::{Arc, Mutex, PoisonError},
};

use tool_effects::{Entry, FileSystem};

#[derive(Debug)]
pub(super) struct CachedFs {
    inner: Arc<dyn FileSystem>,
    entries: Mutex<HashMap<String, Entry>>,
    ignores_case: Mutex<HashMap<String, bool>>,
}

impl CachedFs {
    pub(super) fn new(inner: Arc<dyn FileSystem>) -> CachedFs {
        CachedFs { inner, entries: Mutex::default(), ignores_case: Mutex::default() }
    }
}

impl FileSystem for CachedFs {
    fn entry(&self, path: &str) -> io::Result<Entry> {
        let mut entries = self.entries.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = entries.get(path) {
            return Ok(known.clone());
        }
        Ok(entries.entry(path.into()).or_insert(self.inner.entry(path)?).clone())
    }

    fn list(&self, folder: &str, limit: usize) -> io::Result<Vec<(String, Entry)>> {
        self.inner.list(folder, limit)
    }

    fn ignores_case(&self, path: &str) -> bool {
        // What is not there would be made on the volume of the folder above it.
        if let Some((parent, _)) = path.rsplit_once('/').filter(|(parent, _)| !parent.is_empty())
            && self.entry(path).is_ok_and(|entry| entry == Entry::Missing)
        {
            return self.ignores_case(parent);
        }
        let mut known = self.ignores_case.lock().unwrap_or_else(PoisonError::into_inner);
        *known.entry(path.into()).or_insert_with(|| self.inner.ignores_case(path))
    }
}
