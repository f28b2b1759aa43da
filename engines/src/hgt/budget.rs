//! Budget sampling: a neighbourhood of bounded size around some nodes.
//!
//! Each sampled node shares one unit of budget per channel among its sources. For each layer, the
//! nodes of each type are then drawn with probability in proportion to their budget squared, which
//! favours those that many sampled nodes depend on.

use foldhash::{HashMap, HashSet};
use rand::seq::index;
use rayon::prelude::*;

use super::messages::{Channel, Message, Messages};
use crate::grouped::Grouped;
use crate::{Graph, random};

/// The most sources that a node hears on one channel, and on all of them together.
const MOST_PER_CHANNEL: usize = 50;
const MOST_PER_NODE: usize = 100;

pub(crate) struct BudgetSampler {
    /// The messages to each node, by channel.
    inboxes: Grouped<Message>,
    type_offsets: Vec<u32>,
    channels: usize,
}

/// Part of a graph, with its nodes numbered from 0 in their order.
pub(crate) struct Sample {
    /// Each node's index in the whole graph, ascending.
    pub nodes: Vec<u32>,
    pub type_offsets: Vec<u32>,
    pub messages: Messages,
}

impl BudgetSampler {
    pub fn new(graph: &Graph) -> Self {
        let messages = Message::all(graph).map(|message| (message.target as usize, message));
        let mut inboxes = Grouped::new(graph.node_count(), messages);
        inboxes.groups_mut().into_par_iter().for_each(|inbox| {
            inbox.sort_unstable_by_key(|message| (message.channel, message.source));
        });
        let channels = Channel::all(graph).len();
        Self { inboxes, type_offsets: graph.type_offsets.clone(), channels }
    }

    /// The `wanted` nodes and, for each multiplier, up to that many times as many of each type.
    pub fn sample(&self, wanted: &[u32], multipliers: &[usize], seed: u64) -> Sample {
        let mut nodes = wanted.to_vec();
        nodes.sort_unstable();
        nodes.dedup();
        let (count, mut paid) = (nodes.len(), 0);
        let (mut members, mut budgets) =
            (HashSet::<u32>::default(), HashMap::<u32, f32>::default());
        for (layer, multiplier) in (1..).zip(multipliers) {
            members.extend(&nodes[paid..]);
            for &node in &nodes[paid..] {
                for bundle in self.heard(node, seed).chunk_by(|a, b| a.channel == b.channel) {
                    for message in bundle.iter().filter(|sent| !members.contains(&sent.source)) {
                        *budgets.entry(message.source).or_default() += 1.0 / bundle.len() as f32;
                    }
                }
            }
            paid = nodes.len();
            for node in self.draw(&budgets, multiplier * count, random::mix(seed ^ layer)) {
                budgets.remove(&node);
                nodes.push(node);
            }
        }
        nodes.sort_unstable();
        self.among(nodes, seed)
    }

    /// Up to `most` nodes of each type, without replacement, by the square of their budgets.
    fn draw(&self, budgets: &HashMap<u32, f32>, most: usize, seed: u64) -> Vec<u32> {
        let mut by_type = vec![Vec::new(); self.type_offsets.len()];
        for (&node, &budget) in budgets {
            // Hashing the node keeps the draw apart from the order of the map.
            let uniform = (random::mix(seed ^ u64::from(node)) >> 11) as f64 / (1u64 << 53) as f64;
            let key = -uniform.ln() / f64::from(budget).powi(2);
            by_type[self.type_offsets.partition_point(|&first| first <= node) - 1]
                .push((key.to_bits(), node));
        }
        let first = |mut keyed: Vec<(u64, u32)>| {
            keyed.par_sort_unstable();
            keyed.into_iter().take(most).map(|(_, node)| node)
        };
        by_type.into_iter().flat_map(first).collect()
    }

    /// A uniform choice of the messages to a node, by channel.
    fn heard(&self, node: u32, seed: u64) -> Vec<Message> {
        let generator = &mut random::stream(seed, &[u64::from(node)]);
        let mut choose = |messages: &[Message], most: usize, chosen: &mut Vec<Message>| {
            if messages.len() <= most {
                return chosen.extend(messages);
            }
            let mut places = index::sample(generator, messages.len(), most).into_vec();
            places.sort_unstable();
            chosen.extend(places.into_iter().map(|place| messages[place]));
        };
        let (mut rest, mut some, mut heard) = (self.inboxes.group(node as usize), vec![], vec![]);
        while let Some(first) = rest.first() {
            let length = rest.partition_point(|message| message.channel == first.channel);
            choose(&rest[..length], MOST_PER_CHANNEL, &mut some);
            rest = &rest[length..];
        }
        choose(&some, MOST_PER_NODE, &mut heard);
        heard
    }

    fn among(&self, nodes: Vec<u32>, seed: u64) -> Sample {
        let places: HashMap<u32, u32> = nodes.iter().copied().zip(0..).collect();
        let inner = nodes.par_iter().enumerate().flat_map_iter(|(target, &node)| {
            let places = &places;
            self.heard(node, seed).into_iter().filter_map(move |message| {
                Some(Message {
                    target: target as u32,
                    source: *places.get(&message.source)?,
                    ..message
                })
            })
        });
        let inner: Vec<Message> = inner.collect();
        let before = |&first: &u32| nodes.partition_point(|&node| node < first) as u32;
        let type_offsets: Vec<u32> = self.type_offsets.iter().map(before).collect();
        let messages = Messages::arrange(&type_offsets, self.channels, inner.iter().copied());
        Sample { nodes, type_offsets, messages }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nodes_are_drawn_by_their_budget_squared() {
        // Node 0 gives each of its four neighbours a quarter, and node 1 adds a whole one to node 2.
        let graph = Graph::from_pairs(6, [(0, 2), (0, 3), (0, 4), (0, 5), (1, 2)]);
        let sampler = BudgetSampler::new(&graph);
        let is_left_out = |&seed: &u64| !sampler.sample(&[0, 1], &[1], seed).nodes.contains(&2);
        let share = (0..20_000).filter(is_left_out).count() as f64 / 20_000.0;
        assert!((share - 3.0 / 28.0 * 2.0 / 27.0).abs() < 0.002, "{share}");
    }

    #[test]
    fn a_hub_keeps_the_sample_small() {
        let graph = Graph::from_pairs(10_000, (1..10_000).map(|leaf| (0, leaf)));
        let sampler = BudgetSampler::new(&graph);
        assert_eq!(sampler.sample(&[0, 0], &[8, 4], 0).nodes.len(), 1 + 8 + 4);
        let sample = sampler.sample(&[0], &[1000], 0);
        assert_eq!(sample.nodes.len(), 1 + MOST_PER_CHANNEL);
        assert_eq!(sample.messages.sources.len(), 2 * MOST_PER_CHANNEL);
    }

    #[test]
    fn a_sample_of_everything_is_the_graph() {
        let graph = Graph::from_pairs(30, (0..90).map(|edge| (edge % 30, edge * edge % 29)));
        let sample = BudgetSampler::new(&graph).sample(&Vec::from_iter(0..30), &[1], 0).messages;
        let whole = Messages::new(&graph).unwrap();
        assert_eq!((sample.offsets, sample.sources), (whole.offsets, whole.sources));
        assert_eq!(sample.log_weights, whole.log_weights);
    }
}
