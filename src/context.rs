//! What enters a session outside tool calls: the user's words, tasks, and other text.

use authz_session::{Change, NewEntry, Screened};
use fava_ir::{Ir, ValidIr};
use ifc_lattice::Label;

use crate::{Authorizer, Error, Part, Seen, error::catching};

/// Every short run of the user's words is remembered, so a turn cannot be of any length.
const MAX_TURN_BYTES: usize = 256 << 10;

impl Authorizer {
    /// Records a turn of the user's. These words are trusted: they vouch for the values in them, and extend the
    /// task. Never pass text that someone else could have written.
    pub fn user_said(&self, text: &str) -> Result<(), Error> {
        let _span = tracing::info_span!("user_said", session = self.session.id).entered();
        let policy = self.policy();
        let extractor = self
            .runtime
            .options
            .extractor
            .as_deref()
            .or(policy.extractor())
            .filter(|_| !text.trim().is_empty());
        if extractor.is_some() && text.len() > MAX_TURN_BYTES {
            return Err(Error::TooLarge { bytes: text.len(), limit: MAX_TURN_BYTES });
        }
        let provenance = if policy.provenance.enabled {
            self.session.state()?.origins.hear(text)
        } else {
            Default::default()
        };
        self.session.record(NewEntry {
            arguments: Some(self.runtime.environment.excerpt(text, false)),
            ..NewEntry::of("user", vec![Change::Heard { provenance, facts: policy.facts_said_in(text) }])
        })?;
        match extractor {
            Some(extractor) => self.take_on(catching(|| Ok(extractor.extract(text)?))?),
            None => Ok(()),
        }
    }

    /// Extends the task with an IR of your own making. It can only narrow what the policy allows.
    pub fn take_on(&self, task: ValidIr) -> Result<(), Error> {
        let task = task.map_patterns(|pattern| self.policy().analyzer.anchor(pattern))?;
        let task = self.without_secrets(&task)?;
        Ok(self.session.record(NewEntry::of("task", vec![Change::Tasked(Box::new(task))]))?)
    }

    /// The task is journaled, and its evidence quotes the user, who may have typed a secret.
    fn without_secrets(&self, task: &Ir) -> Result<Ir, Error> {
        let unwritable = |error: &dyn std::error::Error| Error::Unwritable(error.to_string());
        let json = serde_json::to_value(task).map_err(|error| unwritable(&error))?;
        let filtered = self.session.screen.secrets().filter_json(json).map_err(|error| unwritable(&error))?;
        serde_json::from_value(filtered.into_content().map_err(|error| unwritable(&error))?)
            .map_err(|error| unwritable(&error))
    }

    /// Scans, labels and records text that reaches the model outside a tool call, such as a retrieved page or an
    /// attachment. It returns what the model may see of it.
    pub fn observe(&self, label: Label, text: &str) -> Result<Seen, Error> {
        let _span = tracing::info_span!("observe", session = self.session.id).entered();
        let parts = [Part::from(text)];
        let screened = Screened::new(&self.session.screen, &parts);
        let label: Label = label.marks().chain(screened.marks()).collect();
        let is_quotable = screened.is_quotable(&self.session.screen, &parts, &label);
        self.session.record(NewEntry {
            result: Some(self.runtime.environment.excerpt(text, is_quotable)),
            label: Some(label.clone()),
            ..NewEntry::of("observe", vec![Change::Observed(label.marks().collect())])
        })?;
        Ok(Seen { parts: screened.into_parts(), label, handle: None })
    }

    /// The label of all that the model has seen.
    pub fn label(&self) -> Result<Label, Error> {
        Ok(self.session.state()?.label())
    }
}
