//! A trained model, apart from its graph.

use std::collections::HashMap;
use std::hash::Hash;

use candle_core::{Device, Tensor, Var};

use super::input::Inputs;
use super::network::{Network, Owner, to_matrix};
use super::offsets::Offsets;
use crate::features::Features;
use crate::hgt::Channel;
use crate::propagate::Propagation;
use crate::{Adjacency, Graph, Matrix, Monitor, Result, archive, random};

/// Everything that is needed to embed another graph in the same space, with no training.
#[derive(Clone, Debug, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct Model {
    propagation: Propagation,
    layers: usize,
    heads: usize,
    type_names: Vec<String>,
    channel_names: Vec<ChannelName>,
    /// In the order of [`Network::weights`].
    weights: Vec<Matrix>,
    /// The training graph's nodes without features, ascending, and the row of each.
    featureless: Vec<u32>,
    learned: Matrix,
    offsets: Offsets,
}

/// The names of the source type, the edge type and the target type, and whether it is the reverse.
type ChannelName = ([String; 3], bool);

impl Model {
    pub(super) fn new(
        graph: &Graph,
        propagation: Propagation,
        network: &Network,
        offsets: Offsets,
        options: &super::Options,
    ) -> Result<Self> {
        let weights = network.weights().into_iter().map(|(_, variable)| to_matrix(variable));
        Ok(Self {
            propagation,
            layers: options.layers,
            heads: options.heads,
            type_names: graph.type_names.clone(),
            channel_names: channel_names(graph),
            weights: weights.collect::<Result<_>>()?,
            featureless: network.inputs.featureless.clone(),
            learned: to_matrix(&network.learned)?,
            offsets,
        })
    }

    /// The length of each vector.
    pub fn dim(&self) -> usize {
        self.propagation.dim
    }

    /// Embeds every node of a graph.
    ///
    /// The features must come from the encoder that made those of training. `seen` has each node's
    /// index in the training graph, if it was there, and may be cut short. Node types and relations
    /// are matched by name. One that is new gets untrained weights, which mostly pass on the input.
    pub fn embed(
        &self,
        graph: &Graph,
        features: Option<&Features>,
        seen: &[Option<u32>],
        monitor: &dyn Monitor,
    ) -> Result<Matrix> {
        let propagated = self.propagation.apply(&Adjacency::new(graph), features, seen, monitor)?;
        let inputs = Inputs::new(graph, features, propagated);
        let generator = &mut random::stream(0, &[]);
        let network = Network::new(graph, inputs, self.layers, self.heads, generator)?;

        let types = positions(&graph.type_names, &self.type_names);
        let channels = positions(&channel_names(graph), &self.channel_names);
        for ((owner, variable), stored) in network.weights().into_iter().zip(&self.weights) {
            match owner {
                Owner::NodeType => restore(variable, stored, &types)?,
                Owner::Channel => restore(variable, stored, &channels)?,
            }
        }
        let row_of =
            |&node: &u32| self.featureless.binary_search(seen.get(node as usize)?.as_ref()?).ok();
        let rows: Vec<_> = network.inputs.featureless.iter().map(row_of).collect();
        restore(&network.learned, &self.learned, &rows)?;
        let mut embedding = network.embed(monitor)?;
        self.offsets.remove(graph, &mut embedding);
        Ok(embedding)
    }

    /// The model as bytes to store.
    pub fn to_bytes(&self) -> Vec<u8> {
        archive::to_bytes(self)
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        archive::from_bytes(bytes)
    }
}

fn channel_names(graph: &Graph) -> Vec<ChannelName> {
    let name = |channel: Channel| {
        let relation = &graph.edges[channel.relation].relation;
        let [source, target] =
            [relation.source_type, relation.target_type].map(|end| &graph.type_names[end]);
        ([source, &relation.name, target].map(String::clone), channel.is_reverse)
    };
    Channel::all(graph).into_iter().map(name).collect()
}

/// Where each wanted name stands among the known ones.
fn positions<T: Eq + Hash>(wanted: &[T], known: &[T]) -> Vec<Option<usize>> {
    let known: HashMap<&T, usize> = known.iter().zip(0..).collect();
    wanted.iter().map(|name| known.get(name).copied()).collect()
}

/// Overwrites each row of `variable` that has a source with that row of `stored`.
fn restore(variable: &Var, stored: &Matrix, sources: &[Option<usize>]) -> Result<()> {
    let mut matrix = to_matrix(variable)?;
    for (row, source) in sources.iter().enumerate() {
        match *source {
            Some(source) if source < stored.rows && stored.columns == matrix.columns => {
                matrix.row_mut(row).copy_from_slice(stored.row(source));
            }
            Some(_) => return Err(archive::damaged()),
            None => {}
        }
    }
    Ok(variable.set(&Tensor::from_vec(matrix.values, variable.shape(), &Device::Cpu)?)?)
}
