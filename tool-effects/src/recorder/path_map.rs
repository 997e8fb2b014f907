//! Values by resolved path, so that a call that names many paths never compares each with all the others.

use std::collections::BTreeMap;
use std::ops::Bound;

/// Most calls leave theirs empty, and dropping even an empty `BTreeMap` takes time.
#[derive(Default)]
pub(super) struct PathMap<V>(Option<BTreeMap<String, V>>);

impl<V: Default> PathMap<V> {
    pub(super) fn entry(&mut self, path: &str) -> &mut V {
        self.0.get_or_insert_default().entry(path.to_owned()).or_default()
    }

    pub(super) fn get(&self, path: &str) -> Option<&V> {
        self.0.as_ref()?.get(path)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.as_ref().is_none_or(BTreeMap::is_empty)
    }

    pub(super) fn retain(&mut self, mut keep: impl FnMut(&mut V) -> bool) {
        self.0.iter_mut().for_each(|map| map.retain(|_, value| keep(value)));
    }

    /// The entries of `path` and of each folder that holds it.
    pub(super) fn at_or_above(&self, path: &str) -> impl Iterator<Item = (&str, &V)> {
        let paths = std::iter::successors(Some(path).filter(|_| !self.is_empty()), |path| {
            let (parent, _) = path.rsplit_once('/').filter(|_| *path != "/")?;
            Some(if parent.is_empty() { "/" } else { parent })
        });
        paths
            .filter_map(|path| self.0.as_ref()?.get_key_value(path))
            .map(|(path, value)| (path.as_str(), value))
    }

    /// The entries of `folder` and of all that it holds.
    pub(super) fn at_or_below<'a>(
        &'a self,
        folder: &str,
    ) -> impl Iterator<Item = (&'a str, &'a V)> + use<'a, V> {
        let folder = folder.trim_end_matches('/');
        // `0` is the character after `/`.
        let inside = (Bound::Included(format!("{folder}/")), Bound::Excluded(format!("{folder}0")));
        let entries =
            self.0.as_ref().map(|map| map.get_key_value(folder).into_iter().chain(map.range(inside)));
        entries.into_iter().flatten().map(|(path, value)| (path.as_str(), value))
    }
}
