use std::{collections::BTreeMap, fs, path::Path};

use agent_authz::ir::Document;
use candle_core::{DType, Device};
use candle_nn::VarBuilder;
use serde::{Deserialize, de::DeserializeOwned};

use super::{ModelError, error::BoxError};

pub(super) const CONFIG: &str = "config.json";
pub(super) const WEIGHTS: &str = "model.safetensors";
pub(super) const TOKENIZER: &str = "tokenizer.json";
pub(super) const TOKENIZER_CONFIG: &str = "tokenizer_config.json";
pub(super) const VOCABULARY: &str = "vocab.txt";
pub(super) const POOLING: &str = "1_Pooling/config.json";

/// A model's files, laid out as on the hub.
#[derive(Clone, Copy)]
pub(super) struct Folder<'a>(pub(super) &'a Path);

impl Folder<'_> {
    pub(super) fn has(self, name: &str) -> bool {
        self.0.join(name).exists()
    }

    /// Whatever goes wrong in `read` is blamed on the file.
    pub(super) fn read<T>(
        self,
        name: &str,
        read: impl FnOnce(&Path) -> Result<T, BoxError>,
    ) -> Result<T, ModelError> {
        let path = self.0.join(name);
        read(&path).map_err(|cause| ModelError::file(path, cause))
    }

    pub(super) fn json<T: DeserializeOwned>(self, name: &str) -> Result<T, ModelError> {
        self.read(name, |path| Ok(Document::new(name, &fs::read_to_string(path)?).parse()?))
    }

    /// Builds a network from the weights.
    pub(super) fn weights<T>(
        self,
        build: impl FnOnce(VarBuilder<'_>) -> candle_core::Result<T>,
    ) -> Result<T, ModelError> {
        self.read(WEIGHTS, |path| {
            Ok(build(VarBuilder::from_buffered_safetensors(fs::read(path)?, DType::F32, &Device::Cpu)?)?)
        })
    }

    /// The names of the classes, if the model was trained for `task`.
    pub(super) fn classes(self, task: &str) -> Result<Vec<String>, ModelError> {
        #[derive(Deserialize)]
        struct Config {
            architectures: Vec<String>,
            #[serde(default)]
            id2label: BTreeMap<usize, String>,
        }
        let Config { architectures, id2label } = self.json(CONFIG)?;
        if !architectures.iter().any(|name| name.ends_with(task)) || id2label.is_empty() {
            let cause = format!("it describes {architectures:?}, not a model {task} with its `id2label`");
            return Err(ModelError::file(self.0.join(CONFIG), cause));
        }
        Ok(id2label.into_values().collect())
    }
}
