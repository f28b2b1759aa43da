//! The node tables at the two ends of the edges in a load.

use std::sync::Arc;

use ballroom_grammar::ast::Name;
use ballroom_storage::{Catalog, ColumnType, NO_ROW, NodeTable, Snapshot};

use super::source::Typing;
use super::text::{Reader, Spelling, Text};
use crate::error::{Error, ErrorKind, Result};
use crate::options::Options;

/// The options that name the tables at the source and the target.
const TABLE_OPTIONS: [&str; 2] = ["from", "to"];

/// What to do about an edge whose end is no node.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Missing {
    Fail,
    Create,
    Skip,
}

/// The table at one end.
pub(super) struct End {
    pub name: Arc<str>,
    /// `None` if it does not exist yet.
    pub table: Option<NodeTable>,
    pub missing: Missing,
}

/// The source, then the target.
pub(super) struct Ends(pub [End; 2]);

impl Ends {
    /// The ends of the edges to load into `table`, or `None` if it is to hold nodes.
    pub fn from_options(
        table: &Name,
        options: &mut Options,
        snapshot: &Snapshot,
    ) -> Result<Option<Self>> {
        let catalog = snapshot.catalog();
        let is_named = TABLE_OPTIONS.iter().any(|option| options.has(option));
        let holds_edges = catalog.edge_table(&table.text).is_some() || is_named;
        if !holds_edges || catalog.node_table(&table.text).is_some() {
            let misplaced =
                ["from", "to", "source", "target", "missing"].into_iter().find(|o| options.has(o));
            let Some(option) = misplaced else { return Ok(None) };
            let reason = match catalog.node_table(&table.text) {
                Some(_) => format!("`{table}` holds nodes"),
                None => "a new edge table needs `from` and `to`".to_owned(),
            };
            return Err(options.refuse(option, format!("`{option}` is for edges, and {reason}")));
        }
        if options.has("key") {
            return Err(options.refuse("key", "an edge table has no key"));
        }
        let choices =
            [("fail", Missing::Fail), ("create", Missing::Create), ("skip", Missing::Skip)];
        let missing = options.choice("missing", &choices)?;
        let mut has_nodes = false;
        for nodes in catalog.node_tables() {
            has_nodes |= snapshot.nodes(nodes.id)?.count() > 0;
        }
        let end = |option: &str, name: Arc<str>, options: &Options| {
            let table = catalog.node_table(&name).cloned();
            let usual = if table.is_none() && !has_nodes { Missing::Create } else { Missing::Fail };
            let missing = missing.unwrap_or(usual);
            let error = match &table {
                None if missing == Missing::Fail => {
                    let known = catalog.node_tables()[1..].iter().map(|table| &table.name);
                    Error::new(ErrorKind::Name, format!("there is no node table `{name}`"))
                        .with_hint("load it first, or add `missing = 'create'`")
                        .suggesting(&name, known)
                }
                Some(table) if table.key.is_none() => Error::new(
                    ErrorKind::Constraint,
                    format!("`{name}` has no key to find its nodes by"),
                ),
                _ => return Ok(End { name, table, missing }),
            };
            Err(options.blame(option, error))
        };
        let [from, to] = table_names(table, options, catalog)?;
        Ok(Some(Self([end("from", from, options)?, end("to", to, options)?])))
    }

    /// Whether a key that is not there makes a new node.
    pub fn are_new(&self) -> bool {
        self.0.iter().any(|end| end.missing == Missing::Create)
    }

    /// Whether `text` is the key of a node at one end.
    pub fn is_key(&self, end: usize, text: &str, snapshot: &Snapshot) -> bool {
        let find = || {
            let table = self.0[end].table.as_ref()?;
            let (key, spelling) = (table.key_column()?, Spelling::default());
            let cell = std::iter::once(Text { text: text.into(), is_quoted: false });
            let keys =
                Reader::new(&spelling, Typing::of(key, table), false).read(cell, &key.column_type);
            snapshot.nodes(table.id).ok()?.find_all(&keys.ok()?).ok()
        };
        find().is_some_and(|rows| rows != [NO_ROW])
    }

    /// Makes the guessed types of two ends in one new table agree.
    pub fn reconcile(&self, types: [&mut ColumnType; 2]) {
        if self.0[0].name == self.0[1].name && self.0[0].table.is_none() {
            let widest =
                std::cmp::max_by_key(types[0].clone(), types[1].clone(), super::text::rank);
            types.into_iter().for_each(|column_type| *column_type = widest.clone());
        }
    }
}

/// The tables that the options name or, failing that, the one pair that the edge table joins.
fn table_names(table: &Name, options: &mut Options, catalog: &Catalog) -> Result<[Arc<str>; 2]> {
    let given = [options.string("from")?, options.string("to")?];
    if let [Some(from), Some(to)] = given {
        return Ok([from, to]);
    }
    let sets = catalog.edge_table(&table.text).into_iter().flat_map(|edges| &edges.sets);
    let name = |id| {
        catalog.node_table_by_id(id).map(|nodes| nodes.name.clone()).filter(|name| !name.is_empty())
    };
    let pairs: Vec<_> = sets
        .filter_map(|set| Some([name(set.from)?, name(set.to)?]))
        .filter(|pair| {
            pair.iter().zip(&given).all(|(name, given)| given.as_ref().is_none_or(|g| g == name))
        })
        .collect();
    match &pairs[..] {
        [only] => Ok(only.clone()),
        _ => Err(Error::new(ErrorKind::Argument, format!("say which node tables `{table}` joins"))
            .with_hint("add `from = 'Table', to = 'Table'`")
            .at(table.span)),
    }
}
