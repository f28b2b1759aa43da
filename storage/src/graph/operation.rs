//! The writes that the log records. A transaction and a replay apply them by the same code, so
//! both end in the same state. A transaction checks them against the schema first.

use std::sync::Arc;

use smallvec::SmallVec;

use super::blob::Blob;
use super::{Owner, State};
use crate::error::Result;
use crate::format::codec::{Reader, put_bytes, put_int, put_value};
use crate::ids::{ColumnId, EdgeSetId, NodeId, NodeTableId};
use crate::value::Value;

/// The properties of a new row that are not null.
pub(crate) type Values = SmallVec<[(ColumnId, Value); 4]>;

pub(crate) enum Operation {
    CreateNode { table: NodeTableId, values: Values },
    CreateEdge { set: EdgeSetId, source: u32, target: u32, values: Values },
    Set { owner: Owner, row: u32, column: ColumnId, value: Value },
    Delete { owner: Owner, row: u32 },
    Label { node: NodeId, label: Arc<str>, present: bool },
    Blob { result: ColumnId, name: Arc<str>, bytes: Arc<[u8]>, appends: bool },
}

const CREATE_NODE: u8 = 0;
const CREATE_EDGE: u8 = 1;
const SET: u8 = 2;
const DELETE: u8 = 3;
const LABEL: u8 = 4;
const BLOB: u8 = 5;

impl Operation {
    pub fn apply(self, state: &mut State) -> Result<()> {
        match self {
            Self::CreateNode { table, values } => state.nodes_mut(table)?.create(&values),
            Self::CreateEdge { set, source, target, values } => {
                state.edges_mut(set)?.create(source, target, &values);
            }
            Self::Set { owner, row, column, value } => {
                state.records_mut(owner)?.set(row, column, value)?;
            }
            Self::Delete { owner: Owner::Nodes(table), row } => {
                state.nodes_mut(table)?.delete(row)?
            }
            Self::Delete { owner: Owner::Edges(set), row } => state.edges_mut(set)?.delete(row)?,
            Self::Label { node, label, present } => {
                state.nodes_mut(node.table)?.set_label(node.row, &label, present);
            }
            Self::Blob { result, name, bytes, appends } => {
                let blob = Arc::make_mut(&mut state.blobs).entry((result, name)).or_default();
                if !appends {
                    *blob = Blob::default();
                }
                blob.recent.push_back(bytes);
            }
        }
        Ok(())
    }

    pub fn encode(&self, out: &mut Vec<u8>) {
        let mut head = |tag: u8, numbers: &[u32]| {
            out.push(tag);
            numbers.iter().for_each(|&number| put_int(out, number));
        };
        let owner_fields = |owner: &Owner| match owner {
            Owner::Nodes(table) => (0, table.0),
            Owner::Edges(set) => (1, set.0),
        };
        match self {
            Self::CreateNode { table, values } => {
                head(CREATE_NODE, &[table.0]);
                put_values(out, values);
            }
            Self::CreateEdge { set, source, target, values } => {
                head(CREATE_EDGE, &[set.0, *source, *target]);
                put_values(out, values);
            }
            Self::Set { owner, row, column, value } => {
                let (kind, id) = owner_fields(owner);
                head(SET, &[kind, id, *row, column.0]);
                put_value(out, value);
            }
            Self::Delete { owner, row } => {
                let (kind, id) = owner_fields(owner);
                head(DELETE, &[kind, id, *row]);
            }
            Self::Label { node, label, present } => {
                head(LABEL, &[node.table.0, node.row, u32::from(*present)]);
                put_bytes(out, label.as_bytes());
            }
            Self::Blob { result, name, bytes, appends } => {
                head(BLOB, &[result.0, u32::from(*appends)]);
                put_bytes(out, name.as_bytes());
                put_bytes(out, bytes);
            }
        }
    }

    pub fn decode(input: &mut Reader) -> Option<Self> {
        Some(match input.byte()? {
            CREATE_NODE => {
                Self::CreateNode { table: NodeTableId(input.int()?), values: read_values(input)? }
            }
            CREATE_EDGE => Self::CreateEdge {
                set: EdgeSetId(input.int()?),
                source: input.int()?,
                target: input.int()?,
                values: read_values(input)?,
            },
            SET => Self::Set {
                owner: read_owner(input)?,
                row: input.int()?,
                column: ColumnId(input.int()?),
                value: input.value()?,
            },
            DELETE => Self::Delete { owner: read_owner(input)?, row: input.int()? },
            LABEL => Self::Label {
                node: NodeId { table: NodeTableId(input.int()?), row: input.int()? },
                present: input.int::<u8>()? == 1,
                label: input.text()?.into(),
            },
            BLOB => Self::Blob {
                result: ColumnId(input.int()?),
                appends: input.int::<u8>()? == 1,
                name: input.text()?.into(),
                bytes: input.bytes()?.into(),
            },
            _ => return None,
        })
    }
}

fn put_values(out: &mut Vec<u8>, values: &Values) {
    put_int(out, values.len() as i64);
    for (column, value) in values {
        put_int(out, column.0);
        put_value(out, value);
    }
}

fn read_values(input: &mut Reader) -> Option<Values> {
    (0..input.int::<u32>()?).map(|_| Some((ColumnId(input.int()?), input.value()?))).collect()
}

fn read_owner(input: &mut Reader) -> Option<Owner> {
    let (kind, id): (u8, u32) = (input.int()?, input.int()?);
    Some(if kind == 0 { Owner::Nodes(NodeTableId(id)) } else { Owner::Edges(EdgeSetId(id)) })
}
