//! Statements.

use super::{Builder, Node, Result, literal};
use crate::SyntaxError;
use crate::ast::{
    Alteration, ColumnDefinition, CopyFrom, CopySource, CopyTo, CreateSubgraph, CreateTable, Expr,
    ExprKind, Index, Name, Object, Statement, StatementKind, TableKind, TypeName, Validity,
};
use crate::rules::Rule;

impl Builder {
    pub(super) fn statement(&self, node: &Node) -> Result<Statement> {
        let query = || self.query(&node.get(Rule::query)?);
        let file = || self.simple(&node.get(Rule::file)?);
        let options = || node.each(Rule::option, |option| self.option(option));
        let (if_exists, if_not_exists) = (node.has(Rule::if_exists), node.has(Rule::if_not_exists));
        let kind = match node.rule() {
            Rule::query => StatementKind::Query(self.query(node)?),
            Rule::explain if node.has(Rule::PROFILE) => StatementKind::Profile(query()?),
            Rule::explain => StatementKind::Explain(query()?),
            Rule::create_table => StatementKind::CreateTable(Box::new(CreateTable {
                name: node.name(0)?,
                if_not_exists,
                kind: table_kind(node)?,
                columns: node.each(Rule::column, column)?,
                validity: node.maybe(Rule::validity, validity)?,
            })),
            Rule::alter_table => {
                StatementKind::AlterTable(node.name(0)?, Box::new(alteration(node)?))
            }
            Rule::create_index => StatementKind::CreateIndex { index: index(node)?, if_not_exists },
            Rule::drop_index => StatementKind::DropIndex { index: index(node)?, if_exists },
            Rule::create_subgraph => StatementKind::CreateSubgraph(Box::new(CreateSubgraph {
                name: node.name(0)?,
                if_not_exists,
                paths: self.paths(node)?,
                time: self.time(node)?,
                definition: crate::Span { end: node.span().end, ..node.get(Rule::path)?.span() },
            })),
            Rule::drop => {
                StatementKind::Drop { object: object(node), name: node.name(0)?, if_exists }
            }
            Rule::copy_from => StatementKind::CopyFrom(Box::new(CopyFrom {
                table: node.name(0)?,
                file: file()?,
                options: options()?,
            })),
            Rule::copy_to => StatementKind::CopyTo(Box::new(CopyTo {
                source: match node.names().pop() {
                    Some(table) => CopySource::Table(table),
                    None => CopySource::Query(query()?),
                },
                file: file()?,
                options: options()?,
            })),
            Rule::backup => StatementKind::Backup(file()?),
            Rule::export => StatementKind::ExportDatabase(file()?, options()?),
            Rule::import => StatementKind::ImportDatabase(file()?),
            Rule::begin => StatementKind::Begin { read_only: node.has(Rule::ONLY) },
            Rule::COMMIT => StatementKind::Commit,
            Rule::ROLLBACK => StatementKind::Rollback,
            Rule::CHECKPOINT => StatementKind::Checkpoint,
            _ => return Err(node.mismatch()),
        };
        Ok(Statement { kind, span: node.span() })
    }

    fn option(&self, node: &Node) -> Result<(Name, Expr)> {
        let mut key = node.name(0)?;
        key.text.make_ascii_lowercase();
        let value = node.maybe(Rule::expression, |value| self.expression(value))?;
        let value = value.unwrap_or(Expr { kind: ExprKind::Bool(true), span: key.span });
        Ok((key, value))
    }
}

fn table_kind(table: &Node) -> Result<TableKind> {
    if !table.has(Rule::NODE) {
        table
            .each(Rule::column, |column| refuse_key(column, "an edge table has no primary key"))?;
        let is_limit = |rule: &Node| !rule.text().eq_ignore_ascii_case("many_many");
        if let Some(limit) = table.all(Rule::multiplicity).find(is_limit) {
            let error = limit.error("a table cannot limit how many edges a node has");
            return Err(error.with_hint("leave this out: every edge table is MANY_MANY"));
        }
        let ends = table.each(Rule::ends, |ends| Ok((ends.name(0)?, ends.name(1)?)))?;
        return Ok(TableKind::Edge { ends });
    }
    let mut keys = table.children().filter(|field| field.has(Rule::PRIMARY));
    let key = keys.next().map(|field| field.name(0)).transpose()?;
    match keys.next() {
        Some(second) => Err(second.error("a table has only one primary key")),
        None => Ok(TableKind::Node { key }),
    }
}

fn refuse_key(column: &Node, reason: &str) -> Result<()> {
    match column.find(Rule::PRIMARY) {
        Some(primary) => {
            Err(SyntaxError::new(primary.span().to(column.get(Rule::KEY)?.span()), reason))
        }
        None => Ok(()),
    }
}

fn column(node: &Node) -> Result<ColumnDefinition> {
    let type_name = node.get(Rule::type_name)?;
    let data_type = TypeName {
        base: type_name.first()?.to_name(),
        dimensions: type_name
            .each(Rule::dimension, |size| size.maybe(Rule::digits, literal::count))?,
        span: type_name.span(),
    };
    Ok(ColumnDefinition { name: node.name(0)?, data_type })
}

fn validity(node: &Node) -> Result<Validity> {
    let start = node.name(0)?;
    Ok(if node.has(Rule::AT) {
        Validity::At(start)
    } else {
        Validity::From(start, node.names().into_iter().nth(1))
    })
}

fn alteration(statement: &Node) -> Result<Alteration> {
    let node = statement.children().last().ok_or_else(|| statement.mismatch())?;
    Ok(match node.rule() {
        Rule::add_column => {
            let definition = node.get(Rule::column)?;
            refuse_key(&definition, "a primary key cannot be added to a table")?;
            let if_not_exists = node.has(Rule::if_not_exists);
            Alteration::AddColumn { column: column(&definition)?, if_not_exists }
        }
        Rule::drop_column => {
            Alteration::DropColumn { name: node.name(0)?, if_exists: node.has(Rule::if_exists) }
        }
        Rule::rename_column => Alteration::RenameColumn(node.name(0)?, node.name(1)?),
        Rule::rename_table => Alteration::RenameTable(node.name(0)?),
        _ => Alteration::SetValidity(node.maybe(Rule::validity, validity)?),
    })
}

fn index(node: &Node) -> Result<Index> {
    Ok(Index { vector: node.has(Rule::VECTOR), table: node.name(0)?, column: node.name(1)? })
}

fn object(drop: &Node) -> Object {
    if drop.has(Rule::TABLE) {
        Object::Table
    } else if drop.has(Rule::SUBGRAPH) {
        Object::Subgraph
    } else {
        Object::Result
    }
}
