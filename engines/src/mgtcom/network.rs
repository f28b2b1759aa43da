//! The network's weights, and its passes over a graph.

use std::sync::Arc;

use candle_core::{Device, Shape, Tensor, Var};
use rand::RngExt;

use super::Preset;
use super::input::{InputLayer, Inputs};
use crate::hgt::{Channel, Layer, Messages, gelu, operation::Fused};
use crate::linalg::vectorized;
use crate::random::Generator;
use crate::{Graph, Matrix, Monitor, Result};

/// What a network looks like, whatever its graph.
#[derive(Clone, Copy, Debug, PartialEq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(super) struct Design {
    pub preset: Preset,
    pub width: usize,
    pub layers: usize,
    pub heads: usize,
}

/// A graph, or a sample of one, as the network reads it.
#[derive(Clone)]
pub(super) struct Part {
    pub inputs: Arc<Inputs>,
    pub messages: Arc<Messages>,
}

impl Part {
    pub fn new(inputs: Inputs, messages: Messages) -> Self {
        Self { inputs: Arc::new(inputs), messages: Arc::new(messages) }
    }
}

pub(super) struct Network {
    pub design: Design,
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
    /// An untrained network. The tuned one's output is close to its input.
    pub fn new(
        graph: &Graph,
        inputs: &Inputs,
        design: Design,
        generator: &mut Generator,
    ) -> Result<Self> {
        let Design { preset, width, layers, heads } = design;
        let (types, channels) = (graph.type_names.len().max(1), Channel::all(graph).len());
        let length = inputs.rows.map_rows() * width;
        let bound = (inputs.rows.map_rows() as f32).sqrt().recip();
        let entry = |at: usize| match preset {
            Preset::Tuned => f32::from((at % length).is_multiple_of(width + 1)),
            Preset::Paper => generator.random_range(-bound..bound),
        };
        let maps = (0..types * length).map(entry).collect();
        let layers = (0..layers).map(|_| Layer::new(types, channels, width, heads, generator));
        let layers = layers.collect::<candle_core::Result<Vec<_>>>()?;
        if preset == Preset::Paper {
            layers.iter().try_for_each(|layer| layer.scramble(generator))?;
        }
        Ok(Self { design, maps: Var::from_vec(maps, (types, length), &Device::Cpu)?, layers })
    }

    /// Every variable, in a fixed order.
    pub fn weights(&self) -> Vec<(Owner, &Var)> {
        let mut weights = vec![(Owner::NodeType, &self.maps)];
        for layer in &self.layers {
            weights.extend(layer.type_variables().map(|variable| (Owner::NodeType, variable)));
            weights.extend(layer.channel_variables().map(|variable| (Owner::Channel, variable)));
        }
        weights
    }

    /// A row per node, for training. `dropout` is the seed of this step's.
    pub fn forward(
        &self,
        part: &Part,
        learned: &Tensor,
        dropout: u64,
        monitor: &dyn Monitor,
    ) -> Result<Tensor> {
        let mut rows = self.input_layer(part, Some(dropout)).apply(learned, &self.maps)?;
        for layer in &self.layers {
            monitor.check()?;
            rows = layer.forward(&rows, &part.messages)?;
            if self.design.preset == Preset::Paper {
                rows = self.gelu().apply(&rows, &Tensor::new(0f32, &Device::Cpu)?)?;
            }
        }
        Ok(rows)
    }

    /// A row per node, with no dropout and no gradient.
    pub fn infer(&self, part: &Part, learned: &Matrix, monitor: &dyn Monitor) -> Result<Matrix> {
        let maps = to_matrix(&self.maps)?.values;
        let (values, ..) = self.input_layer(part, None).forward(&learned.values, &maps);
        let mut rows =
            Matrix { rows: part.inputs.node_count(), columns: self.design.width, values };
        for layer in &self.layers {
            monitor.check()?;
            rows = layer.infer(&rows, &part.messages)?;
            if self.design.preset == Preset::Paper {
                rows.values = self.gelu().forward(&rows.values, &[]).0;
            }
        }
        Ok(rows)
    }

    fn input_layer(&self, part: &Part, dropout: Option<u64>) -> InputLayer {
        InputLayer { inputs: Arc::clone(&part.inputs), width: self.design.width, dropout }
    }

    fn gelu(&self) -> Gelu {
        Gelu { width: self.design.width }
    }
}

/// The activation that follows each of the paper's layers. It has no weights.
pub(super) struct Gelu {
    pub width: usize,
}

impl Fused for Gelu {
    /// The slopes.
    type Saved = Vec<f32>;
    const NAME: &'static str = "gelu";

    fn forward(&self, rows: &[f32], _: &[f32]) -> (Vec<f32>, Shape, Vec<f32>) {
        let (mut values, mut slopes) = (rows.to_vec(), vec![0.0; rows.len()]);
        vectorized!(|_| {
            for (value, slope) in values.iter_mut().zip(&mut slopes) {
                (*value, *slope) = gelu(*value);
            }
        });
        (values, (rows.len() / self.width, self.width).into(), slopes)
    }

    fn backward(
        &self,
        _: &[f32],
        _: &[f32],
        slopes: &Vec<f32>,
        of_output: &[f32],
    ) -> (Vec<f32>, Vec<f32>) {
        (slopes.iter().zip(of_output).map(|(slope, of_output)| slope * of_output).collect(), vec![])
    }
}

/// The values of a tensor, with a row for each value of its first index.
pub(super) fn to_matrix(tensor: &Tensor) -> Result<Matrix> {
    let (rows, columns) = (tensor.dim(0)?, tensor.dims()[1..].iter().product());
    Ok(Matrix { rows, columns, values: tensor.flatten_all()?.to_vec1()? })
}

pub(super) fn to_tensor(matrix: Matrix) -> Result<Tensor> {
    Ok(Tensor::from_vec(matrix.values, (matrix.rows, matrix.columns), &Device::Cpu)?)
}
