//! Queries and their clauses.

use super::{Builder, Node, Result, literal};
use crate::ast::{
    Branch, Call, Clause, ClauseKind, Expr, ExprKind, Imports, LoadCsv, Match, Merge, Name,
    Projection, ProjectionItem, Query, RemoveItem, SetItem, SortKey, Yield, YieldItem,
};
use crate::limits::{MAX_CLAUSES, past_limit};
use crate::rules::Rule;

impl Builder {
    pub(super) fn query(&self, node: &Node) -> Result<Query> {
        let span = node.span();
        let union_all = node.find(Rule::union).is_some_and(|union| union.has(Rule::ALL));
        if let Some(odd) = node.all(Rule::union).find(|union| union.has(Rule::ALL) != union_all) {
            return Err(odd.error("`UNION` and `UNION ALL` cannot be mixed in one query"));
        }
        let (branches, shape) = self.descend(node, 1, || {
            self.measure(|| node.each(Rule::branch, |branch| self.branch(branch)))
        })?;
        self.adopt(shape.raised(span)?);
        Ok(Query { branches, union_all, span })
    }

    /// The query of one `MATCH` that the bare patterns in `node` stand for.
    pub(super) fn pattern_query(&self, node: &Node) -> Result<Query> {
        let span = node.span();
        let clauses = vec![Clause { kind: self.matching(node)?, span }];
        Ok(Query {
            branches: vec![Branch { subgraph: None, clauses, span }],
            union_all: false,
            span,
        })
    }

    fn branch(&self, node: &Node) -> Result<Branch> {
        Ok(Branch { subgraph: node.names().pop(), clauses: self.clauses(node)?, span: node.span() })
    }

    /// A run of `CREATE` clauses becomes one, so that a dump of any length is within the limit.
    fn clauses(&self, parent: &Node) -> Result<Vec<Clause>> {
        let mut clauses: Vec<Clause> = Vec::new();
        for clause in parent.all(Rule::clause) {
            let node = clause.first()?;
            match clauses.last_mut() {
                Some(Clause { kind: ClauseKind::Create(paths), span })
                    if node.rule() == Rule::create && !searches_graph(&node) =>
                {
                    paths.extend(self.paths(&node)?);
                    span.end = node.span().end;
                }
                _ => clauses.push(self.clause(&node)?),
            }
        }
        Ok(clauses)
    }

    fn foreach(&self, node: &Node) -> Result<ClauseKind> {
        use Rule::{create, delete, foreach, merge, remove, set};
        let writes = |clause: &Node| {
            [create, merge, set, remove, delete, foreach].into_iter().any(|rule| clause.has(rule))
        };
        if let Some(other) = node.all(Rule::clause).find(|clause| !writes(clause)) {
            let error = other.error("`FOREACH` takes only clauses that write");
            return Err(error.with_hint("use UNWIND, inside CALL (*) { ... } to keep the rows"));
        }
        // It runs as one subquery inside another.
        let (clauses, shape) = self.descend(node, 2, || self.measure(|| self.clauses(node)))?;
        self.adopt(shape.raised(node.span())?);
        Ok(ClauseKind::Foreach(node.variable(0)?, self.inner(node, 0)?, clauses))
    }

    fn clause(&self, node: &Node) -> Result<Clause> {
        let span = node.span();
        if self.clauses.replace(self.clauses.get() + 1) == MAX_CLAUSES {
            let message = format!("the statement has more than {MAX_CLAUSES} clauses");
            return Err(past_limit(span, message, "split it, or UNWIND a list of its data"));
        }
        let kind = match node.rule() {
            Rule::matching => self.matching(node)?,
            Rule::unwind => ClauseKind::Unwind(self.inner(node, 0)?, node.variable(0)?),
            Rule::with => ClauseKind::With(self.projection(node)?),
            Rule::returning => ClauseKind::Return(self.projection(node)?),
            Rule::create => ClauseKind::Create(self.paths(node)?),
            Rule::merge => self.merge(node)?,
            Rule::set => ClauseKind::Set(self.assignments(node)?),
            Rule::remove => ClauseKind::Remove(node.each(Rule::target, |item| self.removal(item))?),
            Rule::delete => ClauseKind::Delete {
                detach: node.has(Rule::DETACH),
                targets: self.expressions(node)?,
            },
            Rule::foreach => self.foreach(node)?,
            Rule::call => self.call(node)?,
            Rule::call_subquery => {
                ClauseKind::Subquery(imports(node), Box::new(self.query(&node.get(Rule::query)?)?))
            }
            Rule::load_csv => self.load_csv(node)?,
            _ => return Err(node.mismatch()),
        };
        Ok(Clause { kind, span })
    }

    fn matching(&self, node: &Node) -> Result<ClauseKind> {
        Ok(ClauseKind::Match(Box::new(Match {
            optional: node.has(Rule::OPTIONAL),
            paths: self.paths(node)?,
            time: self.time(node)?,
            filter: self.optional(node, Rule::filter)?,
        })))
    }

    fn projection(&self, clause: &Node) -> Result<Box<Projection>> {
        let node = &clause.get(Rule::projection)?;
        Ok(Box::new(Projection {
            distinct: node.has(Rule::DISTINCT),
            star: node.find(Rule::star).map(|star| star.span()),
            items: node.each(Rule::item, |item| self.item(item))?,
            order: node.each(Rule::sort_key, |key| {
                let descending = key.has(Rule::DESC) || key.has(Rule::DESCENDING);
                Ok(SortKey { expr: self.inner(key, 0)?, descending })
            })?,
            skip: self.optional(node, Rule::offset)?,
            limit: self.optional(node, Rule::limit)?,
            filter: self.optional(clause, Rule::filter)?,
        }))
    }

    fn item(&self, node: &Node) -> Result<ProjectionItem> {
        let expr = self.inner(node, 0)?;
        let alias = node.optional_variable(0);
        let column = match (&alias, &expr.kind) {
            (Some(Name { text, .. }), _) | (None, ExprKind::Variable(text)) => text.clone(),
            _ => node.source(expr.span).to_owned(),
        };
        Ok(ProjectionItem { expr, alias, column })
    }

    fn merge(&self, node: &Node) -> Result<ClauseKind> {
        let path = self.path(&node.get(Rule::path)?)?;
        let mut merge = Box::new(Merge { path, on_create: Vec::new(), on_match: Vec::new() });
        for action in node.all(Rule::merge_action) {
            let items =
                if action.has(Rule::CREATE) { &mut merge.on_create } else { &mut merge.on_match };
            items.extend(self.assignments(&action.get(Rule::set)?)?);
        }
        Ok(ClauseKind::Merge(merge))
    }

    fn assignments(&self, set: &Node) -> Result<Vec<SetItem>> {
        set.each(Rule::assignment, |node| {
            let target = self.expression(&node.first()?)?;
            let value = node.maybe(Rule::expression, |value| self.expression(value))?;
            let adds = node.has(Rule::plus_equals);
            let item = match (target.kind, value) {
                (ExprKind::Property(subject, key), Some(value)) if !adds => {
                    Some(SetItem::Property(*subject, key, value))
                }
                (ExprKind::Variable(text), Some(value)) => {
                    let item = if adds { SetItem::Update } else { SetItem::Replace };
                    Some(item(Name { text, span: target.span }, value))
                }
                (ExprKind::HasLabels(subject, labels), None) => {
                    as_variable(*subject).map(|variable| SetItem::Labels(variable, labels))
                }
                _ => None,
            };
            item.ok_or_else(|| {
                node.error("`SET` takes `n.key = value`, `n = map`, `n += map` or `n:Label`")
            })
        })
    }

    fn removal(&self, target: &Node) -> Result<RemoveItem> {
        let item = match self.expression(target)?.kind {
            ExprKind::Property(subject, key) => Some(RemoveItem::Property(*subject, key)),
            ExprKind::HasLabels(subject, labels) => {
                as_variable(*subject).map(|variable| RemoveItem::Labels(variable, labels))
            }
            _ => None,
        };
        item.ok_or_else(|| target.error("`REMOVE` takes `n.key` or `n:Label`"))
    }

    fn call(&self, node: &Node) -> Result<ClauseKind> {
        let mut procedure = node.name(0)?;
        for part in &node.names()[1..] {
            procedure.text.extend([".", &part.text]);
            procedure.span.end = part.span.end;
        }
        let items = node.each(Rule::yield_item, |item| {
            Ok(YieldItem { column: item.variable(0)?, alias: item.optional_variable(1) })
        })?;
        Ok(ClauseKind::Call(Box::new(Call {
            procedure,
            arguments: node.maybe(Rule::open, |_| self.expressions(node))?,
            yields: match node.find(Rule::star) {
                Some(star) => Some(Yield::All(star.span())),
                None => node.has(Rule::YIELD).then_some(Yield::Items(items)),
            },
            filter: self.optional(node, Rule::filter)?,
        })))
    }

    fn load_csv(&self, node: &Node) -> Result<ClauseKind> {
        Ok(ClauseKind::LoadCsv(Box::new(LoadCsv {
            with_headers: node.has(Rule::HEADERS),
            file: self.inner(node, 0)?,
            variable: node.variable(0)?,
            delimiter: node.maybe(Rule::string, |text| {
                Ok(Expr { kind: ExprKind::String(literal::string(text)?), span: text.span() })
            })?,
        })))
    }
}

/// Whether an expression in a clause holds a pattern, which sees what earlier clauses wrote.
fn searches_graph(clause: &Node) -> bool {
    let is_search =
        |part: Node| matches!(part.rule(), Rule::chain | Rule::shortest | Rule::subquery);
    let parts = clause.0.clone().into_inner().flatten().map(Node);
    parts.filter(|part| part.rule() == Rule::atom).any(|atom| atom.children().any(is_search))
}

fn imports(call: &Node) -> Imports {
    match call.find(Rule::imports) {
        None => Imports::ByWith,
        Some(list) if list.has(Rule::star) => Imports::All,
        Some(list) => Imports::Named(list.all(Rule::variable).map(|name| name.to_name()).collect()),
    }
}

fn as_variable(expr: Expr) -> Option<Name> {
    match expr.kind {
        ExprKind::Variable(text) => Some(Name { text, span: expr.span }),
        _ => None,
    }
}
