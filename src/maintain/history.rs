//! What became of a result's communities, and which of them each node has been in.
//!
//! Both are blobs that grow by one record a commit. A record is little-endian 64-bit words: the
//! commit's number and time, whether the subgraph had a latest start, that start, the number of
//! entries, and the entries.

use std::collections::BTreeMap;

use ballroom_engines::identity::{Event, Kind};
use ballroom_grammar::ast::BinaryOp;
use ballroom_storage::{
    ColumnType, NodeId, Snapshot, Transaction, Value, micros_to_date, micros_to_timestamp,
};
use foldhash::HashSet;

use super::{View, window};
use crate::context::Context;
use crate::error::Result;
use crate::options::Options;
use crate::query::functions;
use crate::query::subgraph::Filter;
use crate::results::Definition;

const EVENTS: &str = "events";
const MEMBERSHIPS: &str = "history";
/// The blobs that outlive a refresh.
pub(crate) const BLOBS: [&str; 2] = [EVENTS, MEMBERSHIPS];

const KINDS: [Kind; 4] = [Kind::Birth, Kind::Split, Kind::Merge, Kind::Death];
const NONE: u64 = u64::MAX;
const HEAD_WORDS: usize = 5;

/// What is no longer kept is cut off about once in this many commits, and until then only hidden.
const COMMITS_BETWEEN_TRIMS: u64 = 256;

/// However little history is kept, the events of about this many bytes are: the last 2,000 or so.
const LEAST_EVENT_BYTES: usize = 1 << 17;
/// Cutting rewrites all that stays, so it waits until one byte in this many can go.
const LEAST_SHARE_TO_TRIM: usize = 8;

type Word = [u8; 8];

/// How far back a result keeps the communities of each node.
#[derive(Clone)]
pub(crate) enum Retention {
    ForGood,
    Commits(u64),
    Duration(Value),
}

impl Retention {
    const OPTION: &str = "keep_history";

    /// Checks the option.
    pub fn read(options: &mut Options) -> Result<()> {
        let expected = "true, false, a number of commits or a duration";
        options.read(Self::OPTION, expected, Self::from_value).map(drop)
    }

    pub fn of(definition: &Definition) -> Self {
        definition.options.get(Self::OPTION).and_then(Self::from_value).unwrap_or(Self::ForGood)
    }

    fn from_value(value: &Value) -> Option<Self> {
        match value {
            Value::Bool(true) => Some(Self::ForGood),
            Value::Bool(false) => Some(Self::Commits(0)),
            Value::Int(commits) => Some(Self::Commits((*commits).try_into().ok()?)),
            Value::Duration(length) if length.months.min(length.days).min(length.seconds) >= 0 => {
                Some(Self::Duration(value.clone()))
            }
            _ => None,
        }
    }

    /// Which records are kept once the commit with this number and time has been made.
    fn keeps(&self, commit: u64, time: i64) -> impl Fn(&Record) -> bool {
        let (mut after_commit, mut after_time) = (0, i64::MIN);
        match self {
            Self::ForGood => {}
            Self::Commits(count) => after_commit = commit.saturating_sub(*count),
            Self::Duration(length) => {
                let then =
                    functions::binary(BinaryOp::Subtract, &micros_to_timestamp(time), length);
                after_time = then.ok().and_then(|then| then.as_time()).unwrap_or(i64::MIN);
            }
        }
        move |record| record.commit > after_commit && record.committed_at > after_time
    }
}

/// What one commit adds to a result's past.
pub(crate) struct Entry<'a> {
    /// The subgraph's latest start.
    pub time: Option<i64>,
    pub events: &'a [Event],
    /// The nodes whose community is new or null, in order.
    pub memberships: &'a [(NodeId, Value)],
    /// The commit that last changed the result.
    pub previous_commit: u64,
}

impl Entry<'_> {
    pub fn write(&self, transaction: &mut Transaction, name: &str, kept: &Retention) -> Result<()> {
        let (commit, committed_at) = (transaction.commit_number(), transaction.commit_time());
        if !self.events.is_empty() {
            let words = self.events.iter().flat_map(|event| {
                let kind = KINDS.iter().position(|kind| *kind == event.kind).unwrap_or_default();
                [kind as u64, event.community, event.other.unwrap_or(NONE), event.size]
            });
            let record = to_record((commit, committed_at), self.time, 4, words);
            transaction.append_result_blob(name, EVENTS, &record)?;
        }
        if !self.memberships.is_empty() && !matches!(kept, Retention::Commits(0)) {
            let words = self.memberships.iter().flat_map(|(node, community)| {
                [
                    node.number() as u64,
                    if let Value::Int(id) = community { *id as u64 } else { NONE },
                ]
            });
            let record = to_record((commit, committed_at), self.time, 2, words);
            transaction.append_result_blob(name, MEMBERSHIPS, &record)?;
        }
        let is_due = self.previous_commit / COMMITS_BETWEEN_TRIMS < commit / COMMITS_BETWEEN_TRIMS;
        if is_due && !matches!(kept, Retention::ForGood) {
            let keeps = kept.keeps(commit, committed_at);
            trim(transaction, name, MEMBERSHIPS, |bytes| {
                let expired = records(bytes, 2).take_while(|record| !keeps(record));
                bytes[expired.map(|record| record.len()).sum()..].to_vec()
            })?;
            trim(transaction, name, EVENTS, |bytes| without_ended(bytes, &keeps))?;
        }
        Ok(())
    }
}

fn trim(
    transaction: &mut Transaction,
    name: &str,
    blob: &str,
    rest: impl FnOnce(&[u8]) -> Vec<u8>,
) -> Result<()> {
    let bytes = transaction.current().result_blob(name, blob)?.unwrap_or_default();
    let rest = rest(&bytes);
    if bytes.len() - rest.len() > bytes.len() / LEAST_SHARE_TO_TRIM {
        transaction.set_result_blob(name, blob, &rest)?;
    }
    Ok(())
}

/// The events, less those of the communities that ended before the records that are kept.
fn without_ended(bytes: &[u8], keeps: impl Fn(&Record) -> bool) -> Vec<u8> {
    let mut later = bytes.len();
    let is_old = |record: &Record| {
        let is_old = !keeps(record) && later - record.len() >= LEAST_EVENT_BYTES;
        later -= if is_old { record.len() } else { 0 };
        is_old
    };
    let old: Vec<_> = records(bytes, 4).take_while(is_old).collect();
    let events = old.iter().flat_map(|record| record.entries.as_chunks::<4>().0);
    let ended: HashSet<Word> = events.filter(|it| !begins(it[0])).map(|it| it[1]).collect();
    let mut rest = Vec::new();
    for record in old {
        let events = record.entries.as_chunks::<4>().0.iter().filter(|it| !ended.contains(&it[1]));
        let words = events.flatten().map(|word| u64::from_le_bytes(*word));
        rest.extend(to_record((record.commit, record.committed_at), record.time, 4, words));
    }
    [&rest, &bytes[bytes.len() - later..]].concat()
}

fn begins(kind: Word) -> bool {
    matches!(KINDS.get(u64::from_le_bytes(kind) as usize), Some(Kind::Birth | Kind::Split))
}

/// A record with entries of `width` words, or nothing if there are none.
fn to_record(
    (commit, committed_at): (u64, i64),
    time: Option<i64>,
    width: usize,
    words: impl Iterator<Item = u64>,
) -> Vec<u8> {
    let entries: Vec<Word> = words.map(u64::to_le_bytes).collect();
    let (count, has_time) = ((entries.len() / width) as u64, time.is_some().into());
    let head = [commit, committed_at as u64, has_time, time.unwrap_or(0) as u64, count];
    if count == 0 {
        Vec::new()
    } else {
        [&head.map(u64::to_le_bytes), &entries[..]].concat().into_flattened()
    }
}

struct Record<'a> {
    commit: u64,
    committed_at: i64,
    time: Option<i64>,
    entries: &'a [Word],
}

impl Record<'_> {
    /// In bytes.
    fn len(&self) -> usize {
        (HEAD_WORDS + self.entries.len()) * size_of::<Word>()
    }

    /// Its commit, when that was, and the subgraph's time then.
    fn head(&self, time_type: &ColumnType) -> [Value; 3] {
        let time = self.time.map(|time| match time_type {
            ColumnType::Int => Value::Int(time),
            ColumnType::Date => Value::Date(micros_to_date(time)),
            _ => micros_to_timestamp(time),
        });
        [Value::Int(self.commit as i64), micros_to_timestamp(self.committed_at), time.into()]
    }
}

/// The records of a blob whose entries have `width` words.
fn records(bytes: &[u8], width: usize) -> impl Iterator<Item = Record<'_>> {
    let mut words: &[Word] = bytes.as_chunks().0;
    std::iter::from_fn(move || {
        let (head, rest) = words.split_first_chunk::<HEAD_WORDS>()?;
        let [commit, committed_at, has_time, time, count] = head.map(u64::from_le_bytes);
        let (entries, rest) = rest.split_at_checked((count as usize).checked_mul(width)?)?;
        words = rest;
        let time = (has_time == 1).then_some(time as i64);
        Some(Record { commit, committed_at: committed_at as i64, time, entries })
    })
}

fn id(word: u64) -> Value {
    (word != NONE).then_some(word as i64).into()
}

fn time_type(snapshot: &Snapshot, result: &Definition, context: &Context) -> Result<ColumnType> {
    let filter = Filter::new(snapshot, result.subgraph.as_deref(), context)?;
    Ok(window::time_type(&View::new(snapshot, &filter, None, None, context)?))
}

/// The communities that have begun and not ended, with their first sizes.
pub(super) fn alive(snapshot: &Snapshot, name: &str) -> Result<BTreeMap<u64, u64>> {
    let (bytes, mut alive) =
        (snapshot.result_blob(name, EVENTS)?.unwrap_or_default(), BTreeMap::new());
    for event in records(&bytes, 4).flat_map(|record| record.entries.as_chunks().0) {
        let [_, community, _, size] = event.map(u64::from_le_bytes);
        match begins(event[0]) {
            true => alive.insert(community, size),
            false => alive.remove(&community),
        };
    }
    Ok(alive)
}

/// Rows of commit, committed_at, time, kind, community, other and size.
pub(crate) fn events(
    snapshot: &Snapshot,
    name: &str,
    context: &Context,
) -> Result<Vec<Vec<Value>>> {
    let time_type = time_type(snapshot, &Definition::named(snapshot.catalog(), name)?, context)?;
    let bytes = snapshot.result_blob(name, EVENTS)?.unwrap_or_default();
    let mut rows = Vec::new();
    for record in records(&bytes, 4) {
        let head = record.head(&time_type);
        for event in record.entries.as_chunks().0 {
            let [kind, community, other, size] = event.map(u64::from_le_bytes);
            let kind = KINDS.get(kind as usize).map(|kind| kind.name()).into();
            rows.push([&head[..], &[kind, id(community), id(other), id(size)]].concat());
        }
    }
    Ok(rows)
}

/// Visits each record of the history in order: its commit, the subgraph's time then, and the
/// numbers of the nodes that moved, with their new communities.
pub(crate) fn replay(
    snapshot: &Snapshot,
    name: &str,
    context: &Context,
    mut visit: impl FnMut(u64, Value, &mut dyn Iterator<Item = (u64, Option<u64>)>),
) -> Result<()> {
    let time_type = time_type(snapshot, &Definition::named(snapshot.catalog(), name)?, context)?;
    let bytes = snapshot.result_blob(name, MEMBERSHIPS)?.unwrap_or_default();
    for record in records(&bytes, 2) {
        context.check_cancelled()?;
        let [.., time] = record.head(&time_type);
        let entries = record.entries.as_chunks().0.iter().map(|it| it.map(u64::from_le_bytes));
        visit(
            record.commit,
            time,
            &mut entries.map(|[node, id]| (node, (id != NONE).then_some(id))),
        );
    }
    Ok(())
}

/// The history that is kept, arranged so that a query can ask for many nodes.
struct ByNode {
    heads: Vec<[Value; 3]>,
    /// A node, the position of a head, and a community, in order.
    changes: Vec<(i64, usize, u64)>,
}

impl ByNode {
    fn read(snapshot: &Snapshot, name: &str, context: &Context) -> Result<Self> {
        let definition = Definition::named(snapshot.catalog(), name)?;
        let time_type = time_type(snapshot, &definition, context)?;
        let retention = Retention::of(&definition);
        let keeps = retention.keeps(snapshot.commit_number(), snapshot.commit_time());
        let bytes = snapshot.result_blob(name, MEMBERSHIPS)?.unwrap_or_default();
        let (mut heads, mut changes) = (Vec::new(), Vec::new());
        for record in records(&bytes, 2).filter(keeps) {
            changes.extend(record.entries.as_chunks().0.iter().map(|&[node, community]| {
                (i64::from_le_bytes(node), heads.len(), u64::from_le_bytes(community))
            }));
            heads.push(record.head(&time_type));
        }
        changes.sort_by_key(|change| change.0);
        Ok(Self { heads, changes })
    }
}

/// Rows of commit, committed_at, time and community: one for each change of a node's community.
pub(crate) fn of_node(
    snapshot: &Snapshot,
    name: &str,
    node: NodeId,
    context: &Context,
) -> Result<Vec<Vec<Value>>> {
    let key = format!("history of {name}");
    let read = || ByNode::read(snapshot, name, context);
    let history = context.cache().get(key, snapshot, context, read)?;
    let ByNode { heads, changes } = &*history;
    let from_first = &changes[changes.partition_point(|change| change.0 < node.number())..];
    let mut rows: Vec<Vec<Value>> = Vec::new();
    for &(_, head, community) in from_first.iter().take_while(|it| it.0 == node.number()) {
        // A commit that stores the result and then changes its subgraph has two records.
        rows.pop_if(|last| last[0] == heads[head][0]);
        rows.push([&heads[head][..], &[id(community)]].concat());
    }
    Ok(rows)
}
