//! Everything that a graph says about a pair of nodes, as columns of numbers.

use std::sync::Arc;

use super::super::patched::{Lists, Patches, Rows};
use super::super::{Candidates, Revision, Task};
use super::Shape;
use super::layers::{Attributes, Layers};
use super::negatives::Rates;
use super::paths::{Surroundings, Toll};
use super::profiles::Profile;
use super::recency::Recency;
use crate::csadw::attribute_similarity;
use crate::{Graph, Matrix, Monitor, Result, modularity};

#[derive(Clone)]
pub(super) struct Signals {
    pub candidates: Candidates,
    pub layers: Layers,
    profiles: Rows<Profile>,
    tolls: Rows<Toll>,
    recency: Option<Recency>,
    attributes: Option<Arc<Attributes>>,
    revised_attributes: Patches<(Vec<u32>, Vec<f32>)>,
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
            (&*candidates.adjacency.first, *shape);
        let layers =
            Layers::new(adjacency, attributes.as_deref(), embedding, width, seed, monitor)?;
        let options = modularity::Options { seed, refine: false, ..Default::default() };
        let communities = modularity::detect(adjacency, None, &options, monitor)?.partition.labels;
        let profiles = Profile::of_all(graph, task, &candidates.adjacency, &communities);
        let tolls = (0..graph.node_count() as u32).map(|node| Toll::new(adjacency.degree(node)));
        Ok(Self {
            tolls: Rows::new(tolls.collect(), 1),
            candidates,
            layers,
            profiles,
            recency: is_timed.then(|| Recency::new(graph)),
            attributes,
            revised_attributes: Patches::default(),
            is_directed,
        })
    }

    /// Those of a graph that has changed a little. What would take a pass over it stays, except
    /// that a node whose neighbours are mostly new takes it from them.
    pub fn revised(&self, revisions: &[Revision]) -> Option<Self> {
        let mut new = Self { candidates: self.candidates.revised(revisions)?, ..self.clone() };
        let first_new = self.candidates.node_count() as u32;
        for node in first_new..new.candidates.node_count() as u32 {
            new.layers.add(node);
            new.profiles.set(node, &[Profile::newcomer()]);
            new.revised_attributes.set(node, Default::default());
        }
        for revision in revisions {
            // One that has moved back must not keep its place from in between.
            let has_moved = |it: &Self| it.candidates.adjacency.has_moved(revision.node);
            new.revise(revision, has_moved(self) || has_moved(&new));
        }
        let suggestions = new.candidates.suggestions.iter_mut();
        suggestions.for_each(|it| it.directions = new.layers.main().clone());
        Some(new)
    }

    fn revise(&mut self, revision: &Revision, has_moved: bool) {
        let &Revision { node, ref columns, ref values, ref vector, .. } = revision;
        let lists = &self.candidates.adjacency;
        let neighbours = lists.neighbours(node);
        self.profiles.set(node, &[Profile::revised(&self.profiles, lists, revision, has_moved)]);
        self.tolls.set(node, &[Toll::new(neighbours.len())]);
        self.recency.iter_mut().for_each(|recency| recency.revise(revision));
        self.layers.given.iter_mut().for_each(|given| given.set(node, vector));
        if has_moved {
            self.layers.place(node, neighbours);
        }
        if let Some(attributes) = &self.attributes
            && (has_moved || self.attributes_of(attributes, node) != (&columns[..], &values[..]))
        {
            self.layers.describe(node, neighbours, &attributes.reduce(columns, values));
            self.revised_attributes.set(node, (columns.clone(), values.clone()));
        }
    }

    fn attributes_of<'a>(&'a self, first: &'a Attributes, node: u32) -> (&'a [u32], &'a [f32]) {
        match self.revised_attributes.get(node) {
            Some((columns, values)) => (columns, values),
            None => first.sparse.row(node as usize),
        }
    }

    /// How busy a node is, lately if there is time.
    pub fn activity(&self, node: u32) -> f32 {
        let recent = self.recency.as_ref().map(|recency| recency.nodes.get(node).faded[1]);
        recent.unwrap_or(self.profiles.get(node).degree)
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
            let &Profile { degree, reaching, pull, .. } = self.profiles.get(node);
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
            (surroundings.paths_to(other), pair.map(|node| self.profiles.get(node)));
        let (product, adjacency) = (a.degree * b.degree, &self.candidates.adjacency);
        let centre = pair[0] ^ pair[1] ^ other;
        let place = adjacency.neighbours(centre).binary_search(&other).ok();
        let weight = |lists: &Lists| {
            place.map_or(0.0, |at| lists.weights(centre).map_or(1.0, |weights| weights[at]))
        };
        let is_together = f32::from(a.is_with(b));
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
                pair.map(|it| self.attributes_of(attributes, it)),
                false,
            ));
        }
        if let Some(recency) = &self.recency {
            let [a, b] = pair.map(|node| recency.nodes.get(node));
            let overlap = a.earliest.min(b.earliest) - a.latest.max(b.latest);
            row.extend([paths.recent, weight(&recency.adjacency), overlap]);
            row.extend([a.latest.max(b.latest), a.latest - b.latest, a.earliest - b.earliest]);
            row.extend([a.latest, a.earliest, b.latest, b.earliest]);
            row.extend(a.faded.into_iter().zip(b.faded).flat_map(|(a, b)| [a, b, a * b]));
        }
    }
}
