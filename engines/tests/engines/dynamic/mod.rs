//! Maintained communities, against their definitions and on streams of changes.

mod world;

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use ballroom_engines::dynamic::{Changes, Maintained, Method, Node, Settings, Source, Update};
use ballroom_engines::identity::{Event, Kind};
use ballroom_engines::{Error, Result, Unwatched, metrics, modularity, random};
use rand::RngExt;
use world::{Shelf, World};

use crate::modularity::{are_connected, inertia_by_definition, modularity_by_definition};
use crate::{Cancelling, on_threads};

fn clique(nodes: Range<Node>) -> impl Iterator<Item = (Node, Node)> {
    nodes.clone().flat_map(move |a| (nodes.start..a).map(move |b| (a, b)))
}

fn cliques(count: u64, size: u64) -> World {
    World::of((0..count).flat_map(|at| clique(at * size..(at + 1) * size)))
}

/// Groups of 50 consecutive nodes that keep about 70% of their edges inside.
fn planted(nodes: u64, seed: u64) -> impl Iterator<Item = (Node, Node)> {
    let mut generator = random::stream(seed, &[]);
    std::iter::repeat_with(move || {
        let node = generator.random_range(0..nodes);
        let group = node / 50 * 50..node / 50 * 50 + 50;
        let others = if generator.random_bool(0.7) { group } else { 0..nodes };
        (node, generator.random_range(others))
    })
}

fn by_definition(world: &World, settings: &Settings, labels: &[u32]) -> f64 {
    let inertia = world.features().map_or(0.0, |known| inertia_by_definition(&known, labels));
    modularity_by_definition(&world.graph(), labels, settings.resolution)
        + settings.attribute_weight.unwrap() * inertia
}

/// An overlap that is the largest on both sides keeps its id, and the events tell of exactly the
/// ids that came and went.
fn assert_ids_follow_overlap(before: &World, after: &World, update: &Update, next_id: u64) {
    let mut overlaps = BTreeMap::new();
    for (node, former) in &before.ids {
        after.ids.get(node).inspect(|&id| *overlaps.entry((former, id)).or_insert(0) += 1);
    }
    for (&(former, id), count) in &overlaps {
        let rivals = overlaps.iter().filter(|((a, b), _)| (*a == former) != (*b == id));
        assert!(former == id || rivals.map(|rival| rival.1).max() >= Some(count));
    }
    let only_in = |world: &World, other: &World, began: bool| {
        let ids = &BTreeSet::from_iter(world.ids.values()) - &other.ids.values().collect();
        let size = |id| world.ids.values().filter(|&other| other == id).count() as u64;
        ids.into_iter().map(|id| (began, *id, size(id))).collect::<Vec<_>>()
    };
    let (begun, ended) = (only_in(after, before, true), only_in(before, after, false));
    assert!(begun.iter().all(|&(_, id, _)| id >= next_id));
    let outline = |event: &Event| (event.kind <= Kind::Split, event.community, event.size);
    assert_eq!(Vec::from_iter(update.events.iter().map(outline)), [begun, ended].concat());
}

#[test]
fn random_streams_stay_consistent_across_restarts_and_undoing() {
    for seed in 0..24 {
        let generator = &mut random::stream(seed, &[]);
        let method = [Method::Leiden, Method::Leiden, Method::Louvain, Method::Paper];
        let settings = Settings {
            method: method[seed as usize % 4],
            resolution: generator.random_range(0.3..2.0),
            attribute_weight: generator.random_bool(0.5).then(|| generator.random_range(0.0..5.0)),
            seed,
        };
        let room = [8, 60, 400][seed as usize % 3];
        let mut world = World { has_attributes: generator.random(), ..World::default() };
        world.stir(generator.random_range(0..2) * 6 * room as usize, room, generator);
        let (mut steady, mut shaken) = (world.fit(settings), world.fit(settings));
        let mut shelf = Arc::new(Shelf::default());
        let has_connected_start = are_connected(&world.graph(), &world.labels());

        for step in 0..150 {
            let count = if generator.random_bool(0.05) { room as usize } else { 1 + step % 4 };
            if generator.random_bool(0.2) {
                let mut astray = world.clone();
                let changes = astray.stir(count, room, generator);
                astray.follow(&mut shaken, &changes);
                shaken.undo();
            }
            if generator.random_bool(0.2) {
                shaken = World::reopen(settings, &mut shaken, &shelf);
            }
            if generator.random_bool(0.01) {
                [steady, shaken] = [(); 2].map(|()| world.rebuild(settings, steady.next_id()));
                shelf = Arc::default();
            }
            let (before, next_id) = (world.clone(), steady.next_id());
            let changes = world.stir(count, room, generator);
            let update = world.follow(&mut steady, &changes);
            assert_eq!(shaken.update(&changes, &world.source, &Unwatched).unwrap(), update);

            assert!(world.ids.keys().eq(world.nodes.keys()));
            for (&node, &id) in &world.ids {
                assert_eq!(shaken.community(node).unwrap(), Some(id));
            }
            assert_eq!(steady.node_count(), world.nodes.len() as u64);
            assert_ids_follow_overlap(&before, &world, &update, next_id);
            if settings.method != Method::Paper && has_connected_start {
                assert!(are_connected(&world.graph(), &world.labels()), "{seed}, step {step}");
            }
        }
    }
}

#[test]
fn random_streams_stay_near_a_fresh_search_by_the_definitions() {
    for seed in 0..12 {
        let generator = &mut random::stream(seed, &[1]);
        let resolution = generator.random_range(0.7..1.5);
        let settings = Settings { resolution, attribute_weight: Some(2.0), ..Settings::default() };
        let mut world = World { has_attributes: seed % 2 == 0, ..World::default() };
        let mut maintained = world.fit(settings);
        for step in 1..=1500 {
            let changes = world.stir(2, 120, generator);
            world.follow(&mut maintained, &changes);
            if step % 300 == 0 {
                let mut fresh = world.clone();
                fresh.fit(settings);
                let [ours, fresh] =
                    [&world, &fresh].map(|world| by_definition(world, &settings, &world.labels()));
                assert!(ours > fresh - 0.01, "seed {seed}, step {step}: {ours} against {fresh}");
            }
        }
    }
}

/// The published rule, with every gain taken from the definitions.
fn follow_links_by_definition(world: &World, settings: &Settings, changes: &Changes) -> Vec<u32> {
    let place = |node: Node| world.nodes.keys().position(|&other| other == node);
    let (graph, mut labels) = (world.graph(), Vec::new());
    for (alone, node) in (1 << 20..).zip(world.nodes.keys()) {
        labels.push(world.ids.get(node).map_or(alone, |&id| id as u32));
    }
    let gain = |labels: &[u32], node: usize, target: u32| {
        let mut after = labels.to_vec();
        after[node] = target;
        by_definition(world, settings, &after) - by_definition(world, settings, labels)
    };
    loop {
        let before = labels.clone();
        for &(a, b, _) in changes.edges.iter().filter(|edge| edge.2 > 0.0) {
            let (Some(a), Some(b)) = (place(a), place(b)) else { continue };
            let (forth, back) = (gain(&labels, a, labels[b]), gain(&labels, b, labels[a]));
            if forth.max(back) <= 1e-12 {
                continue;
            }
            let (mover, host) = if forth >= back - 1e-13 { (a, b) } else { (b, a) };
            let (former, target) = (labels[mover], labels[host]);
            labels[mover] = target;
            for (other, _) in graph.edges(mover as u32).filter(|edge| edge.1 > 0.0) {
                let other = other as usize;
                if labels[other] == former && gain(&labels, other, target) > 1e-12 {
                    labels[other] = target;
                }
            }
        }
        if labels == before {
            return labels;
        }
    }
}

/// Any fault in a running sum would show here as a different move.
#[test]
fn the_papers_rule_moves_the_nodes_that_the_definitions_would() {
    for seed in 0..8 {
        let generator = &mut random::stream(seed, &[2]);
        let settings =
            Settings { method: Method::Paper, resolution: 0.5, attribute_weight: Some(1.0), seed };
        let mut world = World { has_attributes: seed % 4 != 0, ..World::default() };
        world.stir(200, 64, generator);
        let mut maintained = world.fit(settings);
        for _ in 0..150 {
            let changes = world.stir(3, 64, generator);
            let expected = follow_links_by_definition(&world, &settings, &changes);
            world.follow(&mut maintained, &changes);
            let partition = ballroom_engines::Partition::from_labels;
            assert_eq!(partition(&world.labels()), partition(&expected), "seed {seed}");
        }
    }
}

#[test]
fn a_new_node_joins_its_clique_and_all_ids_stay() {
    let mut world = cliques(3, 5);
    let mut maintained = world.fit(Settings::default());
    let changes = world.link([(15, 7)], 1.0);
    let update = world.follow(&mut maintained, &changes);
    assert_eq!(update, Update { memberships: vec![(15, Some(1))], events: vec![] });
}

#[test]
fn communities_merge_and_split_with_the_graph_edge_by_edge() {
    for method in [Method::Leiden, Method::Louvain] {
        let mut world = cliques(8, 12);
        world.link(clique(1000..1008), 1.0);
        let mut maintained = world.fit(Settings { method, ..Settings::default() });
        let bridges: Vec<_> = (1000..1008).flat_map(|a| (0..6).map(move |b| (a, b))).collect();
        let mut events = Vec::new();
        // One bridge stays, so the split is not forced.
        for (bridges, weight) in [(&bridges[..], 1.0), (&bridges[1..], -1.0)] {
            for &bridge in bridges {
                let changes = world.link([bridge], weight);
                events.extend(world.follow(&mut maintained, &changes).events);
            }
        }
        let merge = Event { kind: Kind::Merge, community: 8, other: Some(0), size: 8 };
        let split = Event { kind: Kind::Split, community: 9, other: Some(0), size: 8 };
        assert_eq!(events, [merge, split], "{method:?}");
    }
}

#[test]
fn a_community_that_is_cut_splits_at_once_and_the_larger_part_keeps_the_id() {
    for cut in [0, 1, 700, 1998] {
        let mut world = World::of((0..1999).map(|node| (node, node + 1)));
        let mut maintained = world.fit(Settings { resolution: 0.0, ..Settings::default() });
        let changes = world.link([(cut, cut + 1)], -1.0);
        let update = world.follow(&mut maintained, &changes);
        let size = (cut + 1).min(1999 - cut);
        assert_eq!(
            update.events,
            [Event { kind: Kind::Split, community: 1, other: Some(0), size }]
        );
        assert_eq!(update.memberships.len() as u64, size);
    }
}

#[test]
fn communities_that_nothing_touches_follow_the_total_weight() {
    let mut world = World::of(clique(0..5).chain(clique(5..10)).chain([(0, 5), (1, 6), (2, 7)]));
    world.link(clique(10..20), 1.0);
    let mut maintained = world.fit(Settings::default());
    assert_ne!(world.ids[&0], world.ids[&5]);
    for pair in (0..4).flat_map(|_| clique(10..20)) {
        let changes = world.link([pair], 1.0);
        world.follow(&mut maintained, &changes);
    }
    assert_eq!(world.ids[&0], world.ids[&5]);
}

#[test]
fn a_graph_that_is_replaced_bit_by_bit_does_not_drift_at_any_thread_count() {
    let run = || {
        let old: Vec<_> = planted(2000, 0).take(12_000).collect();
        let mut world = World::of(old.iter().copied());
        let mut maintained = world.fit(Settings::default());
        let mut new = planted(2000, 1).map(|(a, b)| (a * 77 % 2000, b * 77 % 2000));
        for batch in old.chunks(40) {
            let changes = world.link(new.by_ref().take(40), 1.0);
            world.follow(&mut maintained, &changes);
            let changes = world.link(batch.iter().copied(), -1.0);
            world.follow(&mut maintained, &changes);
        }
        world
    };
    let world = on_threads(1, run);
    assert!(world.ids == on_threads(8, run).ids);
    let graph = world.graph();
    let fresh = modularity::detect(&graph, None, &Default::default(), &Unwatched).unwrap();
    assert!(metrics::modularity(&graph, &world.labels(), 1.0) > fresh.modularity - 0.01);
}

struct Counting<'a>(&'a dyn Source, Cell<usize>);

impl Source for Counting<'_> {
    fn neighbours(&self, node: Node, edges: &mut Vec<(Node, f32)>) -> Result<()> {
        self.1.set(self.1.get() + 1);
        self.0.neighbours(node, edges)
    }
}

#[test]
fn resuming_reads_few_pages_and_few_rows() {
    let mut world = World::of(planted(40_000, 0).take(300_000));
    let (settings, shelf) = (Settings::default(), Arc::new(Shelf::default()));
    let mut maintained = World::reopen(settings, &mut world.fit(settings), &shelf);
    assert_eq!(shelf.reads.load(Ordering::Relaxed), 1);
    let mut rows = 0;
    for pair in planted(40_000, 1).take(10) {
        let changes = world.link([pair], 1.0);
        let source = Counting(&world.source, Cell::new(0));
        maintained.update(&changes, &source, &Unwatched).unwrap();
        rows += source.1.get();
    }
    assert!(rows < 100, "{rows} rows");
    assert!(5 * shelf.reads.load(Ordering::Relaxed) < shelf.pages.lock().unwrap().len());
}

#[test]
fn a_failed_update_changes_nothing() {
    let mut world = cliques(20, 5);
    let (mut maintained, shelf) = (world.fit(Settings::default()), Shelf::default());
    shelf.save(&mut maintained);
    let pages = shelf.pages.lock().unwrap().clone();

    let good = world.link([(100, 7)], 1.0);
    assert!(matches!(maintained.update(&good, &world.source, &Cancelling), Err(Error::Cancelled)));
    for bad in [
        Changes { edges: vec![(100, 7, 1.0), (7, 555, 1.0)], ..good.clone() },
        Changes { edges: vec![(100, 7, f64::NAN)], ..good.clone() },
        Changes { added: vec![100, 7], ..good.clone() },
        Changes { removed: vec![555], ..good.clone() },
    ] {
        assert!(matches!(maintained.update(&bad, &world.source, &Unwatched), Err(Error::Input(_))));
    }
    shelf.save(&mut maintained);
    assert!(*shelf.pages.lock().unwrap() == pages);
    assert_eq!(world.follow(&mut maintained, &good).memberships, [(100, Some(1))]);
    assert!(Maintained::open(Settings::default(), Arc::new(Shelf::default())).is_err());
}
