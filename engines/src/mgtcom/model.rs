//! A trained model, apart from its graph.

use std::collections::HashMap;
use std::hash::Hash;

use candle_core::Var;

use super::input::{Inputs, Rows};
use super::network::{Design, Network, Owner, Part, to_matrix, to_tensor};
use super::output::Output;
use crate::features::Features;
use crate::hgt::{Channel, Messages};
use crate::{Graph, Matrix, Monitor, Result, archive, points, propagate, random};

/// Everything that is needed to embed another graph in the same space, with no training.
#[derive(Clone, Debug, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct Model {
    pub(super) design: Design,
    pub(super) source: Source,
    type_names: Vec<String>,
    channel_names: Vec<ChannelName>,
    /// In the order of [`Network::weights`].
    weights: Vec<Matrix>,
    /// The training graph's nodes that have a learned row, ascending, and the row of each.
    owners: Vec<u32>,
    learned: Matrix,
    output: Option<Output>,
}

/// Where the network's input comes from.
#[derive(Clone, Debug, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub(super) enum Source {
    Propagated(Box<propagate::Model>),
    /// The features themselves, with their number.
    Raw(usize),
}

/// The names of the source type, the edge type and the target type, and whether it is the reverse.
type ChannelName = ([String; 3], bool);

impl Model {
    pub(super) fn new(
        graph: &Graph,
        source: Source,
        network: &Network,
        (owners, learned): (Vec<u32>, Matrix),
        output: Option<Output>,
    ) -> Result<Self> {
        let weights = network.weights().into_iter().map(|(_, variable)| to_matrix(variable));
        Ok(Self {
            design: network.design,
            source,
            type_names: graph.type_names.clone(),
            channel_names: channel_names(graph),
            weights: weights.collect::<Result<_>>()?,
            owners,
            learned,
            output,
        })
    }

    /// The length of each vector.
    pub fn dim(&self) -> usize {
        self.design.width
    }

    /// How many edges away a node can affect another's vector.
    pub fn hops(&self) -> usize {
        match &self.source {
            Source::Propagated(propagation) => self.design.layers + propagation.hops(),
            Source::Raw(_) => self.design.layers,
        }
    }

    /// Embeds every node of a graph. Its times play no part.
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
        let nodes = graph.node_count();
        let rows = match &self.source {
            Source::Propagated(propagation) => {
                Rows::propagated(propagation.embed(graph, features, seen, monitor)?, self.dim())
            }
            &Source::Raw(width) => {
                propagate::validate(features, nodes, Some(width))?;
                Rows::raw(features, nodes, width)
            }
        };
        let owned = |node: u32| Some((node, self.learned_row(seen, node)?));
        let (owners, places): (_, Vec<_>) = (0..nodes as u32).filter_map(owned).unzip();
        let learned = points::select(&self.learned, places.into_iter());
        let part = Part::new(Inputs::new(graph, rows, owners), Messages::new(graph)?);
        let network = Network::new(graph, &part.inputs, self.design, &mut random::stream(0, &[]))?;
        self.restore_weights(graph, &network)?;
        let mut embedding = network.infer(&part, &learned, monitor)?;
        if let Some(output) = &self.output {
            output.apply(graph, &mut embedding);
        }
        Ok(embedding)
    }

    /// Gives a network the stored weights of the node types and channels that it shares.
    pub(super) fn restore_weights(&self, graph: &Graph, network: &Network) -> Result<()> {
        let types = positions(&graph.type_names, &self.type_names);
        let channels = positions(&channel_names(graph), &self.channel_names);
        for ((owner, variable), stored) in network.weights().into_iter().zip(&self.weights) {
            match owner {
                Owner::NodeType => restore(variable, stored, &types)?,
                Owner::Channel => restore(variable, stored, &channels)?,
            }
        }
        Ok(())
    }

    /// Gives each of `owners` its stored row, if it has one.
    pub(super) fn restore_rows(&self, seen: &[Option<u32>], owners: &[u32], rows: &mut Matrix) {
        for (row, &node) in owners.iter().enumerate() {
            if let Some(stored) = self.learned_row(seen, node) {
                rows.row_mut(row).copy_from_slice(self.learned.row(stored));
            }
        }
    }

    fn learned_row(&self, seen: &[Option<u32>], node: u32) -> Option<usize> {
        self.owners.binary_search(seen.get(node as usize)?.as_ref()?).ok()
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
    Ok(variable.set(&to_tensor(matrix)?.reshape(variable.shape())?)?)
}
