//! Hides links, a part at a time, and fits the trees to their signals.

use std::sync::Arc;

use rand::seq::SliceRandom;
use rayon::prelude::*;

use super::super::split::{HeldOut, PARTS, Parts};
use super::super::{Split, Task, separation};
use super::layers::Attributes;
use super::negatives::Rates;
use super::signals::Signals;
use super::{Embed, Input, Model, Shape, cheaper_end, prior};
use crate::boosting::Forest;
use crate::{Error, Graph, Monitor, Progress, random};

/// Parts are hidden until they have given this many links.
const ENOUGH_LINKS: usize = 30_000;
/// The graph's size times the number of parts stays below this, if there are several.
const MOST_WORK: usize = 1 << 21;
/// Earlier stretches of time than these say too little about the next.
const MOST_STRETCHES: usize = 5;
/// The first part keeps one link in this many for the AUC.
const KEPT_FOR_AUC: usize = 4;
const MOST_TREES: usize = 400;
const LINKS_PER_TREE: usize = 8;

#[derive(Default)]
struct Examples {
    columns: Vec<Vec<f32>>,
    labels: Vec<bool>,
    priors: Vec<f32>,
}

pub(super) fn train<E: From<Error>>(
    &Input { graph, task, embedding, .. }: &Input,
    attributes: &Option<Arc<Attributes>>,
    embed: Option<Embed<E>>,
    shape: Shape,
    split: Option<Split>,
    monitor: &dyn Monitor,
) -> Result<Model, E> {
    let size = graph.node_count() + graph.edge_count();
    let most_parts = if embed.is_some() { 1 } else { (MOST_WORK / size.max(1)).clamp(1, PARTS) };
    let mut examples = Examples::default();
    let mut first: Option<(Signals, Rates, _, _)> = None;
    let (mut hidden, mut learned) = (0, 0);
    for (part, held) in parts(graph, task, split, shape.seed).take(most_parts).enumerate() {
        let (done, total) = (part as u64, most_parts as u64);
        monitor.report(Progress { phase: "hiding links", done, total, loss: None });
        let learned_again = embed.map(|embed| embed(&held.rest)).transpose()?;
        let embedding = learned_again.as_ref().or(embedding);
        let signals =
            Signals::new(&held.rest, task, attributes.clone(), embedding, &shape, monitor)?;

        let generator = &mut random::stream(shape.seed, &[done]);
        let mut links = held.links.clone();
        links.shuffle(generator);
        let kept = if part == 0 { (links.len() / KEPT_FOR_AUC).min(ENOUGH_LINKS) } else { 0 };
        let kept = links.split_off(links.len() - kept);
        links.truncate(ENOUGH_LINKS);
        let rates = match &first {
            Some((_, rates, ..)) => rates.clone(),
            None => Rates::new(&signals.candidates, held.links.len().min(ENOUGH_LINKS), shape.seed),
        };
        examples.add(&signals, &rates, &links, true, monitor)?;
        let non_links = rates.draw(&signals.candidates, &held.links, generator);
        examples.add(&signals, &rates, &non_links, false, monitor)?;
        (hidden, learned) = (hidden + held.links.len(), learned + links.len());
        first.get_or_insert((signals, rates, kept, held.links));
        if learned >= ENOUGH_LINKS {
            break;
        }
    }
    let Some((signals, rates, kept, hidden_first)) = first else {
        return Err(Error::Input("this graph has no links to learn from".into()).into());
    };
    let Examples { columns, labels, priors } = examples;
    let trees = (learned / LINKS_PER_TREE).min(MOST_TREES);
    let forest = Forest::fit(&columns, &labels, priors, trees, shape.seed, monitor)?;
    let bias = (hidden.max(1) as f32 / learned.max(1) as f32).ln();
    let model = Model { shape, rates, forest, bias, auc: None };
    let judged =
        separation(&signals.candidates, &(&model, &signals), &kept, &hidden_first, shape.seed);
    Ok(Model { auc: judged.map(|judged| judged.auc), ..model })
}

/// The graph less one part of its links after another: stretches of time, the latest first, or
/// random parts.
fn parts<'a>(
    graph: &'a Graph,
    task: &'a Task,
    split: Option<Split>,
    seed: u64,
) -> Box<dyn Iterator<Item = HeldOut> + 'a> {
    let latest = (split != Some(Split::Random)).then(|| HeldOut::latest(graph, task)).flatten();
    if let Some(latest) = latest.filter(|latest| is_instructive(graph, latest)) {
        let earlier = |later: &HeldOut| HeldOut::latest(&later.rest, task);
        return Box::new(std::iter::successors(Some(latest), earlier).take(MOST_STRETCHES));
    }
    // A blend that will be judged on whole pairs learns from whole pairs.
    let rules = split.is_none().then_some(task.rules);
    let parts = Parts::new(graph, task, rules, !seed);
    Box::new((0..PARTS).map(move |part| parts.hide(part)))
}

/// Whether the latest links are like those that are to come.
///
/// They are not if nearly all brought a new node with them, as authorships bring their paper, and
/// the graph now holds hardly any node that awaits its first edge.
fn is_instructive(graph: &Graph, latest: &HeldOut) -> bool {
    let has_edge = |graph: &Graph| {
        let mut has_edge = vec![false; graph.node_count()];
        let ends = graph.edges.iter().flat_map(|edges| edges.sources.iter().chain(&edges.targets));
        ends.for_each(|&node| has_edge[node as usize] = true);
        has_edge
    };
    let (now, then) = (has_edge(graph), has_edge(&latest.rest));
    let among_old = latest.links.iter().filter(|&&(a, b)| then[a as usize] && then[b as usize]);
    let waiting = now.iter().filter(|&&has_edge| !has_edge).count();
    let arrived = now.iter().zip(&then).filter(|&(now, then)| now != then).count();
    !latest.links.is_empty()
        && (among_old.count() * PARTS >= latest.links.len() || waiting * PARTS >= arrived)
}

impl Examples {
    fn add(
        &mut self,
        signals: &Signals,
        rates: &Rates,
        pairs: &[(u32, u32)],
        label: bool,
        monitor: &dyn Monitor,
    ) -> crate::Result<()> {
        let mut pairs: Vec<_> =
            pairs.iter().map(|&pair| cheaper_end(&signals.candidates, pair)).collect();
        pairs.sort_unstable_by_key(|&(node, other, is_source)| (node, is_source, other));
        let groups = pairs.par_chunk_by(|a, b| (a.0, a.2) == (b.0, b.2)).map(|group| {
            monitor.check()?;
            let others: Vec<u32> = group.iter().map(|&(_, other, _)| other).collect();
            Ok(signals.table(group[0].0, &others, group[0].2, rates))
        });
        for table in groups.collect::<crate::Result<Vec<_>>>()? {
            let columns = table.columns.chunks_exact(table.rates.len());
            self.columns.resize(columns.len(), Vec::new());
            self.columns.iter_mut().zip(columns).for_each(|(all, part)| all.extend(part));
            self.priors.extend(table.likeness.into_iter().map(prior));
        }
        self.labels.resize(self.priors.len(), label);
        Ok(())
    }
}
