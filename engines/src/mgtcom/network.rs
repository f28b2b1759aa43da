//! The network that embeds one graph.

use std::sync::Arc;

use candle_core::{DType, Device, Tensor, Var};

use super::input::{InputLayer, Inputs};
use crate::hgt::{Channel, Layer, Messages, operation::Fused};
use crate::linalg::normalize_rows;
use crate::random::Generator;
use crate::{Graph, Matrix, Monitor, Result};

pub(super) struct Network {
    pub inputs: Arc<Inputs>,
    messages: Arc<Messages>,
    /// A row per node without features.
    pub learned: Var,
    /// The input layer's affine map of each node type.
    maps: Var,
    layers: Vec<Layer>,
}

/// What a row of a variable belongs to.
#[derive(Clone, Copy)]
pub(super) enum Owner {
    NodeType,
    Channel,
}

impl Network {
    /// An untrained network, whose output is close to its input.
    pub fn new(
        graph: &Graph,
        inputs: Inputs,
        layers: usize,
        heads: usize,
        generator: &mut Generator,
    ) -> Result<Self> {
        let (types, channels) = (graph.type_names.len().max(1), Channel::all(graph).len());
        let width = inputs.propagated.columns;
        let identity = (0..(width + 1) * width).map(|at| f32::from(at % (width + 1) == 0));
        let maps = identity.collect::<Vec<_>>().repeat(types);
        let layers = (0..layers).map(|_| Layer::new(types, channels, width, heads, generator));
        Ok(Self {
            messages: Arc::new(Messages::new(graph)?),
            learned: Var::zeros(
                (inputs.featureless.len().max(1), width),
                DType::F32,
                &Device::Cpu,
            )?,
            maps: Var::from_vec(maps, (types, (width + 1) * width), &Device::Cpu)?,
            layers: layers.collect::<candle_core::Result<_>>()?,
            inputs: Arc::new(inputs),
        })
    }

    /// Every variable but the learned rows, in a fixed order.
    pub fn weights(&self) -> Vec<(Owner, &Var)> {
        let mut weights = vec![(Owner::NodeType, &self.maps)];
        for layer in &self.layers {
            weights.extend(layer.type_variables().map(|variable| (Owner::NodeType, variable)));
            weights.extend(layer.channel_variables().map(|variable| (Owner::Channel, variable)));
        }
        weights
    }

    /// A row per node. `dropout` is the seed of this step's, while training.
    pub fn forward(&self, dropout: Option<u64>, monitor: &dyn Monitor) -> Result<Tensor> {
        let input = InputLayer { inputs: Arc::clone(&self.inputs), dropout };
        let mut rows = input.apply(&self.learned, &self.maps)?;
        for layer in &self.layers {
            monitor.check()?;
            rows = layer.forward(&rows, &self.messages)?;
        }
        Ok(rows)
    }

    /// The embedding, with rows of length 1.
    pub fn embed(&self, monitor: &dyn Monitor) -> Result<Matrix> {
        let mut embedding = to_matrix(&self.forward(None, monitor)?)?;
        normalize_rows(&mut embedding);
        Ok(embedding)
    }
}

/// The values of a tensor, with a row for each value of its first index.
pub(super) fn to_matrix(tensor: &Tensor) -> Result<Matrix> {
    let (rows, columns) = (tensor.dim(0)?, tensor.dims()[1..].iter().product());
    Ok(Matrix { rows, columns, values: tensor.flatten_all()?.to_vec1()? })
}
