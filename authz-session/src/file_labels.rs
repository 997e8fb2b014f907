//! What is written under a label is read back with it, by any session that shares the store.

use std::{collections::BTreeMap, ops::Bound};

use cap_pattern::{Capability, Extent};
use fava_graph::{Evidence, Labelling};
use ifc_lattice::Mark;
use serde::{Deserialize, Serialize};

/// The labels on the files of one realm. Nothing takes a mark off.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct FileLabels(BTreeMap<String, Vec<Mark>>);

impl FileLabels {
    /// Adds the labels that a read brings in, apart from those whose marks are there already.
    pub(crate) fn add_read_by(&self, read: &Capability, labels: &mut Vec<Labelling>) {
        for (path, marks) in self.within(read) {
            for mark in marks {
                if labels.iter().all(|known| known.mark != *mark) {
                    labels.push(Labelling::new(
                        mark.clone(),
                        Evidence::note(format!("{path} was written under it")),
                    ));
                }
            }
        }
    }

    pub(crate) fn has_all(&self, path: &str, marks: &[Mark]) -> bool {
        self.0.get(path).is_some_and(|known| marks.iter().all(|mark| known.contains(mark)))
    }

    pub(crate) fn add(&mut self, path: String, marks: Vec<Mark>) {
        let known = self.0.entry(path).or_default();
        known.extend(marks);
        known.sort();
        known.dedup();
    }

    /// The labelled places that a read can see into: itself, the folders above it and, for a tree, all below.
    fn within<'a>(&'a self, read: &'a Capability) -> impl Iterator<Item = (&'a String, &'a Vec<Mark>)> {
        let path = read.target();
        let above = path.match_indices('/').filter_map(|(at, _)| path.get(..at.max(1))).chain([path]);
        let below = (read.extent() != Extent::Exact).then(|| {
            let folder = format!("{}/", path.trim_end_matches('/'));
            let rest = self.0.range::<str, _>((Bound::Included(folder.as_str()), Bound::Unbounded));
            rest.take_while(move |(path, _)| path.starts_with(&folder))
        });
        above.filter_map(|path| self.0.get_key_value(path)).chain(below.into_iter().flatten())
    }
}
