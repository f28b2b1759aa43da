//! Keeping the ids of communities when their members change.
//!
//! Ids pass from former communities to present groups in order of falling overlap, so the larger
//! part keeps the id through a split or a merge. A group that gets none takes one never used.
//!
//! ```
//! use ballroom_engines::identity::{Event, Kind, carry};
//!
//! let mut next_id = 8;
//! let nodes = [(Some(7), Some(0)), (Some(7), Some(1)), (Some(7), Some(1))];
//! let matching = carry(nodes, &mut next_id);
//! assert_eq!((matching.ids[&0], matching.ids[&1]), (8, 7));
//! let split = Event { kind: Kind::Split, community: 8, other: Some(7), size: 1 };
//! assert_eq!(matching.events, [split]);
//! ```

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

/// When a community's largest part joins a larger one, another part keeps the id only if it has
/// one in this many of the members. A straggler must not hide the merge.
const HEIR_HAS_ONE_IN: u64 = 4;

/// What happened to a community.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// It began, mostly of nodes that had no community.
    Birth,
    /// It began as a part of the other community.
    Split,
    /// It ended, and most of its members went to the other community.
    Merge,
    /// It ended, because its members are gone.
    Death,
}

impl Kind {
    /// The name that users see.
    pub fn name(self) -> &'static str {
        match self {
            Self::Birth => "birth",
            Self::Split => "split",
            Self::Merge => "merge",
            Self::Death => "death",
        }
    }
}

/// The beginning or end of a community.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Event {
    /// What happened.
    pub kind: Kind,
    /// The community that began or ended.
    pub community: u64,
    /// The one that it split from or merged into.
    pub other: Option<u64>,
    /// Its first size if it began, and its last if it ended.
    pub size: u64,
}

/// The ids of the present groups, and what became of the former communities.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Matching {
    /// The id of each group.
    pub ids: HashMap<u32, u64>,
    /// Beginnings and then ends, each in order of id.
    pub events: Vec<Event>,
}

/// A node's former community and its present group. It may lack either.
pub type Passage = (Option<u64>, Option<u32>);

/// Matches groups to former communities, given every node's passage, also of those that left.
pub fn carry(nodes: impl IntoIterator<Item = Passage>, next_id: &mut u64) -> Matching {
    carry_counted(nodes.into_iter().map(|passage| (passage, 1)), next_id)
}

/// As [`carry`], given how many nodes make each passage. A passage may come repeatedly.
pub fn carry_counted(
    passages: impl IntoIterator<Item = (Passage, u64)>,
    next_id: &mut u64,
) -> Matching {
    let overlaps = largest_first(passages);
    let (mut formers, mut groups) = (BTreeMap::new(), BTreeMap::new());
    for &((former, group), count) in &overlaps {
        if let Some(former) = former {
            formers.entry(former).or_insert_with(Side::default).take_in(group, count);
        }
        if let Some(group) = group {
            groups.entry(group).or_insert_with(Side::default).take_in(former, count);
        }
    }

    let mut ids = HashMap::new();
    for &(passage, count) in &overlaps {
        let (Some(id), Some(group)) = passage else { continue };
        let Some(former) = formers.get(&id) else { continue };
        let is_heir = former.main == Some(group) || count * HEIR_HAS_ONE_IN >= former.shared;
        if is_heir && !ids.contains_key(&group) {
            ids.insert(group, id);
            formers.remove(&id);
        }
    }

    let mut events = Vec::new();
    let mut unnamed: Vec<_> = groups.iter().filter(|(group, _)| !ids.contains_key(group)).collect();
    unnamed.sort_by_key(|(_, side)| Reverse(side.size));
    for (&group, side) in unnamed {
        let other = side.main.filter(|_| 2 * side.shared >= side.size);
        let kind = if other.is_some() { Kind::Split } else { Kind::Birth };
        events.push(Event { kind, community: *next_id, other, size: side.size });
        ids.insert(group, *next_id);
        *next_id += 1;
    }
    for (community, side) in formers {
        let other = side.main.map(|group| ids[&group]);
        let kind = if other.is_some() { Kind::Merge } else { Kind::Death };
        events.push(Event { kind, community, other, size: side.size });
    }
    Matching { ids, events }
}

/// Each passage once. A tie goes to the older community.
fn largest_first(passages: impl IntoIterator<Item = (Passage, u64)>) -> Vec<(Passage, u64)> {
    let mut counts = foldhash::HashMap::<Passage, u64>::default();
    for (passage, count) in passages {
        *counts.entry(passage).or_default() += count;
    }
    let mut overlaps: Vec<_> = counts.into_iter().filter(|&(_, count)| count > 0).collect();
    overlaps.sort_unstable_by_key(|&(passage, count)| (Reverse(count), passage));
    overlaps
}

/// A former community or a present group, and how it overlaps with those of the other kind.
#[derive(Default)]
struct Side<T> {
    size: u64,
    /// The members that are in one of the other kind.
    shared: u64,
    /// The one that has most of them.
    main: Option<T>,
}

impl<T> Side<T> {
    /// Overlaps must come largest first.
    fn take_in(&mut self, other: Option<T>, count: u64) {
        self.size += count;
        if let Some(other) = other {
            self.shared += count;
            self.main.get_or_insert(other);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn events(passages: &[(Passage, u64)]) -> Vec<(&'static str, u64, Option<u64>, u64)> {
        let events = carry_counted(passages.iter().copied(), &mut 10).events.into_iter();
        events.map(|event| (event.kind.name(), event.community, event.other, event.size)).collect()
    }

    #[test]
    fn the_larger_part_keeps_the_id_of_a_merge_and_the_older_wins_a_tie() {
        let merge = |first, second| [((Some(1), Some(0)), first), ((Some(2), Some(0)), second)];
        assert_eq!(events(&merge(3, 4)), [("merge", 1, Some(2), 3)]);
        assert_eq!(events(&merge(4, 4)), [("merge", 2, Some(1), 4)]);
    }

    #[test]
    fn arrivals_and_departures_are_births_and_deaths_only_of_whole_communities() {
        let passages = [
            ((Some(1), Some(0)), 1),
            ((Some(1), None), 9),
            ((None, Some(0)), 9),
            ((Some(2), None), 3),
            ((None, Some(1)), 2),
        ];
        assert_eq!(events(&passages), [("birth", 10, None, 2), ("death", 2, None, 3)]);
    }

    #[test]
    fn a_straggler_does_not_hide_a_merge() {
        let merge =
            |left| [((Some(1), Some(0)), 50), ((Some(2), Some(0)), 20), ((Some(2), Some(1)), left)];
        assert_eq!(events(&merge(1)), [("split", 10, Some(2), 1), ("merge", 2, Some(1), 21)]);
        assert_eq!(events(&merge(15)), []);
    }
}
