//! A layer's trainable weights.

use std::sync::Arc;

use candle_core::{Device, Result, Shape, Tensor, Var, bail};
use rand::RngExt;

use super::Messages;
use super::backward::Pass;
use super::forward::{Activations, FusedLayer};
use super::operation::Fused;
use super::weights::Sizes;
use crate::Matrix;
use crate::random::Generator;

/// One layer. Each variable's first index is the node type or the channel.
pub struct Layer {
    sizes: Sizes,
    /// Affine maps: the rows of the matrix, then the bias.
    pub(super) key_value: Var,
    pub(super) query: Var,
    pub(super) output: Var,
    /// The gate, before its logistic function.
    pub(super) skip: Var,
    /// A square matrix per head.
    pub(super) attention: Var,
    pub(super) message: Var,
    pub(super) prior: Var,
}

impl Layer {
    /// An untrained layer of `width`, which `heads` must divide.
    ///
    /// It starts by keeping most of its input. Channels start as the identity, so that a rare
    /// relation behaves like the common ones.
    pub fn new(
        types: usize,
        channels: usize,
        width: usize,
        heads: usize,
        generator: &mut Generator,
    ) -> Result<Self> {
        if width == 0 || !width.is_multiple_of(heads) {
            bail!("{heads} heads do not divide a width of {width}");
        }
        // candle cannot differentiate an empty tensor.
        let (types, channels, size) = (types.max(1), channels.max(1), width / heads);
        let bound = (width as f32).sqrt().recip();
        let mut affine = |outputs: usize| {
            let count = types * (width + 1) * outputs;
            let values = (0..count).map(|_| generator.random_range(-bound..bound)).collect();
            Var::from_vec(values, (types, (width + 1) * outputs), &Device::Cpu)
        };
        let identities = || {
            let identity = (0..size * size).map(|at| f32::from(at % (size + 1) == 0));
            let values = identity.collect::<Vec<_>>().repeat(channels * heads);
            Var::from_vec(values, (channels, heads, size * size), &Device::Cpu)
        };
        Ok(Self {
            sizes: Sizes { width, heads, types },
            key_value: affine(2 * width)?,
            query: affine(width)?,
            output: affine(width)?,
            skip: Var::from_vec(vec![-1f32; types], (types, 1), &Device::Cpu)?,
            attention: identities()?,
            message: identities()?,
            prior: Var::from_vec(vec![1f32; channels * heads], (channels, heads, 1), &Device::Cpu)?,
        })
    }

    /// The variables that have a row per node type.
    pub fn type_variables(&self) -> [&Var; 4] {
        [&self.key_value, &self.query, &self.output, &self.skip]
    }

    /// The variables that have a row per channel.
    pub fn channel_variables(&self) -> [&Var; 3] {
        [&self.attention, &self.message, &self.prior]
    }

    /// Gives the layer the published initial weights: a gate that mostly replaces the input, and
    /// Glorot-uniform matrices for the channels.
    pub fn scramble(&self, generator: &mut Generator) -> Result<()> {
        let bound = (3.0 * self.sizes.heads as f32 / self.sizes.width as f32).sqrt();
        for matrices in [&self.attention, &self.message] {
            let values = (0..matrices.elem_count()).map(|_| generator.random_range(-bound..bound));
            matrices.set(&Tensor::from_vec(values.collect(), matrices.shape(), &Device::Cpu)?)?;
        }
        self.skip.set(&self.skip.ones_like()?)
    }

    /// Takes a row per node to a row per node.
    pub fn forward(&self, input: &Tensor, messages: &Arc<Messages>) -> Result<Tensor> {
        let (fused, weights) = self.fuse(input.dims(), messages)?;
        fused.apply(input, &weights)
    }

    /// As [`forward`](Self::forward), with no gradient and in far less memory.
    pub fn infer(&self, input: &Matrix, messages: &Arc<Messages>) -> Result<Matrix> {
        let (fused, weights) = self.fuse(&[input.rows, input.columns], messages)?;
        Ok(Matrix { values: fused.infer(&input.values, &weights.to_vec1()?), ..*input })
    }

    /// The operation, and the weights folded into the one array that it takes.
    fn fuse(&self, shape: &[usize], messages: &Arc<Messages>) -> Result<(FusedLayer, Tensor)> {
        let Sizes { width, heads, types } = self.sizes;
        if shape != [messages.nodes, width]
            || messages.types > types
            || messages.channels > self.prior.dim(0)?
        {
            bail!("the layer, its input of {shape:?} and its graph do not fit");
        }
        let gate = candle_nn::ops::sigmoid(&self.skip)?;
        let (output, kept) = (self.output.broadcast_mul(&gate)?, (1.0 - &gate)?);
        let of_types = Tensor::cat(&[&*self.key_value, &*self.query, &output, &kept], 1)?;
        let scale = (&*self.prior / ((width / heads) as f64).sqrt())?;
        let attention = self.attention.broadcast_mul(&scale)?;
        let of_channels = Tensor::cat(&[&attention, &*self.message], 1)?;
        let weights = Tensor::cat(&[of_types.flatten_all()?, of_channels.flatten_all()?], 0)?;
        Ok((FusedLayer { sizes: self.sizes, messages: Arc::clone(messages) }, weights))
    }
}

impl Fused for FusedLayer {
    type Saved = Activations;
    const NAME: &'static str = "hgt-layer";

    fn forward(&self, input: &[f32], weights: &[f32]) -> (Vec<f32>, Shape, Activations) {
        let (output, saved) = self.activate(input, weights);
        (output, (self.messages.nodes, self.sizes.width).into(), saved)
    }

    fn backward(
        &self,
        input: &[f32],
        weights: &[f32],
        saved: &Activations,
        of_output: &[f32],
    ) -> (Vec<f32>, Vec<f32>) {
        Pass { layer: self, input, weights, saved, of_output }.run()
    }
}
