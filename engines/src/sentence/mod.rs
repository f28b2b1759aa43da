//! Sentence vectors from a pretrained model of the BERT family.

mod bert;

use candle_core::{DType, Device};
use candle_nn::VarBuilder;
use rayon::prelude::*;
use tokenizers::{Tokenizer, TruncationParams};

use crate::error::within;
use crate::linalg::normalize_rows;
use crate::{Error, Matrix, Monitor, Progress, Result};
use bert::Bert;

/// The tokens that one thread takes through the network at a time, about.
const TOKENS_AT_ONCE: usize = 512;
/// Texts are tokenised, and progress is reported, this many at a time.
const TEXTS_AT_ONCE: usize = 512;
/// No more of a text than this many bytes for each token that the model takes is looked at.
const BYTES_PER_TOKEN: usize = 64;

/// The shape of a model.
#[derive(Clone, Debug)]
pub struct Config {
    /// The length of each vector.
    pub width: usize,
    /// The width inside a layer's feed-forward part.
    pub inner_width: usize,
    /// The number of layers.
    pub layers: usize,
    /// The attention heads of a layer.
    pub heads: usize,
    /// What a layer normalisation adds to the variance.
    pub epsilon: f64,
    /// The position of a text's first token: 0 in BERT, and past the padding token in RoBERTa.
    pub first_position: usize,
    /// Texts are cut off after this many tokens.
    pub most_tokens: usize,
    /// Whether a text's vector is that of its first token, and not the mean of all.
    pub pools_first: bool,
}

/// A tokenizer and a network.
pub struct SentenceModel {
    tokenizer: Tokenizer,
    network: Bert,
    config: Config,
}

impl SentenceModel {
    /// Reads the contents of a `tokenizer.json` and a `model.safetensors`.
    pub fn new(config: Config, tokenizer: &[u8], weights: Vec<u8>) -> Result<Self> {
        within("num_attention_heads", config.heads, 1..=config.width)?;
        within("max_seq_length", config.most_tokens, 8..=1 << 16)?;
        let mut tokenizer = Tokenizer::from_bytes(tokenizer).map_err(bad_tokenizer)?;
        let truncation = TruncationParams { max_length: config.most_tokens, ..Default::default() };
        tokenizer.with_padding(None).with_truncation(Some(truncation)).map_err(bad_tokenizer)?;
        let network = VarBuilder::from_buffered_safetensors(weights, DType::F32, &Device::Cpu)
            .and_then(|weights| Bert::new(&config, weights))
            .map_err(bad_weights)?;
        Ok(Self { tokenizer, network, config })
    }

    /// A row of length 1 for each text.
    pub fn encode(&self, texts: &[&str], monitor: &dyn Monitor) -> Result<Matrix> {
        let mut vectors = Matrix::zeros(0, self.config.width);
        for some in texts.chunks(TEXTS_AT_ONCE) {
            let tokens = some.par_iter().map(|text| self.tokens(text));
            let tokens: Vec<Vec<u32>> = tokens.collect::<Result<_>>()?;
            let pooled = batches(&tokens).into_par_iter().with_max_len(1).map(|batch| {
                monitor.check()?;
                self.network.pooled(batch, &self.config).map_err(bad_weights)
            });
            vectors.values.extend(pooled.collect::<Result<Vec<_>>>()?.into_iter().flatten());
            vectors.rows += some.len();
            let (done, total) = (vectors.rows as u64, texts.len() as u64);
            monitor.report(Progress { phase: "reading text", done, total, loss: None });
        }
        normalize_rows(&mut vectors);
        Ok(vectors)
    }

    fn tokens(&self, text: &str) -> Result<Vec<u32>> {
        let text = &text[..text.floor_char_boundary(self.config.most_tokens * BYTES_PER_TOKEN)];
        Ok(self.tokenizer.encode_fast(text, true).map_err(bad_tokenizer)?.get_ids().to_vec())
    }
}

/// Runs of texts with about [`TOKENS_AT_ONCE`] tokens in all.
fn batches(mut texts: &[Vec<u32>]) -> Vec<&[Vec<u32>]> {
    let mut batches = Vec::new();
    while !texts.is_empty() {
        let mut tokens = 0;
        let fitting = texts.iter().take_while(|text| {
            tokens += text.len();
            tokens <= TOKENS_AT_ONCE
        });
        let count = fitting.count().max(1);
        batches.extend(texts.split_off(..count));
    }
    batches
}

fn bad_tokenizer(error: tokenizers::Error) -> Error {
    Error::Input(format!("the sentence model's tokenizer cannot be used: {error}"))
}

fn bad_weights(error: candle_core::Error) -> Error {
    Error::Input(format!("the sentence model's weights cannot be used: {error}"))
}
