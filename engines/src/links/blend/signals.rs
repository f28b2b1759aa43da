//! Everything that a graph says about a pair of nodes, as columns of numbers.

use std::sync::Arc;

use rayon::prelude::*;

use super::super::{Candidates, Task};
use super::Shape;
use super::layers::{Attributes, Layers};
use super::negatives::Rates;
use super::paths::{Surroundings, Toll};
use super::recency::Recency;
use crate::csadw::attribute_similarity;
use crate::{Adjacency, Graph, Matrix, Monitor, Result, modularity};

/// What is known of one node.
#[derive(Clone, Copy, Default)]
struct Profile {
    degree: f32,
    strength: f32,
    /// The edges of the predicted type that leave it, and those that reach it.
    leaving: f32,
    reaching: f32,
    /// Its neighbours' mean degree, and the sum of one over each.
    neighbour_degree: f32,
    pull: f32,
    community: u32,
    /// The summed degrees of its community, and the share of its neighbours that are in it.
    community_volume: f32,
    loyalty: f32,
}

pub(super) struct Signals {
    pub candidates: Candidates,
    pub layers: Layers,
    profiles: Vec<Profile>,
    tolls: Vec<Toll>,
    recency: Option<Recency>,
    attributes: Option<Arc<Attributes>>,
    is_directed: bool,
}

/// The signals of some pairs, one column after another.
pub(super) struct Table {
    pub columns: Vec<f32>,
    /// How often each pair is expected among the negatives, as a logarithm.
    pub rates: Vec<f32>,
    /// The cosine in the main layer.
    pub likeness: Vec<f32>,
}

impl Signals {
    pub fn new(
        graph: &Graph,
        task: &Task,
        attributes: Option<Arc<Attributes>>,
        embedding: Option<&Matrix>,
        shape: &Shape,
        monitor: &dyn Monitor,
    ) -> Result<Self> {
        let candidates = Candidates::new(graph, &task.relations, task.rules);
        let (adjacency, Shape { width, seed, is_timed, is_directed }) =
            (&candidates.adjacency, *shape);
        let layers =
            Layers::new(adjacency, attributes.as_deref(), embedding, width, seed, monitor)?;
        let options = modularity::Options { seed, refine: false, ..Default::default() };
        let communities = modularity::detect(adjacency, None, &options, monitor)?.partition.labels;
        let mut profiles = profiles(adjacency, &communities);
        for edges in task.edges(graph) {
            edges.sources.iter().for_each(|&node| profiles[node as usize].leaving += 1.0);
            edges.targets.iter().for_each(|&node| profiles[node as usize].reaching += 1.0);
        }
        let tolls = profiles.iter().map(|profile| Toll::new(profile.degree as usize)).collect();
        let recency = is_timed.then(|| Recency::new(graph));
        Ok(Self { candidates, layers, profiles, tolls, recency, attributes, is_directed })
    }

    /// How busy a node is, lately if there is time.
    pub fn activity(&self, node: u32) -> f32 {
        let recent = self.recency.as_ref().map(|recency| recency.nodes[node as usize].faded[1]);
        recent.unwrap_or(self.profiles[node as usize].degree)
    }

    /// The signals of a node's pairs with others. It is their source, or else their target.
    pub fn table(&self, node: u32, others: &[u32], is_source: bool, rates: &Rates) -> Table {
        let (adjacency, rows) = (&self.candidates.adjacency, others.len());
        let faded = self.recency.as_ref().map(|recency| &recency.adjacency);
        let surroundings = Surroundings::new(adjacency, faded, &self.tolls, node);
        let is_first: Vec<bool> =
            others.iter().map(|&other| self.is_first(node, other, is_source)).collect();

        let mut columns = vec![0.0; self.layers.comparisons().count() * rows];
        for ((own, theirs), column) in
            self.layers.comparisons().zip(columns.chunks_mut(rows.max(1)))
        {
            own.cosines(node, theirs, others, column);
        }
        for column in (0..self.layers.mixed()).step_by(2) {
            for at in (0..rows).filter(|&at| !is_first[at]) {
                columns.swap(column * rows + at, (column + 1) * rows + at);
            }
        }
        let mut likeness = vec![0.0; rows];
        self.layers.main().cosines(node, self.layers.main(), others, &mut likeness);

        let (mut row, start) = (Vec::new(), columns.len());
        let mut table = Table { columns, rates: Vec::with_capacity(rows), likeness };
        for (at, &other) in others.iter().enumerate() {
            let pair = if is_first[at] { [node, other] } else { [other, node] };
            row.clear();
            self.describe(pair, other, &surroundings, rates, &mut row);
            table.rates.push(row[0]);
            table.columns.resize(start + row.len() * rows, 0.0);
            let places = table.columns[start + at..].iter_mut().step_by(rows);
            places.zip(&row).for_each(|(place, &value)| *place = value);
        }
        table
    }

    /// Which end's signals come first: the source's if the pair has one, else the lesser node's.
    fn is_first(&self, node: u32, other: u32, is_source: bool) -> bool {
        let rank = |node: u32, other: u32| {
            let Profile { degree, reaching, pull, .. } = self.profiles[node as usize];
            (!self.candidates.fits(node, other), degree, reaching, pull, node)
        };
        if self.is_directed { is_source } else { rank(node, other) < rank(other, node) }
    }

    /// Lists the signals that are no cosines of layers, the rate first.
    fn describe(
        &self,
        pair: [u32; 2],
        other: u32,
        surroundings: &Surroundings,
        rates: &Rates,
        row: &mut Vec<f32>,
    ) {
        let (paths, [a, b]) =
            (surroundings.paths_to(other), pair.map(|n| &self.profiles[n as usize]));
        let (product, adjacency) = (a.degree * b.degree, &self.candidates.adjacency);
        let centre = pair[0] ^ pair[1] ^ other;
        let place = adjacency.neighbours(centre).binary_search(&other).ok();
        let weight = |lists: &Adjacency| {
            place.map_or(0.0, |at| lists.weights(centre).map_or(1.0, |weights| weights[at]))
        };
        let is_together = f32::from(a.community == b.community);
        row.extend([
            rates.of(product, &paths).ln(),
            paths.common,
            paths.adamic_adar,
            paths.allocation,
            paths.strong,
            paths.common / (a.degree + b.degree - paths.common).max(1.0),
            paths.common / a.degree.min(b.degree).max(1.0),
            paths.far,
            paths.far_allocation,
            paths.far / product.sqrt().max(1.0),
            paths.far_allocation / product.max(1.0),
            product,
            a.leaving * b.reaching + a.reaching * b.leaving * f32::from(!self.is_directed),
            is_together / a.community_volume.max(1.0),
            is_together * product * (a.loyalty * b.loyalty) / a.community_volume.max(1.0),
            weight(adjacency),
        ]);
        for end in [a, b] {
            row.extend([end.degree, end.strength, end.leaving, end.reaching]);
            row.extend([end.neighbour_degree, end.pull, end.community_volume, end.loyalty]);
        }
        if let Some(attributes) = &self.attributes {
            row.push(attribute_similarity(
                &attributes.sparse,
                pair[0] as usize,
                pair[1] as usize,
                false,
            ));
        }
        if let Some(recency) = &self.recency {
            let [a, b] = pair.map(|node| recency.nodes[node as usize]);
            let overlap = a.earliest.min(b.earliest) - a.latest.max(b.latest);
            row.extend([paths.recent, weight(&recency.adjacency), overlap]);
            row.extend([a.latest.max(b.latest), a.latest - b.latest, a.earliest - b.earliest]);
            row.extend([a.latest, a.earliest, b.latest, b.earliest]);
            row.extend(a.faded.into_iter().zip(b.faded).flat_map(|(a, b)| [a, b, a * b]));
        }
    }
}

fn profiles(adjacency: &Adjacency, communities: &[u32]) -> Vec<Profile> {
    let nodes = 0..adjacency.node_count() as u32;
    let degrees: Vec<f32> = nodes.clone().map(|node| adjacency.degree(node) as f32).collect();
    let mut volumes = vec![0.0f64; degrees.len()];
    communities
        .iter()
        .zip(&degrees)
        .for_each(|(&c, &degree)| volumes[c as usize] += f64::from(degree));
    let profile = |node: u32| {
        let (degree, community) = (degrees[node as usize], communities[node as usize]);
        let strength = adjacency.strength(node) as f32;
        let community_volume = volumes[community as usize] as f32;
        let mut profile =
            Profile { degree, strength, community, community_volume, ..Profile::default() };
        for &other in adjacency.neighbours(node) {
            profile.neighbour_degree += degrees[other as usize];
            profile.pull += degrees[other as usize].recip();
            profile.loyalty += f32::from(communities[other as usize] == community);
        }
        profile.neighbour_degree /= degree.max(1.0);
        profile.loyalty /= degree.max(1.0);
        profile
    };
    nodes.into_par_iter().map(profile).collect()
}
