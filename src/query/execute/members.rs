//! The nodes and edges of a subgraph.

use std::collections::BTreeMap;

use ballroom_grammar::ast::BinaryOp;
use ballroom_storage::{Data, EdgeSetId, NodeTableId, Value, micros_to_timestamp};
use roaring::RoaringBitmap;

use super::graph::{by_owner, only_null};
use super::time::lifetimes;
use super::{BATCH_ROWS, Batch, Column, Owner, Reader};
use crate::error::Result;
use crate::query::functions;
use crate::query::plan::{Plan, Sliding, Subgraph, is_observed};

/// The rows of each table and set that has any. Both ends of every edge are among the nodes.
#[derive(Clone, Debug, Default)]
pub struct Members {
    pub nodes: BTreeMap<NodeTableId, RoaringBitmap>,
    pub edges: BTreeMap<EdgeSetId, RoaringBitmap>,
}

impl Members {
    fn insert(&mut self, owner: Owner, rows: RoaringBitmap) {
        match owner {
            _ if rows.is_empty() => None,
            Owner::Table(table) => self.nodes.insert(table, rows),
            Owner::Set(set) => self.edges.insert(set, rows),
        };
    }
}

impl Reader<'_> {
    pub fn whole_graph(&self) -> Result<Members> {
        let catalog = self.snapshot.catalog();
        let tables = catalog.node_tables().iter().map(|table| Owner::Table(table.id));
        let mut members = Members::default();
        let observed = catalog.edge_sets().filter(|(table, _)| is_observed(table));
        for owner in tables.chain(observed.map(|(_, set)| Owner::Set(set.id))) {
            members.insert(owner, self.records(owner)?.live());
        }
        Ok(members)
    }

    pub fn members(&self, subgraph: &Subgraph) -> Result<Members> {
        let members = self.results_of(&subgraph.parts, &Batch::new(1))?;
        let Some(sliding) = &subgraph.sliding else { return Ok(members) };
        match self.latest_start(&members)? {
            Some(latest) => self.results_of(&sliding.parts, &window_up_to(latest, sliding)?),
            None => Ok(members),
        }
    }

    pub(super) fn in_subgraph(
        &self,
        subgraph: &Subgraph,
        elements: &Column,
        len: usize,
    ) -> Result<Column> {
        let members = self.subgraphs.get_or_make(&subgraph.name, || {
            self.members(subgraph).map_err(|error| Subgraph::blame(&subgraph.name, &error))
        })?;
        by_owner(elements, len, only_null, |owner, rows| {
            let bitmap = match owner {
                Owner::Table(table) => members.nodes.get(&table),
                Owner::Set(set) => members.edges.get(&set),
            };
            let is_member = |row: &u32| bitmap.is_some_and(|bitmap| bitmap.contains(*row));
            Ok(Data::Bool(rows.iter().map(is_member).collect()).into())
        })
    }

    /// Every element in the results of these plans.
    fn results_of(&self, plans: &[Plan], row: &Batch) -> Result<Members> {
        // Plain bits take unordered rows far faster than a compressed bitmap does.
        let mut bits: BTreeMap<Owner, Vec<u8>> = BTreeMap::new();
        let mut mark = |owner: Owner, rows: &[u32]| -> Result<()> {
            let bytes = self.records(owner)?.bound().div_ceil(8) as usize;
            let bits = bits.entry(owner).or_insert_with(|| vec![0; bytes]);
            rows.iter().for_each(|row| bits[*row as usize / 8] |= 1 << (row % 8));
            Ok(())
        };
        for plan in plans {
            self.run(plan, row.clone(), &mut |batch| {
                plan.outputs.iter().try_for_each(|slot| match batch.column(*slot) {
                    Column::Elements(owner, rows) => mark(*owner, rows),
                    mixed => (0..batch.len)
                        .filter_map(|row| Owner::of(&mixed.get(row)))
                        .try_for_each(|(owner, row)| mark(owner, &[row])),
                })
            })?;
        }
        let mut members = Members::default();
        for (owner, bits) in bits {
            members.insert(owner, RoaringBitmap::from_lsb0_bytes(0, &bits));
        }
        Ok(members)
    }

    fn latest_start(&self, members: &Members) -> Result<Option<i64>> {
        let mut latest = None;
        for (set, rows) in &members.edges {
            let edges = self.snapshot.edges(*set)?;
            if !self.snapshot.catalog().edge_table(&edges.schema().name).is_some_and(is_observed) {
                continue;
            }
            if rows.len() == u64::from(edges.count()) {
                latest = latest.max(edges.latest_start()?);
                continue;
            }
            for rows in rows.iter().collect::<Vec<_>>().chunks(BATCH_ROWS) {
                self.context.check_cancelled()?;
                latest =
                    lifetimes(edges, rows)?.iter().map(|life| life.start()).fold(latest, Ord::max);
            }
        }
        Ok(latest)
    }
}

/// The last time before the window that ends at `latest`.
pub fn window_start(latest: i64, sliding: &Sliding) -> Result<i64> {
    Ok(match &sliding.length {
        Value::Int(length) => latest.saturating_sub(*length),
        length => {
            let before =
                functions::binary(BinaryOp::Subtract, &micros_to_timestamp(latest), length)?;
            before.as_time().unwrap_or(i64::MIN)
        }
    })
}

/// A row with the bounds of (latest - length, latest], as `DURING` takes them.
pub(super) fn window_up_to(latest: i64, sliding: &Sliding) -> Result<Batch> {
    let value = if let Value::Int(_) = sliding.length { Value::Int } else { micros_to_timestamp };
    let bounds = [window_start(latest, sliding)?, latest];
    let [from, to] = bounds.map(|time| Column::Constant(value(time.saturating_add(1))));
    Ok(Batch::new(1).with(sliding.bounds[0], from).with(sliding.bounds[1], to))
}
