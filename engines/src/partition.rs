//! A division of nodes into groups, numbered in one canonical way.

use std::cmp::Reverse;

use crate::grouped::Grouped;

/// Each node's group. Ids count from 0 by descending size, and a tie goes to the group with
/// the lowest member, so equal divisions are equal values.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Partition {
    /// The group of each node.
    pub labels: Vec<u32>,
    /// The number of groups, none of them empty.
    pub count: usize,
}

impl Partition {
    /// The division that `labels` describes with any ids.
    pub fn from_labels(labels: &[u32]) -> Self {
        let mut labels = labels.to_vec();
        let count = compact(&mut labels);
        let sizes = sizes(&labels, count);
        let mut order: Vec<usize> = (0..count).collect();
        order.sort_by_key(|&group| Reverse(sizes[group]));
        let mut ranks = vec![0; count];
        for (rank, &group) in order.iter().enumerate() {
            ranks[group] = rank as u32;
        }
        for label in &mut labels {
            *label = ranks[*label as usize];
        }
        Self { labels, count }
    }

    /// The number of nodes in each group.
    pub fn sizes(&self) -> Vec<usize> {
        sizes(&self.labels, self.count)
    }

    /// For each group, its id in the `labels` that this partition was made from.
    pub(crate) fn former_ids(&self, labels: &[u32]) -> Vec<usize> {
        let mut ids = vec![0; self.count];
        for (&group, &former) in self.labels.iter().zip(labels) {
            ids[group as usize] = former as usize;
        }
        ids
    }
}

/// Renumbers labels from 0 in order of first appearance, and returns how many there are.
pub(crate) fn compact(labels: &mut [u32]) -> usize {
    const UNSEEN: u32 = u32::MAX;
    // A table serves the usual ids, and a map any that would make it huge.
    let mut small = vec![UNSEEN; labels.len()];
    let mut large = foldhash::HashMap::default();
    let mut count = 0;
    for label in labels {
        let id = match small.get_mut(*label as usize) {
            Some(id) => id,
            None => large.entry(*label).or_insert(UNSEEN),
        };
        if *id == UNSEEN {
            *id = count;
            count += 1;
        }
        *label = *id;
    }
    count as usize
}

/// How often each label below `count` occurs.
pub(crate) fn sizes(labels: &[u32], count: usize) -> Vec<usize> {
    let mut sizes = vec![0; count];
    for &label in labels {
        sizes[label as usize] += 1;
    }
    sizes
}

/// The nodes, in ascending order, that have each label below `count`.
pub(crate) fn members(labels: &[u32], count: usize) -> Grouped<u32> {
    Grouped::new(count, labels.iter().map(|&label| label as usize).zip(0..))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_follow_size_and_then_the_lowest_member() {
        let partition = Partition::from_labels(&[9, u32::MAX, 2, 2, u32::MAX, 0, 2]);
        assert_eq!(partition.labels, [2, 1, 0, 0, 1, 3, 0]);
        assert_eq!(partition.sizes(), [3, 2, 1, 1]);
    }
}
