//! Loads edges: finds the node at each end by its key, and creates or skips those that are missing.

use std::collections::HashSet;
use std::mem;

use ballroom_storage::{
    Array, Data, EdgeChunk, EdgeSetId, NO_ROW, NodeChunk, NodeTableId, Schema, Snapshot,
    TableDefinition, TableKind, Transaction, Value,
};
use rayon::prelude::*;

use super::advice::Adviser;
use super::attempt::{Load, Outcome, bytes_of, count_values, locate};
use super::ends::{Ends, Missing};
use super::plan::{Plan, find_column, find_name};
use super::skip::Skipped;
use super::source::{Batch, Extent, Lines, Role, Setback, Source, next_wave};
use super::{counted, shown};
use crate::error::{Error, ErrorKind, Result};
use crate::options::Options;

/// How much is held before it goes to the store, which sorts each append into its own adjacency.
/// Those are merged at the commit, so several appends take more time, memory and disk than one.
const APPEND_BYTES: usize = 1 << 30;

pub(super) struct EdgeLoad {
    plan: Plan,
    ends: Ends,
    /// The positions of the source and target columns.
    columns: [usize; 2],
}

/// A batch on its way to the store.
struct Edges {
    /// The keys at each end, kept only if some were not found.
    keys: [Array; 2],
    rows: [Vec<u32>; 2],
    is_complete: bool,
    properties: Vec<Array>,
    lines: Lines,
    skipped: Skipped,
}

impl EdgeLoad {
    pub fn new(
        table: &str,
        schema: Option<Schema>,
        ends: Ends,
        source: &dyn Source,
        options: &mut Options,
    ) -> Result<Self> {
        let columns = end_columns(source, options)?;
        let mut plan = Plan::new(table, schema, source, &columns)?;
        for (end, position) in ends.0.iter().zip(columns) {
            let field = &mut plan.fields[position];
            field.role = Role::Key;
            if let Some((key, table)) = end.table.as_ref().and_then(|t| Some((t.key_column()?, t)))
            {
                field.read_as(key, table);
                field.forgives = end.missing == Missing::Skip;
            }
        }
        Ok(Self { plan, ends, columns })
    }

    /// Makes whichever tables do not exist, and gives the node tables and the set between them.
    fn tables(&self, transaction: &mut Transaction) -> Result<([NodeTableId; 2], EdgeSetId)> {
        let mut tables = [NodeTableId::OPEN; 2];
        for ((id, end), position) in tables.iter_mut().zip(&self.ends.0).zip(self.columns) {
            *id = match transaction.current().catalog().node_table(&end.name) {
                Some(table) => table.id,
                None => transaction.create_node_table(&TableDefinition {
                    name: end.name.to_string(),
                    kind: TableKind::Inferred,
                    columns: vec![("id".to_owned(), self.plan.stored_type(position))],
                    key: Some("id".to_owned()),
                    ..TableDefinition::default()
                })?,
            };
        }
        match &self.plan.schema {
            Some(schema) => self.plan.extend(schema, transaction)?,
            None => transaction.create_edge_table(&self.plan.definition(), &[tables.into()])?,
        }
        Ok((tables, transaction.edge_set(&self.plan.table, tables[0], tables[1])?))
    }

    fn split(&self, mut batch: Batch) -> Edges {
        let mut take = |position: usize| mem::take(&mut batch.columns[position]);
        Edges {
            keys: self.columns.map(&mut take),
            rows: Default::default(),
            is_complete: false,
            properties: self.plan.properties.iter().copied().map(take).collect(),
            lines: batch.lines,
            skipped: batch.skipped,
        }
    }

    /// Creates a node for each key that was not found, in the order of the file.
    fn create_nodes(
        &self,
        wave: &[Edges],
        tables: [NodeTableId; 2],
        transaction: &mut Transaction,
    ) -> Result<u64> {
        let mut created = 0;
        for &table in &tables[..if tables[0] == tables[1] { 1 } else { 2 }] {
            let creates =
                |end: &usize| tables[*end] == table && self.ends.0[*end].missing == Missing::Create;
            let ends: Vec<_> = (0..2).filter(creates).collect();
            let Some(key) = transaction.current().nodes(table)?.schema().key_column().cloned()
            else {
                continue;
            };
            let mut keys = Array::new(&key.column_type);
            let mut seen = HashSet::with_hasher(foldhash::fast::RandomState::default());
            for edges in wave.iter().filter(|edges| !edges.is_complete) {
                for (row, &end) in
                    (0..edges.lines.rows()).flat_map(|row| ends.iter().map(move |end| (row, end)))
                {
                    let from = &edges.keys[end];
                    if edges.rows[end][row] == NO_ROW
                        && !from.is_null(row)
                        && seen.insert(identity(from, row))
                    {
                        keys.push(from.get(row));
                    }
                }
            }
            if !keys.is_empty() {
                created += keys.len() as u64;
                transaction.append_nodes(
                    table,
                    &[key.name],
                    vec![NodeChunk { len: keys.len(), columns: vec![keys] }],
                )?;
            }
        }
        Ok(created)
    }

    /// Leaves out the edges with a missing end, or fails at the first. Gives how many `missing`
    /// left out.
    fn drop_incomplete(&self, edges: &mut Edges, source: &dyn Source) -> Result<u64> {
        let (mut kept, mut lines) = (Vec::new(), Lines::default());
        let mut missing = 0;
        for row in 0..edges.lines.rows() {
            match (0..2).find(|&end| edges.rows[end][row] == NO_ROW) {
                Some(end) if self.ends.0[end].missing == Missing::Skip => missing += 1,
                Some(end) if source.skips_bad_rows() => {
                    let error = self.missing_node(edges, end, row, source);
                    edges.skipped.add(|| error);
                }
                Some(end) => return Err(self.missing_node(edges, end, row, source)),
                None => {
                    kept.push(row as u32);
                    lines.push(edges.lines.of(row));
                }
            }
        }
        for rows in &mut edges.rows {
            *rows = kept.iter().map(|&row| rows[row as usize]).collect();
        }
        edges.properties.iter_mut().for_each(|array| *array = array.take(&kept));
        edges.lines = lines;
        Ok(missing)
    }

    fn missing_node(&self, edges: &Edges, end: usize, row: usize, source: &dyn Source) -> Error {
        let column = &source.columns()[self.columns[end]];
        let refuse =
            |cause: String| source.error(ErrorKind::Constraint, edges.lines.of(row), &cause);
        let key = match edges.keys[end].get(row) {
            Value::Null => {
                return refuse(format!("column `{column}` is empty, so the edge lacks an end"))
                    .with_hint("add `missing = 'skip'` to leave such edges out");
            }
            Value::String(text) => shown(&text),
            key => key.to_string(),
        };
        refuse(format!(
            "column `{column}` has the key {key}, which no `{}` node has",
            self.ends.0[end].name
        ))
        .with_hint("add `missing = 'create'` or `missing = 'skip'`")
    }

    fn summary(&self, edges: u64, source: &dyn Source) -> String {
        let [from, to] = [0, 1].map(|end| {
            format!("`{}` ({})", self.ends.0[end].name, source.columns()[self.columns[end]])
        });
        format!("{} between {from} and {to}", counted(edges, "edge"))
    }
}

impl Load for EdgeLoad {
    fn plan(&mut self) -> &mut Plan {
        &mut self.plan
    }

    fn infer(&mut self, source: &dyn Source, extent: Extent) -> Result<(), Setback> {
        source.infer(&mut self.plan.fields, extent)?;
        if let Ok(fields) = self.plan.fields.get_disjoint_mut(self.columns) {
            self.ends.reconcile(fields.map(|field| &mut field.column_type));
        }
        Ok(())
    }

    fn attempt(
        &mut self,
        source: &dyn Source,
        transaction: &mut Transaction,
    ) -> Result<Outcome, Setback> {
        let (tables, set) = self.tables(transaction)?;
        let (mut outcome, mut skipped) = (Outcome::default(), 0);
        let mut adviser =
            Adviser::new(self.plan.properties.iter().map(|&at| &self.plan.fields[at]));
        let mut parts = source.parts(&self.plan.fields);
        let (mut chunks, mut lines, mut bytes) = (Vec::new(), Lines::default(), 0);
        loop {
            let snapshot = transaction.current();
            let mut wave = next_wave(&mut parts, |mut batch| {
                batch.skip_reversed(self.plan.interval(), source);
                let mut edges = self.split(batch);
                edges.find_ends(tables, snapshot)?;
                Ok(edges)
            })?;
            let is_last = wave.is_empty();
            if self.ends.are_new() {
                outcome.counts.nodes_created += self.create_nodes(&wave, tables, transaction)?;
                let snapshot = transaction.current();
                wave.par_iter_mut().try_for_each(|edges| edges.find_ends(tables, snapshot))?;
            }
            for mut edges in wave {
                if !edges.is_complete {
                    skipped += self.drop_incomplete(&mut edges, source)?;
                }
                let Edges { rows: [sources, targets], properties: columns, .. } = edges;
                outcome.skipped.append(edges.skipped);
                adviser.watch(&columns, &edges.lines, source);
                outcome.counts.edges_created += sources.len() as u64;
                outcome.counts.properties_set += count_values(&columns);
                bytes += 8 * sources.len() + bytes_of(&columns);
                lines.append(&edges.lines);
                chunks.push(EdgeChunk { sources, targets, columns });
            }
            if lines.rows() > 0 && (is_last || bytes >= APPEND_BYTES) {
                let appended =
                    transaction.append_edges(set, &self.plan.names(), mem::take(&mut chunks));
                appended.map_err(|error| locate(error, source, &lines))?;
                (lines, bytes) = (Lines::default(), 0);
            }
            if is_last {
                break;
            }
        }
        outcome.notices = adviser.notices;
        outcome.summary = self.summary(outcome.counts.edges_created, source);
        if outcome.counts.nodes_created > 0 {
            let nodes = counted(outcome.counts.nodes_created, "node");
            outcome.notices.push(format!("created {nodes} from the keys in {}", source.name()));
        }
        if skipped > 0 {
            outcome
                .notices
                .push(format!("skipped {} with a missing end", counted(skipped, "edge")));
        }
        Ok(outcome)
    }
}

impl Edges {
    fn find_ends(&mut self, tables: [NodeTableId; 2], snapshot: &Snapshot) -> Result<()> {
        if self.is_complete {
            return Ok(());
        }
        for ((rows, keys), table) in self.rows.iter_mut().zip(&self.keys).zip(tables) {
            *rows = snapshot.nodes(table)?.find_all(keys)?;
        }
        self.is_complete = !self.rows.iter().any(|rows| rows.contains(&NO_ROW));
        if self.is_complete {
            self.keys = Default::default();
        }
        Ok(())
    }
}

/// What tells a key from the others of its type, without copying it.
fn identity(keys: &Array, row: usize) -> (i64, &str) {
    match &keys.data {
        Data::String(strings) => (0, strings.get(row)),
        Data::Float(values) => ((values[row] + 0.0).to_bits() as i64, ""),
        Data::Bool(values) => (values[row].into(), ""),
        _ => (keys.as_i64().map_or(0, |values| values[row]), ""),
    }
}

/// The columns that the options name, else those called `source` and `target`, else the first two.
fn end_columns(source: &dyn Source, options: &mut Options) -> Result<[usize; 2]> {
    let names = source.columns();
    let mut find = |option: &str| match options.string(option)? {
        Some(name) => {
            find_column(names, options, option, &name).map(|position| (Some(position), None))
        }
        None => Ok((None, find_name(names, option))),
    };
    let ((given_from, named_from), (given_to, named_to)) = (find("source")?, find("target")?);
    // By itself, a column called `source` is as likely to say where a fact came from.
    let is_pair = given_from.or(named_from).is_some() && given_to.or(named_to).is_some();
    let (from, to) =
        (given_from.or(named_from.filter(|_| is_pair)), given_to.or(named_to.filter(|_| is_pair)));
    let from = from.unwrap_or(usize::from(to == Some(0)));
    let to = to.unwrap_or(usize::from(from == 0));
    if names.len() < 2 {
        let message = format!("{} has one column, and an edge needs two", source.name());
        Err(Error::new(ErrorKind::File, message)
            .with_hint("say what separates them with `delimiter`"))
    } else if from == to {
        Err(options.refuse("target", "`source` and `target` are the same column"))
    } else {
        Ok([from, to])
    }
}
