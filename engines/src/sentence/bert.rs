//! BERT's encoder, for inference.
//!
//! The texts of a batch lie end to end, a row per token, so nothing is padded or masked. The
//! products are ours, because candle's run on a thread pool of its own.

use candle_core::{Device, Module, Result, Tensor, bail};
use candle_nn::{Embedding, LayerNorm, VarBuilder, layer_norm};

use super::Config;
use crate::hgt::gelu;
use crate::linalg::{Affine, View, axpy, exp, multiply, take, vectorized};

pub(super) struct Bert {
    words: Embedding,
    /// With the vector of the first segment, to which every token belongs, added in.
    positions: Embedding,
    norm: LayerNorm,
    layers: Vec<Layer>,
}

struct Layer {
    query_key_value: Dense,
    attended: Dense,
    attended_norm: LayerNorm,
    inner: Dense,
    output: Dense,
    output_norm: LayerNorm,
}

/// The numbers of an [`Affine`] map.
struct Dense {
    values: Vec<f32>,
    inputs: usize,
    outputs: usize,
}

impl Bert {
    pub fn new(config: &Config, weights: VarBuilder) -> Result<Self> {
        // A model that was saved with a head has its encoder under a prefix.
        let is_prefix =
            |prefix: &&str| weights.pp(prefix).contains_tensor("embeddings.word_embeddings.weight");
        let prefix = ["bert", "roberta"].into_iter().find(is_prefix);
        let weights = prefix.map_or(weights.clone(), |prefix| weights.pp(prefix));
        let table = |name| weights.get_unchecked(&format!("embeddings.{name}_embeddings.weight"));
        let positions = table("position")?.broadcast_add(&table("token_type")?.get(0)?)?;
        let layer = |index| Layer::new(config, weights.pp("encoder.layer").pp(index));
        Ok(Self {
            words: Embedding::new(table("word")?, config.width),
            positions: Embedding::new(positions, config.width),
            norm: layer_norm(config.width, config.epsilon, weights.pp("embeddings.LayerNorm"))?,
            layers: (0..config.layers).map(layer).collect::<Result<_>>()?,
        })
    }

    /// A row for each text, in the direction of its vector.
    pub fn pooled(&self, texts: &[Vec<u32>], config: &Config) -> Result<Vec<f32>> {
        let lengths: Vec<usize> = texts.iter().map(Vec::len).collect();
        let words = Tensor::new(texts.concat(), &Device::Cpu)?;
        let first = config.first_position as u32;
        let positions = lengths.iter().flat_map(|&length| (first..).take(length));
        let positions = Tensor::from_iter(positions, &Device::Cpu)?;
        let mut rows = (self.words.forward(&words)? + self.positions.forward(&positions)?)?;
        rows = self.norm.forward(&rows)?;
        for layer in &self.layers {
            rows = layer.forward(&rows, &lengths, config)?;
        }

        let rows = numbers(&rows)?;
        let mut tokens = rows.chunks_exact(config.width);
        let mut pooled = vec![0.0; texts.len() * config.width];
        for (sum, &length) in pooled.chunks_exact_mut(config.width).zip(&lengths) {
            for (position, token) in tokens.by_ref().take(length).enumerate() {
                if position == 0 || !config.pools_first {
                    vectorized!(|simd| axpy(simd, sum, 1.0, token));
                }
            }
        }
        Ok(pooled)
    }
}

impl Layer {
    fn new(config: &Config, weights: VarBuilder) -> Result<Self> {
        let Config { width, inner_width, heads, epsilon, .. } = *config;
        if !width.is_multiple_of(heads) || inner_width == 0 {
            bail!("{heads} heads do not fit the widths {width} and {inner_width}");
        }
        let norm = |name| layer_norm(width, epsilon, weights.pp(name));
        let own = ["attention.self.query", "attention.self.key", "attention.self.value"];
        Ok(Self {
            query_key_value: Dense::new(&weights, &own, width, width)?,
            attended: Dense::new(&weights, &["attention.output.dense"], width, width)?,
            attended_norm: norm("attention.output.LayerNorm")?,
            inner: Dense::new(&weights, &["intermediate.dense"], width, inner_width)?,
            output: Dense::new(&weights, &["output.dense"], inner_width, width)?,
            output_norm: norm("output.LayerNorm")?,
        })
    }

    fn forward(&self, rows: &Tensor, lengths: &[usize], config: &Config) -> Result<Tensor> {
        let added_to =
            |rows: &Tensor, values| rows + Tensor::from_vec(values, rows.shape(), &Device::Cpu)?;
        let attended = attend(&self.query_key_value.apply(&numbers(rows)?), lengths, config);
        let rows = self.attended_norm.forward(&added_to(rows, self.attended.apply(&attended))?)?;
        let mut inner = self.inner.apply(&numbers(&rows)?);
        vectorized!(|_| {
            for value in &mut inner {
                *value = gelu(*value).0;
            }
        });
        self.output_norm.forward(&added_to(&rows, self.output.apply(&inner))?)
    }
}

impl Dense {
    /// The named linear layers, with their outputs side by side.
    fn new(weights: &VarBuilder, names: &[&str], inputs: usize, outputs: usize) -> Result<Self> {
        let one = |name: &&str| {
            let matrix = weights.pp(name).get((outputs, inputs), "weight")?.t()?;
            Tensor::cat(&[matrix, weights.pp(name).get(outputs, "bias")?.unsqueeze(0)?], 0)
        };
        let all = Tensor::cat(&names.iter().map(one).collect::<Result<Vec<_>>>()?, 1)?;
        Ok(Self { values: numbers(&all)?, inputs, outputs: outputs * names.len() })
    }

    fn apply(&self, input: &[f32]) -> Vec<f32> {
        let mut output = vec![0.0; input.len() / self.inputs * self.outputs];
        Affine::new(&self.values, self.outputs).apply(input, &mut output);
        output
    }
}

fn numbers(tensor: &Tensor) -> Result<Vec<f32>> {
    tensor.flatten_all()?.to_vec1()
}

/// Self-attention within each text, from rows that hold a query, a key and a value.
fn attend(mut rows: &[f32], lengths: &[usize], config: &Config) -> Vec<f32> {
    let (width, size) = (config.width, config.width / config.heads);
    let scale = (size as f32).sqrt().recip();
    let (mut attended, mut scores) = (vec![0.0; rows.len() / 3], Vec::new());
    let mut rest = &mut *attended;
    for &length in lengths.iter().filter(|&&length| length > 0) {
        let text = View::new(rows.split_off(..length * 3 * width).unwrap_or_default(), 3 * width);
        let output = take(&mut rest, length * width);
        scores.resize(length * length, 0.0);
        for head in (0..width).step_by(size) {
            let [query, key, value] =
                [head, head + width, head + 2 * width].map(|at| text.columns(at..at + size));
            multiply(&mut scores, length, query, key.t());
            vectorized!(|_| {
                for row in scores.chunks_exact_mut(length) {
                    let largest = row.iter().copied().fold(f32::MIN, f32::max);
                    row.iter_mut().for_each(|score| *score = exp((*score - largest) * scale));
                    let share = row.iter().sum::<f32>().recip();
                    row.iter_mut().for_each(|score| *score *= share);
                }
            });
            multiply(&mut output[head..], width, View::new(&scores, length), value);
        }
    }
    attended
}
