//! Loads nodes, and chooses the key of a new table.

use std::collections::HashSet;
use std::mem;

use ballroom_storage::{ColumnType, NodeChunk, NodeTableId, Schema, Transaction};

use super::advice::Adviser;
use super::attempt::{Load, Outcome, bytes_of, count_values, locate};
use super::counted;
use super::plan::{Plan, find_name};
use super::source::{Extent, Lines, Role, Setback, Source, next_wave};
use crate::error::{Error, ErrorKind, Result};
use crate::options::Options;

/// How much is held before it goes to the store.
const APPEND_BYTES: usize = 64 << 20;

const GENERATED_KEY: &str = "id";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Key {
    /// The table exists, and has whatever key it has.
    Existing,
    /// The column at this position, by the `key` option or by its name.
    Named(usize),
    /// The first column, until it proves unfit.
    First,
    Generated,
}

pub(super) struct NodeLoad {
    plan: Plan,
    key: Key,
}

impl NodeLoad {
    pub fn new(
        table: &str,
        schema: Option<Schema>,
        source: &dyn Source,
        options: &mut Options,
    ) -> Result<Self> {
        let named = options.string("key")?;
        let plan = Plan::new(table, schema, source, &[])?;
        let named = named.map(|name| plan.property(options, "key", &name)).transpose()?;
        let Some(schema) = &plan.schema else {
            let key = named.or_else(|| find_name(source.columns(), GENERATED_KEY));
            return Ok(Self { plan, key: key.map_or(Key::First, Key::Named) });
        };
        let given = plan.fields.iter().position(|field| field.role == Role::Key);
        if named.is_some() && named != given {
            return Err(
                options.refuse("key", format!("this is not the key of `{table}`, which exists"))
            );
        }
        if let Some(key) = schema.key_column().filter(|_| given.is_none() && !schema.generate_key) {
            let message =
                format!("{} has no column for `{}`, the key of `{table}`", source.name(), key.name);
            return Err(Error::new(ErrorKind::Constraint, message));
        }
        Ok(Self { plan, key: Key::Existing })
    }

    fn key_position(&self) -> Option<usize> {
        match self.key {
            Key::Named(position) => Some(position),
            Key::First => Some(0),
            Key::Existing | Key::Generated => None,
        }
    }

    fn table(&self, transaction: &mut Transaction) -> Result<NodeTableId> {
        let existing =
            transaction.current().catalog().node_table(&self.plan.table).map(|table| table.id);
        if let (Some(id), Some(schema)) = (existing, &self.plan.schema) {
            self.plan.extend(schema, transaction)?;
            return Ok(id);
        }
        let mut definition = self.plan.definition();
        definition.key = Some(match self.key_position() {
            Some(position) => self.plan.fields[position].name.clone(),
            None => {
                definition.columns.insert(0, (GENERATED_KEY.to_owned(), ColumnType::Int));
                definition.generate_key = true;
                GENERATED_KEY.to_owned()
            }
        });
        Ok(transaction.create_node_table(&definition)?)
    }

    fn give_up_first_column(&mut self) {
        self.key = Key::Generated;
        let first = &mut self.plan.fields[0];
        if first.role == Role::Key {
            (first.role, first.column_type) = (Role::Value, ColumnType::Any);
        }
    }

    fn notices(&self, source: &dyn Source) -> Vec<String> {
        let (table, first) = (&self.plan.table, &self.plan.fields[0].name);
        let mut notices = match (self.key, self.key_position()) {
            (Key::Existing, _) => return Vec::new(),
            (_, Some(position)) => {
                vec![format!("the key of `{table}` is `{}`", self.plan.fields[position].name)]
            }
            (_, None) => vec![format!(
                "the key of `{table}` is a generated `id`, as `{first}` cannot be one"
            )],
        };
        let has = |name| find_name(source.columns(), name).is_some();
        if has("source") && has("target") && !matches!(self.key, Key::Named(_)) {
            notices.push("the rows became nodes; to load edges, give `from` and `to`".to_owned());
        }
        notices
    }
}

impl Load for NodeLoad {
    fn plan(&mut self) -> &mut Plan {
        &mut self.plan
    }

    fn infer(&mut self, source: &dyn Source, extent: Extent) -> Result<(), Setback> {
        if let Some(position) =
            self.key_position().filter(|&at| self.plan.fields[at].role == Role::Value)
        {
            if self.key == Key::First {
                source.infer(&mut self.plan.fields, Extent::Start)?;
                let first = &self.plan.fields[0].column_type;
                if !first.is_indexable() && *first != ColumnType::Any {
                    self.give_up_first_column();
                    return Ok(());
                }
            }
            let key = &mut self.plan.fields[position];
            (key.role, key.column_type, key.notation) = (Role::Key, ColumnType::Any, None);
        }
        source.infer(&mut self.plan.fields, extent)
    }

    fn attempt(
        &mut self,
        source: &dyn Source,
        transaction: &mut Transaction,
    ) -> Result<Outcome, Setback> {
        let table = self.table(transaction)?;
        // A first column with a repeated or empty cell is no key, and so has no bad rows.
        let key = self.plan.fields.iter().position(|field| field.role == Role::Key);
        let sifted = key.filter(|_| source.skips_bad_rows() && self.key != Key::First);
        match append(&self.plan, table, sifted, source, transaction) {
            Err(Setback::Failure(error))
                if self.key == Key::First && error.kind() == ErrorKind::Constraint =>
            {
                self.give_up_first_column();
                Err(Setback::WrongKey)
            }
            outcome => {
                let mut outcome = outcome?;
                outcome.notices.splice(..0, self.notices(source));
                Ok(outcome)
            }
        }
    }
}

/// Appends every row, less those with a bad key in the `sifted` column.
fn append(
    plan: &Plan,
    table: NodeTableId,
    sifted: Option<usize>,
    source: &dyn Source,
    transaction: &mut Transaction,
) -> Result<Outcome, Setback> {
    let mut outcome = Outcome::default();
    let mut adviser = Adviser::new(plan.fields.iter());
    let mut parts = source.parts(&plan.fields);
    let (mut pending, mut keys) = (Pending::default(), HashSet::new());
    // The store makes room for a vector even where it is null, so those go a slice at a time.
    let dims = plan.fields.iter().map(|field| match field.column_type {
        ColumnType::Vector(dim) => dim as usize,
        _ => 0,
    });
    let most_rows = (APPEND_BYTES / (4 * dims.sum::<usize>() + 1)).max(1);
    loop {
        let wave = next_wave(&mut parts, Ok)?;
        if wave.is_empty() {
            pending.flush(plan, table, source, transaction)?;
            outcome.summary = counted(outcome.counts.nodes_created, "node");
            outcome.notices = adviser.notices;
            return Ok(outcome);
        }
        for mut batch in wave {
            batch.skip_reversed(plan.interval(), source);
            if let Some(key) = sifted {
                batch.skip_bad_keys(key, transaction.current().nodes(table)?, &mut keys, source)?;
            }
            outcome.skipped.append(mem::take(&mut batch.skipped));
            adviser.watch(&batch.columns, &batch.lines, source);
            let rows = batch.lines.rows();
            outcome.counts.nodes_created += rows as u64;
            outcome.counts.properties_set += count_values(&batch.columns);
            for first in (0..rows).step_by(most_rows) {
                let (columns, lines) = if rows <= most_rows {
                    (mem::take(&mut batch.columns), mem::take(&mut batch.lines))
                } else {
                    batch.take(&Vec::from_iter(first as u32..rows.min(first + most_rows) as u32))
                };
                pending.bytes += bytes_of(&columns);
                pending.lines.append(&lines);
                pending.chunks.push(NodeChunk { len: lines.rows(), columns });
                if pending.bytes >= APPEND_BYTES || pending.lines.rows() >= most_rows {
                    pending.flush(plan, table, source, transaction)?;
                }
            }
            if pending.chunks.is_empty() {
                keys.clear();
            }
        }
    }
}

/// Rows on their way to the store.
#[derive(Default)]
struct Pending {
    chunks: Vec<NodeChunk>,
    lines: Lines,
    bytes: usize,
}

impl Pending {
    fn flush(
        &mut self,
        plan: &Plan,
        table: NodeTableId,
        source: &dyn Source,
        transaction: &mut Transaction,
    ) -> Result<()> {
        let Self { chunks, lines, .. } = mem::take(self);
        let appended = transaction.append_nodes(table, &plan.names(), chunks);
        appended.map(drop).map_err(|error| locate(error, source, &lines))
    }
}
