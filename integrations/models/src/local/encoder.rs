use std::{
    fmt,
    time::{Duration, Instant},
};

use candle_core::{DType, Device, Tensor};
use candle_nn::VarBuilder;
use candle_transformers::models::{bert, distilbert};
use serde::Deserialize;
use tokenizers::{Encoding, Tokenizer};

use super::{
    ModelError,
    folder::{CONFIG, Folder},
    tokenizer,
    window::{self, Window},
};

const MAX_TEXT_BYTES: usize = 256 << 10;
const MIN_WINDOW: usize = 16;

#[derive(Deserialize)]
struct Outline {
    model_type: String,
    #[serde(default)]
    max_position_embeddings: usize,
}

pub(super) enum Architecture {
    Bert(bert::Config),
    DistilBert(distilbert::Config),
}

impl Architecture {
    fn read(folder: Folder<'_>) -> Result<Architecture, ModelError> {
        match folder.json::<Outline>(CONFIG)?.model_type.as_str() {
            "bert" => Ok(Architecture::Bert(folder.json(CONFIG)?)),
            "distilbert" => Ok(Architecture::DistilBert(folder.json(CONFIG)?)),
            other => {
                Err(ModelError::file(folder.0, format!("it is a {other:?} model, not BERT or DistilBERT")))
            }
        }
    }

    /// How many numbers stand for a token.
    pub(super) fn width(&self) -> usize {
        match self {
            Architecture::Bert(config) => config.hidden_size,
            Architecture::DistilBert(config) => config.dim,
        }
    }
}

enum Network {
    Bert(bert::BertModel),
    DistilBert(distilbert::DistilBertModel),
}

/// What all the models share: text goes in, and a vector for each token comes out.
pub(super) struct Encoder {
    tokenizer: Tokenizer,
    network: Network,
    /// The tokens that open and close each window.
    frame: [u32; 2],
    positions: usize,
    window: usize,
    pub(super) timeout: Duration,
}

impl Encoder {
    /// Loads the encoder, and whatever `head` builds on top of it from the same weights.
    pub(super) fn load<H>(
        folder: Folder<'_>,
        head: impl FnOnce(&Architecture, VarBuilder<'_>) -> candle_core::Result<H>,
    ) -> Result<(Encoder, H), ModelError> {
        let architecture = Architecture::read(folder)?;
        let positions = folder.json::<Outline>(CONFIG)?.max_position_embeddings.max(MIN_WINDOW);
        let tokenizer = tokenizer::load(folder)?;
        let [Some(open), Some(close)] = ["[CLS]", "[SEP]"].map(|token| tokenizer.token_to_id(token)) else {
            return Err(ModelError::file(folder.0, "its vocabulary lacks [CLS] or [SEP]"));
        };
        let (network, head) = folder.weights(|weights| {
            let network = match &architecture {
                Architecture::Bert(config) => Network::Bert(bert::BertModel::load(weights.clone(), config)?),
                Architecture::DistilBert(config) => {
                    Network::DistilBert(distilbert::DistilBertModel::load(weights.clone(), config)?)
                }
            };
            Ok((network, head(&architecture, weights)?))
        })?;
        let (frame, timeout) = ([open, close], Duration::from_secs(30));
        Ok((Encoder { tokenizer, network, frame, positions, window: positions, timeout }, head))
    }

    pub(super) fn set_window(&mut self, tokens: usize) {
        self.window = tokens.clamp(MIN_WINDOW, self.positions);
    }

    pub(super) fn admit(text: &str) -> Result<&str, ModelError> {
        match text.len() {
            ..=MAX_TEXT_BYTES => Ok(text),
            bytes => Err(ModelError::TooLarge { bytes, limit: MAX_TEXT_BYTES }),
        }
    }

    pub(super) fn tokenize(&self, text: &str) -> Result<Encoding, ModelError> {
        self.tokenizer.encode(Encoder::admit(text)?, false).map_err(ModelError::Failed)
    }

    /// Each window, with a row for each of its tokens between the two of the frame. The timeout runs from
    /// `started`, and is checked after each window.
    pub(super) fn read<'a>(
        &'a self,
        tokens: &'a [u32],
        started: Instant,
    ) -> impl Iterator<Item = Result<(Window, Tensor), ModelError>> + 'a {
        window::sliding(tokens.len(), self.window - self.frame.len()).map(move |window| {
            let rows = self
                .forward(tokens.get(window.tokens.clone()).unwrap_or_default())
                .map_err(ModelError::failed)?;
            if started.elapsed() > self.timeout {
                return Err(ModelError::Timeout(self.timeout));
            }
            // A NaN is below every threshold, so damaged weights would let everything pass.
            match rows
                .sum_all()
                .and_then(|sum| sum.to_scalar::<f32>())
                .map_err(ModelError::failed)?
                .is_finite()
            {
                true => Ok((window, rows)),
                false => Err(ModelError::Failed("its output is not a number".into())),
            }
        })
    }

    fn forward(&self, tokens: &[u32]) -> candle_core::Result<Tensor> {
        let [open, close] = self.frame;
        let input = Tensor::new([&[open], tokens, &[close]].concat(), &Device::Cpu)?.unsqueeze(0)?;
        let output = match &self.network {
            Network::Bert(network) => network.forward(&input, &input.zeros_like()?, None)?,
            // Its mask marks the tokens to leave out.
            Network::DistilBert(network) => {
                network.forward(&input, &input.zeros_like()?.to_dtype(DType::U8)?)?
            }
        };
        output.squeeze(0)
    }
}

impl fmt::Debug for Encoder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Encoder { window, timeout, .. } = self;
        f.debug_struct("Encoder").field("window", window).field("timeout", timeout).finish_non_exhaustive()
    }
}

/// Refuses a threshold that no score could reach, or NaN, either of which would switch a check off unseen.
pub(crate) fn threshold(value: f32) -> Result<f32, ModelError> {
    match (0.0..=1.0).contains(&value) {
        true => Ok(value),
        false => Err(ModelError::Setting(format!("a threshold is between 0 and 1, and {value} is not"))),
    }
}
