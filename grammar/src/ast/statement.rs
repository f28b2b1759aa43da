//! Statements: queries, definitions, files and transactions.

use super::{Expr, Name, PathPattern, Query, TimeClause};
use crate::Span;

/// A statement with its place.
#[derive(Clone, Debug, PartialEq)]
pub struct Statement {
    /// What it does.
    pub kind: StatementKind,
    /// Where it was written, without its `;` or the comments around it.
    pub span: Span,
}

/// The forms of a statement. Paths are string literals or parameters.
#[derive(Clone, Debug, PartialEq)]
pub enum StatementKind {
    /// Clauses to run.
    Query(Query),
    /// `EXPLAIN query`
    Explain(Query),
    /// `PROFILE query`
    Profile(Query),
    /// `CREATE NODE TABLE` or `CREATE REL TABLE`
    CreateTable(Box<CreateTable>),
    /// `ALTER TABLE table change`
    AlterTable(Name, Box<Alteration>),
    /// `CREATE [VECTOR] INDEX [IF NOT EXISTS] ON table (column)`
    CreateIndex {
        /// Which index.
        index: Index,
        /// Whether an existing one is no error.
        if_not_exists: bool,
    },
    /// `DROP [VECTOR] INDEX [IF EXISTS] ON table (column)`
    DropIndex {
        /// Which index.
        index: Index,
        /// Whether a missing one is no error.
        if_exists: bool,
    },
    /// `CREATE SUBGRAPH`
    CreateSubgraph(Box<CreateSubgraph>),
    /// `DROP TABLE | SUBGRAPH | RESULT [IF EXISTS] name`
    Drop {
        /// What sort of thing is dropped.
        object: Object,
        /// Its name.
        name: Name,
        /// Whether a missing one is no error.
        if_exists: bool,
    },
    /// `COPY table FROM`
    CopyFrom(Box<CopyFrom>),
    /// `COPY (query) TO` or `COPY table TO`
    CopyTo(Box<CopyTo>),
    /// `BEGIN [TRANSACTION] [READ ONLY]`
    Begin {
        /// Whether writes are refused.
        read_only: bool,
    },
    /// `COMMIT`
    Commit,
    /// `ROLLBACK`
    Rollback,
    /// `CHECKPOINT`
    Checkpoint,
    /// `BACKUP TO folder`
    Backup(Expr),
    /// `EXPORT DATABASE folder [(options)]`
    ExportDatabase(Expr, Vec<(Name, Expr)>),
    /// `IMPORT DATABASE folder`
    ImportDatabase(Expr),
}

/// What a `DROP` removes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Object {
    /// A node or edge table.
    Table,
    /// A subgraph's definition.
    Subgraph,
    /// A stored result.
    Result,
}

/// `CREATE NODE | REL TABLE [IF NOT EXISTS] name (...) [VALID ...]`
#[derive(Clone, Debug, PartialEq)]
pub struct CreateTable {
    /// The table's name.
    pub name: Name,
    /// Whether an existing one is no error.
    pub if_not_exists: bool,
    /// Whether it holds nodes or edges.
    pub kind: TableKind,
    /// Its properties.
    pub columns: Vec<ColumnDefinition>,
    /// The `VALID` clause.
    pub validity: Option<Validity>,
}

/// What only a node table, or only an edge table, declares.
#[derive(Clone, Debug, PartialEq)]
pub enum TableKind {
    /// `CREATE NODE TABLE`
    Node {
        /// The column marked `PRIMARY KEY`, or named by `PRIMARY KEY (column)`.
        key: Option<Name>,
    },
    /// `CREATE REL TABLE`
    Edge {
        /// Each `FROM source TO target`; at least one.
        ends: Vec<(Name, Name)>,
    },
}

/// `name TYPE`
#[derive(Clone, Debug, PartialEq)]
pub struct ColumnDefinition {
    /// The property's name.
    pub name: Name,
    /// Its type.
    pub data_type: TypeName,
}

/// `INT64`, `STRING[]` or `FLOAT[64]`. The parser accepts any base name.
#[derive(Clone, Debug, PartialEq)]
pub struct TypeName {
    /// The part before any brackets, as written.
    pub base: Name,
    /// One for each pair of brackets, with the number inside if there is one.
    pub dimensions: Vec<Option<u64>>,
    /// Where it was written.
    pub span: Span,
}

/// The columns that say when a row is valid.
#[derive(Clone, Debug, PartialEq)]
pub enum Validity {
    /// `VALID AT column`
    At(Name),
    /// `VALID FROM start [TO end]`
    From(Name, Option<Name>),
}

/// The change that an `ALTER TABLE` makes. The word `COLUMN` is optional.
#[derive(Clone, Debug, PartialEq)]
pub enum Alteration {
    /// `ADD [IF NOT EXISTS] name TYPE`
    AddColumn {
        /// The new column.
        column: ColumnDefinition,
        /// Whether an existing one is no error.
        if_not_exists: bool,
    },
    /// `DROP [IF EXISTS] name`
    DropColumn {
        /// The column.
        name: Name,
        /// Whether a missing one is no error.
        if_exists: bool,
    },
    /// `RENAME old TO new`
    RenameColumn(Name, Name),
    /// `RENAME TO new`
    RenameTable(Name),
    /// `SET VALID ...`, or `None` for `DROP VALID`.
    SetValidity(Option<Validity>),
}

/// `[VECTOR] INDEX ON table (column)`
#[derive(Clone, Debug, PartialEq)]
pub struct Index {
    /// Whether it finds nearest vectors, and not equal values.
    pub vector: bool,
    /// The table.
    pub table: Name,
    /// The property.
    pub column: Name,
}

/// `CREATE SUBGRAPH [IF NOT EXISTS] name AS path, ... [time]`
#[derive(Clone, Debug, PartialEq)]
pub struct CreateSubgraph {
    /// The subgraph's name.
    pub name: Name,
    /// Whether an existing one is no error.
    pub if_not_exists: bool,
    /// The patterns whose union it is.
    pub paths: Vec<PathPattern>,
    /// `AS OF` or `DURING`.
    pub time: Option<TimeClause>,
    /// The place of all that follows `AS`.
    pub definition: Span,
}

/// `COPY table FROM file [(key = value, ...)]`
#[derive(Clone, Debug, PartialEq)]
pub struct CopyFrom {
    /// The table to fill.
    pub table: Name,
    /// A string literal or a parameter.
    pub file: Expr,
    /// The options, with their keys in lower case. A bare `key` arrives as `key = true`.
    pub options: Vec<(Name, Expr)>,
}

/// `COPY source TO file [(key = value, ...)]`
#[derive(Clone, Debug, PartialEq)]
pub struct CopyTo {
    /// The rows to write.
    pub source: CopySource,
    /// A string literal or a parameter.
    pub file: Expr,
    /// The options, as in [`CopyFrom`].
    pub options: Vec<(Name, Expr)>,
}

/// The rows that a `COPY ... TO` writes.
#[derive(Clone, Debug, PartialEq)]
pub enum CopySource {
    /// A whole table.
    Table(Name),
    /// The rows of a query.
    Query(Query),
}
