//! Loads nodes, and chooses the key of a new table.

use ballroom_storage::{ColumnType, NodeChunk, NodeTableId, Schema, Transaction};

use super::advice::Adviser;
use super::counted;
use super::load::{Load, Outcome, bytes_of, count_values, locate};
use super::plan::{Plan, find_name};
use super::source::{Extent, Lines, Role, Setback, Source, Typing, next_wave};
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
                if matches!(
                    self.plan.fields[0].column_type,
                    ColumnType::Vector(_) | ColumnType::List(_)
                ) {
                    self.give_up_first_column();
                    return Ok(());
                }
            }
            let key = &mut self.plan.fields[position];
            (key.role, key.column_type) = (Role::Key, ColumnType::Any);
        }
        if self.plan.fields.iter().all(|field| field.typing != Typing::Guessed) {
            return Ok(());
        }
        source.infer(&mut self.plan.fields, extent)
    }

    fn attempt(
        &mut self,
        source: &dyn Source,
        transaction: &mut Transaction,
    ) -> Result<Outcome, Setback> {
        let table = self.table(transaction)?;
        match append(&self.plan, table, source, transaction) {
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

fn append(
    plan: &Plan,
    table: NodeTableId,
    source: &dyn Source,
    transaction: &mut Transaction,
) -> Result<Outcome, Setback> {
    let mut outcome = Outcome::default();
    let mut adviser = Adviser::new(plan.fields.iter());
    let mut parts = source.parts(&plan.fields)?;
    let (mut chunks, mut lines, mut bytes) = (Vec::new(), Lines::default(), 0);
    loop {
        let wave = next_wave(&mut parts, Ok)?;
        let is_last = wave.is_empty();
        for batch in wave.into_iter().filter(|batch| batch.lines.rows() > 0) {
            adviser.watch(&batch.columns, &batch.lines);
            outcome.counts.nodes_created += batch.lines.rows() as u64;
            outcome.counts.properties_set += count_values(&batch.columns);
            bytes += bytes_of(&batch.columns);
            lines.append(&batch.lines);
            chunks.push(NodeChunk { len: batch.lines.rows(), columns: batch.columns });
        }
        if !chunks.is_empty() && (is_last || bytes >= APPEND_BYTES) {
            let appended =
                transaction.append_nodes(table, &plan.names(), std::mem::take(&mut chunks));
            appended.map_err(|error| locate(error, source.name(), &lines))?;
            (lines, bytes) = (Lines::default(), 0);
        }
        if is_last {
            outcome.summary = counted(outcome.counts.nodes_created, "node");
            outcome.notices = adviser.notices;
            return Ok(outcome);
        }
    }
}
