//! Tests given nodes and edges against a subgraph's definition, at a cost that follows their number.

use std::sync::Arc;

use ballroom_grammar::ast::Direction;
use ballroom_storage::{EdgeSet, EdgeTable, NodeTableId};

use super::members::window_up_to;
use super::{BATCH_ROWS, Batch, Column, Owner, Reader, kernels};
use crate::error::Result;
use crate::query::plan::{MemberTest, Subgraph, is_observed};

/// How many of the rows of a table or set a definition takes, whatever they hold.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Share {
    None,
    Some,
    All,
}

/// A subgraph's definition on one snapshot.
pub struct Selector<'a> {
    reader: Reader<'a>,
    /// The subgraph's name and tests; `None` for the whole graph.
    tests: Option<(&'a str, &'a [MemberTest])>,
    /// A row with the bounds of a sliding window.
    bounds: Batch,
}

impl<'a> Selector<'a> {
    /// A sliding window ends at `latest`. Without that it takes all times.
    pub fn new(
        reader: Reader<'a>,
        subgraph: Option<&'a Subgraph>,
        latest: Option<i64>,
    ) -> Result<Self> {
        let sliding = subgraph.and_then(|subgraph| subgraph.sliding.as_ref()).zip(latest);
        let bounds = match sliding {
            Some((sliding, latest)) => window_up_to(latest, sliding)?,
            None => Batch::new(1),
        };
        let tests = subgraph.map(|subgraph| {
            (&*subgraph.name, &sliding.map_or(&subgraph.tests, |(sliding, _)| &sliding.tests)[..])
        });
        Ok(Self { reader, tests, bounds })
    }

    pub fn share_of_set(&self, table: &EdgeTable, set: EdgeSet) -> Share {
        let Some((_, tests)) = self.tests else {
            return if is_observed(table) { Share::All } else { Share::None };
        };
        let shares = crossings(tests, &table.name).map(|(test, is_reversed)| {
            let ends = if is_reversed { [set.to, set.from] } else { [set.from, set.to] };
            match test.nodes.len() {
                1 if set.from != set.to => Share::None,
                1 => self.share(test, &ends).min(Share::Some),
                _ => self.share(test, &ends),
            }
        });
        shares.max().unwrap_or(Share::None)
    }

    /// Of the nodes that belong whether or not they have an edge.
    pub fn share_of_table(&self, table: NodeTableId) -> Share {
        let Some((_, tests)) = self.tests else { return Share::All };
        let lone = tests.iter().filter(|test| test.hop.is_none());
        lone.map(|test| self.share(test, &[table])).max().unwrap_or(Share::None)
    }

    /// What a test takes when its nodes lie in these tables.
    fn share(&self, test: &MemberTest, tables: &[NodeTableId]) -> Share {
        let catalog = self.reader.snapshot.catalog();
        let of_label = |label: &Arc<str>, table| match catalog.node_table(label) {
            Some(named) if named.id == table => Share::All,
            Some(_) => Share::None,
            None => Share::Some,
        };
        let nodes = test.nodes.iter().zip(tables);
        let labels = nodes.flat_map(|((_, labels), &t)| labels.iter().map(move |l| of_label(l, t)));
        labels.fold(if test.predicates.is_empty() { Share::All } else { Share::Some }, Ord::min)
    }

    /// Whether a live node belongs by itself, not just as the end of an edge.
    pub fn takes_node(&self, table: NodeTableId, row: u32) -> Result<bool> {
        let Some((name, tests)) = self.tests else { return Ok(true) };
        for test in tests.iter().filter(|test| test.hop.is_none()) {
            let passes = match self.share(test, &[table]) {
                Share::Some => {
                    let node = Column::Constant(Owner::Table(table).value(row));
                    let batch = self.bounds.clone().with(test.nodes[0].0, node);
                    !self.passing(test, batch).map_err(|e| Subgraph::blame(name, &e))?.is_empty()
                }
                share => share == Share::All,
            };
            if passes {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether each of these live edges belongs. It is for a set of which it takes [`Share::Some`].
    pub fn takes_edges(&self, set: EdgeSet, rows: &[u32]) -> Result<Vec<bool>> {
        let Some((name, tests)) = self.tests else { return Ok(vec![true; rows.len()]) };
        let edges = self.reader.snapshot.edges(set.id)?;
        let mut taken = vec![false; rows.len()];
        for (rows, taken) in rows.chunks(BATCH_ROWS).zip(taken.chunks_mut(BATCH_ROWS)) {
            self.reader.context.check_cancelled()?;
            let (mut sources, mut targets) = (Vec::new(), Vec::new());
            edges.gather_ends(rows, &mut sources, &mut targets)?;
            let ends = [(set.from, Arc::new(sources)), (set.to, Arc::new(targets))];
            for (test, is_reversed) in crossings(tests, &edges.schema().name) {
                let [left, right] = [is_reversed, !is_reversed].map(|end| &ends[usize::from(end)]);
                if self.share(test, &[left.0, right.0]) == Share::None {
                    continue;
                }
                let mut batch = self.bounds.clone();
                batch.len = rows.len();
                for ((slot, _), (table, rows)) in test.nodes.iter().zip([left, right]) {
                    batch.set(*slot, Column::Elements(Owner::Table(*table), rows.clone()));
                }
                if let Some(hop) = &test.hop {
                    batch.set(hop.edge, Column::elements(Owner::Set(set.id), rows.to_vec()));
                }
                for at in self.passing(test, batch).map_err(|e| Subgraph::blame(name, &e))? {
                    let at = at as usize;
                    let is_loop = left.0 == right.0 && left.1[at] == right.1[at];
                    taken[at] |= test.nodes.len() == 2 || is_loop;
                }
            }
        }
        Ok(taken)
    }

    /// The rows of a batch that have the labels and satisfy the predicates.
    fn passing(&self, test: &MemberTest, mut batch: Batch) -> Result<Vec<u32>> {
        let mut rows: Vec<u32> = (0..batch.len as u32).collect();
        for step in 0..test.nodes.len() + test.predicates.len() {
            let kept = match test.nodes.get(step) {
                Some((slot, labels)) => {
                    let has = self.reader.has_labels(batch.column(*slot), labels, batch.len)?;
                    kernels::selection(&has, batch.len)?
                }
                None => self.reader.select(&test.predicates[step - test.nodes.len()], &batch)?,
            };
            let Some(kept) = kept else { continue };
            rows = kept.iter().map(|&at| rows[at as usize]).collect();
            if rows.is_empty() {
                break;
            }
            batch = batch.take(&kept);
        }
        Ok(rows)
    }
}

/// The tests of an edge type, each with whether the edge leads from its right to its left.
fn crossings<'t>(
    tests: &'t [MemberTest],
    edge_type: &'t str,
) -> impl Iterator<Item = (&'t MemberTest, bool)> {
    tests.iter().flat_map(move |test| {
        let hop = test.hop.as_ref().filter(|hop| hop.accepts(edge_type));
        let allows = |against| hop.is_some_and(|hop| hop.direction != against);
        let along = allows(Direction::Left).then_some((test, false));
        along.into_iter().chain(allows(Direction::Right).then_some((test, true)))
    })
}
