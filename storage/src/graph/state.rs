//! The whole database at one moment, as a value. Clones share all that they have not changed.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rkyv::{Archive, Deserialize, Serialize};

use super::blob::Blob;
use super::order_index::Ordering;
use super::{Edges, Nodes, Records, VectorIndexer};
use crate::catalog::Catalog;
use crate::error::{Error, Result};
use crate::format::Stored;
use crate::ids::{ColumnId, EdgeSetId, NodeTableId};

/// Whose records.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Archive, Serialize, Deserialize)]
pub(crate) enum Owner {
    Nodes(NodeTableId),
    Edges(EdgeSetId),
}

/// Names a stack of runs in the manifest.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Archive, Serialize, Deserialize)]
pub(crate) enum Part {
    Deleted(Owner),
    Column(Owner, ColumnId),
    Index(Owner, Ordering),
    Stale(Owner, Ordering),
    Keys(NodeTableId),
    Label(NodeTableId, Arc<str>),
    Adjacency(EdgeSetId),
    StaleLists(EdgeSetId, u8),
    Blob(ColumnId, Arc<str>),
    VectorIndex(Owner, ColumnId),
}

/// What the manifest keeps of a table or set besides its runs.
#[derive(Archive, Serialize, Deserialize)]
pub(crate) struct Counters {
    owner: Owner,
    bound: u32,
    purged: u32,
    next_key: i64,
}

pub(crate) type Visitor<'a, 'b> = &'a mut (dyn FnMut(Part, &mut dyn Stored) -> Result<()> + 'b);

#[derive(Clone, Default)]
pub(crate) struct State {
    pub catalog: Arc<Catalog>,
    pub catalog_version: u64,
    pub commit_number: u64,
    pub commit_time: i64,
    pub vector_indexer: Option<VectorIndexer>,
    /// Whether it holds writes that came after that commit.
    pub is_draft: bool,
    /// By id; `None` once dropped.
    pub(super) nodes: Vec<Option<Arc<Nodes>>>,
    pub(super) edges: Vec<Option<Arc<Edges>>>,
    /// By the result's column and the blob's name.
    pub(super) blobs: Arc<BTreeMap<(ColumnId, Arc<str>), Blob>>,
}

impl State {
    /// A database with these definitions and no rows.
    pub fn new(catalog: Catalog) -> Result<Self> {
        let mut state = Self::default();
        state.set_catalog(catalog)?;
        Ok(state)
    }

    /// Makes, alters and drops tables, columns, indexes and blobs to match a catalog.
    pub fn set_catalog(&mut self, catalog: Catalog) -> Result<()> {
        static VERSIONS: AtomicU64 = AtomicU64::new(1);

        let mut nodes = vec![None; catalog.next_node_table as usize];
        for table in catalog.node_tables() {
            let kept = self.nodes.get(table.id.0 as usize).cloned().flatten();
            let mut kept = kept.unwrap_or_else(|| Arc::new(Nodes::new(table.id)));
            if !kept.follows(&table.schema, catalog.results()) {
                Arc::make_mut(&mut kept).records.follow(&table.schema, catalog.results())?;
            }
            nodes[table.id.0 as usize] = Some(kept);
        }
        let mut edges = vec![None; catalog.next_edge_set as usize];
        for (table, set) in catalog.edge_sets() {
            let kept = self.edges.get(set.id.0 as usize).cloned().flatten();
            let mut kept = kept.unwrap_or_else(|| Arc::new(Edges::new(set)));
            if !kept.follows(&table.schema, &[]) {
                Arc::make_mut(&mut kept).records.follow(&table.schema, &[])?;
            }
            edges[set.id.0 as usize] = Some(kept);
        }
        let exists = |column| catalog.results().iter().any(|result| result.column == column);
        Arc::make_mut(&mut self.blobs).retain(|(column, _), _| exists(*column));
        (self.nodes, self.edges, self.catalog) = (nodes, edges, Arc::new(catalog));
        self.catalog_version = VERSIONS.fetch_add(1, Relaxed);
        Ok(())
    }

    #[inline]
    pub fn nodes(&self, table: NodeTableId) -> Result<&Arc<Nodes>> {
        let nodes = self.nodes.get(table.0 as usize).and_then(Option::as_ref);
        nodes.ok_or_else(dropped)
    }

    #[inline]
    pub fn edges(&self, set: EdgeSetId) -> Result<&Arc<Edges>> {
        self.edges.get(set.0 as usize).and_then(Option::as_ref).ok_or_else(dropped)
    }

    pub fn records(&self, owner: Owner) -> Result<&Records> {
        Ok(match owner {
            Owner::Nodes(table) => &self.nodes(table)?.records,
            Owner::Edges(set) => &self.edges(set)?.records,
        })
    }

    pub fn nodes_mut(&mut self, table: NodeTableId) -> Result<&mut Nodes> {
        let nodes = self.nodes.get_mut(table.0 as usize).and_then(Option::as_mut);
        nodes.map(Arc::make_mut).ok_or_else(dropped)
    }

    pub fn edges_mut(&mut self, set: EdgeSetId) -> Result<&mut Edges> {
        let edges = self.edges.get_mut(set.0 as usize).and_then(Option::as_mut);
        edges.map(Arc::make_mut).ok_or_else(dropped)
    }

    pub fn records_mut(&mut self, owner: Owner) -> Result<&mut Records> {
        Ok(match owner {
            Owner::Nodes(table) => &mut self.nodes_mut(table)?.records,
            Owner::Edges(set) => &mut self.edges_mut(set)?.records,
        })
    }

    /// Turns all recent changes into runs.
    pub fn seal(&mut self) -> Result<()> {
        self.nodes.iter_mut().flatten().try_for_each(|nodes| Arc::make_mut(nodes).seal())?;
        self.edges.iter_mut().flatten().try_for_each(|edges| Arc::make_mut(edges).seal())?;
        Arc::make_mut(&mut self.blobs).values_mut().try_for_each(Blob::seal)
    }

    /// [`Self::merge`], and indexes the vectors of the new runs.
    pub fn compact(&mut self) -> Result<()> {
        self.merge()?;
        self.index_all_vectors()
    }

    /// [`Self::seal`], and merges the runs that are due.
    pub fn merge(&mut self) -> Result<()> {
        self.nodes.iter_mut().flatten().try_for_each(|nodes| Arc::make_mut(nodes).compact())?;
        self.edges.iter_mut().flatten().try_for_each(|edges| Arc::make_mut(edges).compact())?;
        Arc::make_mut(&mut self.blobs).values_mut().try_for_each(Blob::compact)
    }

    /// About how much [`Self::compact`] would rewrite, once the state is sealed.
    pub fn bytes_to_merge(&mut self) -> Result<usize> {
        let (before, mut bytes) = (self.clone(), 0);
        self.visit(&mut |part, stored| {
            let everything = match part {
                Part::Column(owner, _) => before.records(owner)?.is_worn(),
                Part::Index(owner, ordering) => before.records(owner)?.is_index_worn(ordering),
                Part::Keys(table) => before.nodes(table)?.is_worn(),
                Part::Adjacency(set) => before.edges(set)?.is_worn(),
                // These follow their columns.
                Part::VectorIndex(..) => return Ok(()),
                _ => false,
            };
            bytes += stored.bytes_to_merge(everything);
            Ok(())
        })?;
        Ok(bytes)
    }

    /// Takes over what lives only in memory from a state with the same contents.
    pub fn keep_aids_of(&mut self, twin: &Self) -> Result<()> {
        self.catalog_version = twin.catalog_version;
        for Counters { owner, .. } in twin.counters() {
            self.records_mut(owner)?.keep_lookups_of(twin.records(owner)?);
        }
        Ok(())
    }

    /// Shows `visit` everything that has runs.
    pub fn visit(&mut self, visit: Visitor) -> Result<()> {
        self.nodes.iter_mut().flatten().try_for_each(|nodes| Arc::make_mut(nodes).visit(visit))?;
        self.edges.iter_mut().flatten().try_for_each(|edges| Arc::make_mut(edges).visit(visit))?;
        for ((column, name), blob) in Arc::make_mut(&mut self.blobs) {
            visit(Part::Blob(*column, name.clone()), &mut blob.runs)?;
        }
        Ok(())
    }

    pub fn counters(&self) -> Vec<Counters> {
        let of = |owner, records: &Records, next_key| Counters {
            owner,
            bound: records.bound,
            purged: records.purged,
            next_key,
        };
        let (nodes, edges) = (self.nodes.iter().flatten(), self.edges.iter().flatten());
        let nodes = nodes.map(|nodes| of(Owner::Nodes(nodes.id()), nodes, nodes.next_key));
        nodes.chain(edges.map(|edges| of(Owner::Edges(edges.set().id), edges, 0))).collect()
    }

    /// Readies a new state for a [`Self::visit`] that loads these parts.
    pub fn restore<'a>(
        &mut self,
        counters: &[Counters],
        parts: impl Iterator<Item = &'a Part>,
    ) -> Result<()> {
        for &Counters { owner, bound, purged, next_key } in counters {
            let records = self.records_mut(owner)?;
            (records.bound, records.purged) = (bound, purged);
            if let Owner::Nodes(table) = owner {
                self.nodes_mut(table)?.next_key = next_key;
            }
        }
        for part in parts {
            if let Part::Label(table, label) = part {
                Arc::make_mut(&mut self.nodes_mut(*table)?.labels)
                    .entry(label.clone())
                    .or_default();
            } else if let Part::Blob(column, name) = part {
                Arc::make_mut(&mut self.blobs).entry((*column, name.clone())).or_default();
            }
        }
        Ok(())
    }
}

#[cold]
fn dropped() -> Error {
    Error::Deleted("table")
}
