//! Applies the writes of a clause to a batch of rows.

use std::sync::Arc;

use ballroom_storage::{Map, Transaction, Value};

use super::column::{map_rows, mismatch};
use super::{Batch, Column, Reader, Writer};
use crate::error::{Error, ErrorKind, Result};
use crate::query::WriteCounts;
use crate::query::plan::{Expr, Op, Update, UpdateKind, Updates};

/// The properties that each row gives an element.
enum Properties<'u> {
    /// From a map written out, which is never built.
    Columns(&'u [Arc<str>], Vec<Column>),
    Maps(Column),
}

impl<'u> Properties<'u> {
    fn evaluate(reader: &Reader, map: &'u Expr, batch: &Batch) -> Result<Self> {
        if let Op::Map(keys) = &map.op {
            return Ok(Self::Columns(keys, reader.evaluate_all(&map.args, batch)?.into_vec()));
        }
        let as_map = |values: &[Value]| match &values[0] {
            Value::Null => Ok(Value::Null),
            value => reader.properties(value).map(Value::Map).map_err(|error| error.at(map.span)),
        };
        map_rows(&[reader.evaluate(map, batch)?], batch.len, as_map).map(Self::Maps)
    }

    /// Replaces the contents of `entries` by those of one row.
    fn read(&self, row: usize, entries: &mut Vec<(Arc<str>, Value)>) -> Result<()> {
        entries.clear();
        match self {
            Self::Columns(keys, columns) => {
                entries.extend(keys.iter().cloned().zip(columns.iter().map(|c| c.get(row))));
            }
            Self::Maps(maps) => match maps.get(row) {
                Value::Map(map) => entries.extend(map.iter().map(|(k, v)| (k.clone(), v.clone()))),
                other => return Err(mismatch("a map", &other)),
            },
        }
        Ok(())
    }
}

impl Writer<'_, '_> {
    /// Gives the batch with whatever was created. With `is_merge`, a null property is an error.
    pub(super) fn update(
        &mut self,
        updates: &Updates,
        mut batch: Batch,
        is_merge: bool,
    ) -> Result<Batch> {
        let has_no_repeats = |slot| match batch.column(slot) {
            Column::Elements(_, rows) => {
                rows.iter().collect::<foldhash::HashSet<_>>().len() == rows.len()
            }
            _ => false,
        };
        if updates.is_sequential
            && batch.len > 1
            && !updates.sole_subject.is_some_and(has_no_repeats)
        {
            batch.rows().try_for_each(|row| self.update(updates, row, is_merge).map(drop))?;
            return Ok(batch);
        }
        for update in &updates.items {
            self.context.check_cancelled()?;
            self.write(update, &mut batch, is_merge).map_err(|error| error.at(update.span))?;
        }
        Ok(batch)
    }

    fn write(&mut self, update: &Update, batch: &mut Batch, is_merge: bool) -> Result<()> {
        let (before, map, after) = match (&update.kind, &update.args[..]) {
            (UpdateKind::CreateNode { .. } | UpdateKind::CreateEdge { .. }, [map, ends @ ..]) => {
                (&[][..], Some(map), ends)
            }
            (UpdateKind::SetProperties { .. }, [_, map]) => (&update.args[..1], Some(map), &[][..]),
            (_, args) => (args, None, &[][..]),
        };
        let (args, properties) = self.read(|reader| {
            let args = before.iter().chain(after).map(|arg| reader.evaluate(arg, batch));
            let properties = map.map(|map| Properties::evaluate(reader, map, batch)).transpose()?;
            Ok((args.collect::<Result<Vec<_>>>()?, properties))
        })?;
        let mut changes = Changes { transaction: self.access.writer()?, counts: &mut self.counts };
        let (mut entries, mut made) = (Vec::new(), Vec::new());
        for row in 0..batch.len {
            let is_skipped =
                matches!(update.kind, UpdateKind::SetProperties { .. }) && args[0].is_null(row);
            if let Some(properties) = properties.as_ref().filter(|_| !is_skipped) {
                properties.read(row, &mut entries)?;
            }
            if let Some((key, _)) = entries.iter().find(|(_, value)| is_merge && value.is_null()) {
                let message = format!("MERGE cannot match or create `{key}` as null");
                return Err(Error::new(ErrorKind::Semantic, message));
            }
            made.extend(changes.apply(&update.kind, &args, row, &mut entries)?);
        }
        if let Some(slot) = update.kind.made() {
            batch.set(slot, Column::from_values(made));
        }
        Ok(())
    }
}

/// A transaction that counts what is done to it.
struct Changes<'c> {
    transaction: &'c mut Transaction,
    counts: &'c mut WriteCounts,
}

impl Changes<'_> {
    /// Writes one row, and gives what it made.
    fn apply(
        &mut self,
        kind: &UpdateKind,
        args: &[Column],
        row: usize,
        entries: &mut Vec<(Arc<str>, Value)>,
    ) -> Result<Option<Value>> {
        match kind {
            UpdateKind::CreateNode { labels, .. } => {
                self.prepare_creation(entries);
                self.counts.nodes_created += 1;
                return Ok(Some(self.transaction.create_node(labels, entries)?.into()));
            }
            UpdateKind::CreateEdge { edge_type, .. } => {
                let (Some(source), Some(target)) = (args[0].node(row)?, args[1].node(row)?) else {
                    return Err(Error::new(ErrorKind::Semantic, "an end of this new edge is null"));
                };
                self.prepare_creation(entries);
                self.counts.edges_created += 1;
                return Ok(Some(
                    self.transaction.create_edge(edge_type, source, target, entries)?.into(),
                ));
            }
            UpdateKind::NamePath(_) => return Ok(Some(args[0].get(row))),
            UpdateKind::SetProperty(key) => self.set(&args[0].get(row), key, args[1].get(row))?,
            UpdateKind::SetProperties { replace } => {
                self.set_all(&args[0].get(row), entries, *replace)?
            }
            UpdateKind::SetLabels { labels, present } => {
                let Some(node) = args[0].node(row)? else { return Ok(None) };
                for label in labels {
                    if *present {
                        self.counts.labels_added +=
                            u64::from(self.transaction.add_label(node, label)?);
                    } else {
                        self.counts.labels_removed +=
                            u64::from(self.transaction.remove_label(node, label)?);
                    }
                }
            }
            UpdateKind::Delete { detach } => {
                args.iter().try_for_each(|target| self.delete(&target.get(row), *detach))?;
            }
        }
        Ok(None)
    }

    fn prepare_creation(&mut self, entries: &mut Vec<(Arc<str>, Value)>) {
        entries.retain(|(_, value)| !value.is_null());
        self.counts.properties_set += entries.len() as u64;
    }

    fn set(&mut self, element: &Value, key: &str, value: Value) -> Result<()> {
        let is_removal = value.is_null();
        let old = match element {
            Value::Node(node) => self.transaction.set_node_property(*node, key, value)?,
            Value::Edge(edge) => self.transaction.set_edge_property(*edge, key, value)?,
            Value::Null => return Ok(()),
            other => return Err(mismatch("a node or an edge", other)),
        };
        self.counts.properties_set += u64::from(!is_removal);
        self.counts.properties_removed += u64::from(is_removal && !old.is_null());
        Ok(())
    }

    fn set_all(
        &mut self,
        element: &Value,
        entries: &[(Arc<str>, Value)],
        replace: bool,
    ) -> Result<()> {
        let snapshot = self.transaction.current();
        let old = match element {
            Value::Node(node) if replace => snapshot.nodes(node.table)?.properties(node.row)?,
            Value::Edge(edge) if replace => snapshot.edges(edge.set)?.properties(edge.row)?,
            _ => Map::new(),
        };
        for key in old.keys().filter(|old| entries.iter().all(|(key, _)| key != *old)) {
            self.set(element, key, Value::Null)?;
        }
        entries.iter().try_for_each(|(key, value)| self.set(element, key, value.clone()))
    }

    fn delete(&mut self, target: &Value, detach: bool) -> Result<()> {
        match target {
            Value::Null => {}
            Value::Node(node) => {
                if detach {
                    self.counts.edges_deleted += self.transaction.detach_node(*node)? as u64;
                }
                self.counts.nodes_deleted += u64::from(self.transaction.delete_node(*node)?);
            }
            Value::Edge(edge) => {
                self.counts.edges_deleted += u64::from(self.transaction.delete_edge(*edge)?);
            }
            Value::Path(path) => {
                let edges = path.edges.iter().map(|edge| Value::Edge(*edge));
                let nodes = path.nodes.iter().map(|node| Value::Node(*node));
                edges.chain(nodes).try_for_each(|element| self.delete(&element, detach))?;
            }
            Value::List(items) => items.iter().try_for_each(|item| self.delete(item, detach))?,
            other => return Err(mismatch("a node, an edge or a path", other)),
        }
        Ok(())
    }
}
