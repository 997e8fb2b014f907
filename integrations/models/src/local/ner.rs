use std::{
    collections::HashMap,
    ops::Range,
    path::Path,
    time::{Duration, Instant},
};

use agent_authz::{
    BoxError,
    scan::{Category, Detector, Finding},
};
use candle_nn::{Linear, Module, ops::softmax_last_dim};

use super::{
    ModelError,
    encoder::{self, Encoder},
    folder::Folder,
};

/// Finds names, places and organizations, with a token classifier such as `dslim/bert-base-NER`.
#[derive(Debug)]
pub struct Ner {
    encoder: Encoder,
    head: Linear,
    tags: Vec<String>,
    /// By type of entity, such as `PER`.
    categories: HashMap<String, Option<Category>>,
    threshold: f32,
}

/// A word, with the tag of its first token.
struct Word<'a> {
    span: Range<usize>,
    /// `B` for the beginning of an entity, `I` for its inside, or nothing.
    position: &'a str,
    entity: &'a str,
    confidence: f32,
}

impl Ner {
    /// Loads the model in `folder`.
    pub fn load(folder: impl AsRef<Path>) -> Result<Ner, ModelError> {
        let folder = Folder(folder.as_ref());
        let tags = folder.classes("ForTokenClassification")?;
        let (encoder, head) = Encoder::load(folder, |architecture, weights| {
            candle_nn::linear(architecture.width(), tags.len(), weights.pp("classifier"))
        })?;
        let categories = tags.iter().map(|tag| split(tag).1).map(|entity| (entity.into(), usual(entity)));
        Ok(Ner { encoder, head, categories: categories.collect(), tags, threshold: 0.7 })
    }

    /// Reports the model's type of `entity`, such as `ORG`, as `category`, or not at all.
    pub fn report(mut self, entity: &str, category: Option<Category>) -> Result<Ner, ModelError> {
        let unknown = || ModelError::Setting(format!("the model has no {entity:?}, only {:?}", self.tags));
        *self.categories.get_mut(entity).ok_or_else(unknown)? = category;
        Ok(self)
    }

    /// How sure the model must be of an entity, as the mean over its words. By default, 0.7.
    pub fn threshold(self, threshold: f32) -> Result<Ner, ModelError> {
        Ok(Ner { threshold: encoder::threshold(threshold)?, ..self })
    }

    /// How many tokens are read at once: at least 16, and at most the model's limit, which is the default.
    #[must_use]
    pub fn window(mut self, tokens: usize) -> Ner {
        self.encoder.set_window(tokens);
        self
    }

    /// How long one text may take. By default, 30 seconds.
    #[must_use]
    pub fn timeout(mut self, timeout: Duration) -> Ner {
        self.encoder.timeout = timeout;
        self
    }

    fn words(&self, text: &str) -> Result<Vec<Word<'_>>, ModelError> {
        let (started, encoding) = (Instant::now(), self.encoder.tokenize(text)?);
        let mut scores = Vec::new();
        for read in self.encoder.read(encoding.get_ids(), started) {
            let (window, rows) = read?;
            let own = rows.narrow(0, 1 + window.own.start, window.own.len());
            let scored = own.and_then(|own| softmax_last_dim(&self.head.forward(&own)?)?.to_vec2::<f32>());
            scores.extend(scored.map_err(ModelError::failed)?);
        }
        let tokens: Vec<_> = encoding.get_word_ids().iter().zip(encoding.get_offsets()).zip(scores).collect();
        let words = tokens.chunk_by(|((one, _), _), ((next, _), _)| one == next).filter_map(|pieces| {
            let (((_, first), scores), ((_, last), _)) = (pieces.first()?, pieces.last()?);
            let (tag, _) = self.tags.iter().zip(scores).max_by(|one, other| one.1.total_cmp(other.1))?;
            let (position, entity) = split(tag);
            // Doubt between `B-PER` and `I-PER` is no doubt that it is a person.
            let alike = self.tags.iter().zip(scores).filter(|(tag, _)| split(tag).1 == entity);
            Some(Word {
                span: first.0..last.1,
                position,
                entity,
                confidence: alike.map(|(_, score)| score).sum(),
            })
        });
        Ok(words.collect())
    }

    fn finding(&self, words: &[Word<'_>]) -> Option<Finding> {
        let (first, last) = (words.first()?, words.last()?);
        let category = self.categories.get(first.entity)?.as_ref()?;
        let confidence = words.iter().map(|word| word.confidence).sum::<f32>() / words.len() as f32;
        (confidence >= self.threshold)
            .then(|| Finding::new(first.span.start..last.span.end, category.clone()))
    }
}

impl Detector for Ner {
    fn name(&self) -> &str {
        "named entities"
    }

    fn detect(&self, text: &str) -> Result<Vec<Finding>, BoxError> {
        let words = self.words(text)?;
        let entities = words.chunk_by(|one, next| one.entity == next.entity && next.position != "B");
        Ok(entities.filter_map(|words| self.finding(words)).collect())
    }
}

fn split(tag: &str) -> (&str, &str) {
    tag.split_once('-').unwrap_or(("", tag))
}

fn usual(entity: &str) -> Option<Category> {
    match entity {
        // The miscellaneous are languages, products and events: nothing personal.
        "O" | "MISC" => None,
        "PER" | "PERSON" => Some(Category::PERSON),
        "LOC" | "LOCATION" | "GPE" => Some(Category::LOCATION),
        "ORG" | "ORGANIZATION" => Some(Category::ORGANIZATION),
        _ => Some(Category::OTHER_ENTITY),
    }
}
