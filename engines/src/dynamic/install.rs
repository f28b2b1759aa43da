//! Building the working state around given communities.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::attributes::{EVERYBODY, Moments, STORED_FROM};
use super::state::{LEAST_NODE_SLACK, LEAST_PART_SLACK, NO_NODE, State};
use super::{Method, NONE, Settings, Slot, Start};
use crate::features::Features;
use crate::modularity::{self, Modularity, Objective};
use crate::{Error, Monitor, Result, partition};

pub(super) fn install(settings: &Settings, start: &Start, monitor: &dyn Monitor) -> Result<State> {
    let Start { nodes, graph, attributes, communities, next_id } = *start;
    if nodes.len() != graph.node_count() || communities.len() != nodes.len() {
        return Err(Error::Input("expected a number and a community for every node".into()));
    }
    modularity::validate(graph, attributes, &settings.options())?;
    let mut state = State::new(None);
    state.header.nodes = nodes.len() as u64;
    state.header.total_weight = graph.total_weight();
    state.header.next_id = communities.iter().fold(next_id, |next, id| next.max(id + 1));
    state.header.restart_sweep(nodes.len() + graph.entry_count());

    let labels = place_nodes(&mut state, start)?;
    let mut parts = match settings.method {
        Method::Leiden => modularity::divide(graph, &labels, &settings.options(), monitor)?,
        Method::Louvain | Method::Paper => labels.clone(),
    };
    let count = partition::compact(&mut parts);
    let mut open_parts = vec![NONE; count];
    for (at, &node) in nodes.iter().enumerate() {
        let part = &mut open_parts[parts[at] as usize];
        *part = state.enlist(node, labels[at], *part)?;
        state.parts.edit(*part)?.slack += LEAST_PART_SLACK * graph.strength(at as u32);
    }
    monitor.check()?;
    plant_trees(&mut state, settings, start, &labels)?;
    if let Some(attributes) = attributes.filter(|known| known.values.columns > 0) {
        state.header.columns = attributes.values.columns as u64;
        count_attributes(&mut state, settings, attributes);
        store_sums(&mut state, attributes, &labels)?;
    }
    state.finish()?;
    state.begin();
    Ok(state)
}

/// Opens the communities and counts their members in. Returns each node's slot.
fn place_nodes(state: &mut State, start: &Start) -> Result<Vec<Slot>> {
    let (mut slots, mut labels) = (foldhash::HashMap::default(), Vec::new());
    for (at, (&node, &id)) in (0..).zip(start.nodes.iter().zip(start.communities)) {
        let slot = slots.entry(id).or_insert(NONE);
        if *slot == NONE {
            *slot = state.open_community()?;
        }
        if std::mem::replace(state.labels.edit(node)?, *slot) != NONE || node == NO_NODE {
            return Err(Error::Input(format!("node {node} cannot be added to the communities")));
        }
        let degree = start.graph.strength(at);
        state.loads.edit(node)?.degree = degree;
        let community = state.communities.edit(*slot)?;
        community.id = id;
        community.size += 1;
        community.degree += degree;
        labels.push(*slot);
    }
    Ok(labels)
}

/// Gives every node its support and, from the same pass over its edges, its slack.
fn plant_trees(
    state: &mut State,
    settings: &Settings,
    &Start { nodes, graph, attributes, .. }: &Start,
    labels: &[Slot],
) -> Result<()> {
    let objective = Modularity::new(state.header.total_weight, settings.resolution);
    let mut roots: Vec<u32> = (0..nodes.len() as u32).collect();
    roots.sort_by_key(|&at| Reverse(graph.degree(at)));
    let (mut is_reached, mut queue) = (vec![false; nodes.len()], std::collections::VecDeque::new());
    for root in roots {
        if !std::mem::replace(&mut is_reached[root as usize], true) {
            queue.push_back((root, NO_NODE, 0));
        }
        while let Some((at, support, rank)) = queue.pop_front() {
            let (node, slot) = (nodes[at as usize], labels[at as usize]);
            let ties = state.ties.edit(node)?;
            (ties.support, ties.rank) = (support, rank);
            let mut inside = 0.0;
            for (other, weight) in graph.edges(at) {
                if labels[other as usize] == slot && weight > 0.0 {
                    inside += f64::from(weight);
                    if !std::mem::replace(&mut is_reached[other as usize], true) {
                        queue.push_back((other, node, rank + 1));
                    }
                }
            }
            // No other community can be worth more than all the edges that lead out.
            let (degree, whole) = (graph.strength(at), state.communities.get(slot)?.degree);
            let lead = objective.staying(&degree, &whole, inside) - (degree - inside);
            let lead = if attributes.is_some() { 0.0 } else { lead };
            state.loads.edit(node)?.slack = lead.max(LEAST_NODE_SLACK * degree) as f32;
        }
    }
    Ok(())
}

fn add_row(moments: &mut Moments, features: &Features, node: usize) {
    if features.present[node] {
        let (columns, values) = features.values.row(node);
        moments.add(columns.iter().copied().zip(values.iter().copied()), 1.0);
    }
}

/// Renews what follows from the attributes of all nodes.
pub(super) fn count_attributes(state: &mut State, settings: &Settings, features: &Features) {
    let mut moments = Moments::default();
    (0..features.present.len()).for_each(|node| add_row(&mut moments, features, node));
    state.inertia.store(EVERYBODY, moments);
    state.header.attribute_weight = settings.options().weight_of(features);
}

/// Renews the attribute sums of whole communities, given the slot of each row.
pub(super) fn store_sums(state: &mut State, features: &Features, labels: &[Slot]) -> Result<()> {
    let mut sums = BTreeMap::new();
    for (node, &slot) in labels.iter().enumerate().take(features.present.len()) {
        if state.communities.get(slot)?.size >= STORED_FROM {
            add_row(sums.entry(slot).or_default(), features, node);
        } else {
            state.inertia.forget(slot)?;
        }
    }
    sums.into_iter().for_each(|(slot, moments)| state.inertia.store(slot, moments));
    Ok(())
}
