//! Scans what is on its way to the model.

use authz_policy::compile::Screen;
use content_scan::{Filtered, ScanError};
use fava_graph::Labelling;
use ifc_lattice::{Label, Mark};

use crate::part::{Part, text_of};

/// Content after scanning.
#[derive(Clone, Debug)]
pub struct Screened {
    /// What may be shown of it, or why nothing may.
    pub parts: Result<Vec<Part>, String>,
    /// A finding labels it whether it was passed, replaced or blocked.
    pub labels: Vec<Labelling>,
}

impl Screened {
    pub fn new(screen: &Screen, parts: &[Part]) -> Screened {
        let (scanner, mut labels) = (screen.results(), Vec::new());
        let filter = |part: &Part| match part {
            Part::Text(text) => passed(scanner.filter(text), &mut labels).map(|text| Part::Text(text.into())),
            Part::Json(json) => passed(scanner.filter_json(json.clone()), &mut labels).map(Part::Json),
            Part::Opaque { .. } => Ok(part.clone()),
        };
        Screened { parts: parts.iter().map(filter).collect(), labels }
    }

    pub fn marks(&self) -> impl Iterator<Item = Mark> {
        self.labels.iter().map(|label| label.mark.clone())
    }

    /// Whether the journal may quote the start of `parts`, which were screened to this.
    pub fn is_quotable(&self, screen: &Screen, parts: &[Part], label: &Label) -> bool {
        let is_clean = || screen.secrets().scan(&text_of(parts)).is_ok_and(|found| found.is_empty());
        self.parts.is_ok() && !label.has(&Mark::Sensitive) && (screen.labels_every_secret() || is_clean())
    }

    /// What the model is shown.
    pub fn into_parts(self) -> Vec<Part> {
        self.parts.unwrap_or_else(|why| vec![format!("Nothing of this can be shown: {why}.").into()])
    }
}

fn passed<T>(filtered: Result<Filtered<T>, ScanError>, labels: &mut Vec<Labelling>) -> Result<T, String> {
    let filtered = filtered.map_err(|error| error.to_string())?;
    labels.extend(Screen::labels(filtered.summary()));
    filtered.into_content().map_err(|blocked| blocked.to_string())
}
