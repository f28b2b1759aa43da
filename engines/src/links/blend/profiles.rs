//! What the signals know of each node by itself.

use foldhash::HashMap;
use rayon::prelude::*;

use super::super::patched::{Lists, Rows};
use super::super::{Revision, Task};
use crate::Graph;

/// That of a node which came later and has no neighbour in any.
const NO_COMMUNITY: u32 = u32::MAX;

#[derive(Clone, Copy, Default)]
pub(super) struct Profile {
    pub degree: f32,
    pub strength: f32,
    /// The edges of the predicted type that leave it, and those that reach it.
    pub leaving: f32,
    pub reaching: f32,
    /// Its neighbours' mean degree, and the sum of one over each.
    pub neighbour_degree: f32,
    pub pull: f32,
    community: u32,
    /// The summed degrees of its community, and the share of its neighbours that are in it.
    pub community_volume: f32,
    pub loyalty: f32,
}

impl Profile {
    pub fn newcomer() -> Self {
        Self { community: NO_COMMUNITY, ..Self::default() }
    }

    /// Each node's, given its community.
    pub fn of_all(graph: &Graph, task: &Task, lists: &Lists, communities: &[u32]) -> Rows<Self> {
        let nodes = 0..lists.node_count() as u32;
        let degrees: Vec<f32> = nodes.clone().map(|node| lists.degree(node) as f32).collect();
        let mut volumes = vec![0.0f64; degrees.len()];
        for (&community, &degree) in communities.iter().zip(&degrees) {
            volumes[community as usize] += f64::from(degree);
        }
        let profile = |node: u32| {
            let community = communities[node as usize];
            let describe = |other| (degrees[other as usize], communities[other as usize]);
            Self::new(lists, node, (community, volumes[community as usize] as f32), describe)
        };
        let mut profiles: Vec<Self> = nodes.into_par_iter().map(profile).collect();
        for edges in task.edges(graph) {
            edges.sources.iter().for_each(|&node| profiles[node as usize].leaving += 1.0);
            edges.targets.iter().for_each(|&node| profiles[node as usize].reaching += 1.0);
        }
        Rows::new(profiles, 1)
    }

    /// That of a revised node. One that `has_moved` joins the community of most of its neighbours.
    pub fn revised(all: &Rows<Self>, lists: &Lists, revision: &Revision, has_moved: bool) -> Self {
        let &Revision { node, ref edges, .. } = revision;
        let mut host = *all.get(node);
        if has_moved {
            let mut votes = HashMap::<u32, (usize, &Self)>::default();
            let theirs = lists.neighbours(node).iter().map(|&other| all.get(other));
            for other in theirs.filter(|other| other.community != NO_COMMUNITY) {
                votes.entry(other.community).or_insert((0, other)).0 += 1;
            }
            let most = votes.into_values().max_by_key(|(count, it)| (*count, it.community));
            host = most.map_or(Self::newcomer(), |(_, other)| *other);
        }
        let describe = |other| (lists.degree(other) as f32, all.get(other).community);
        let links = |way| edges.iter().filter(|it| it.is_link && it.is_outgoing == way).count();
        Self {
            leaving: links(true) as f32,
            reaching: links(false) as f32,
            ..Self::new(lists, node, (host.community, host.community_volume), describe)
        }
    }

    /// `describe` gives a neighbour's degree and community.
    fn new(
        lists: &Lists,
        node: u32,
        (community, community_volume): (u32, f32),
        describe: impl Fn(u32) -> (f32, u32),
    ) -> Self {
        let (degree, strength) = (lists.degree(node) as f32, lists.strength(node) as f32);
        let mut profile = Self { degree, strength, community, community_volume, ..Self::default() };
        for (degree, theirs) in lists.neighbours(node).iter().map(|&other| describe(other)) {
            profile.neighbour_degree += degree;
            profile.pull += degree.recip();
            profile.loyalty += f32::from(theirs == community);
        }
        profile.neighbour_degree /= degree.max(1.0);
        profile.loyalty /= degree.max(1.0);
        profile
    }

    pub fn is_with(&self, other: &Self) -> bool {
        self.community == other.community && self.community != NO_COMMUNITY
    }
}
