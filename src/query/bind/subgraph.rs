//! Binds the definition of a subgraph.
//!
//! Each edge of each path, with its two ends, is matched by itself. So whether an edge belongs
//! depends on nothing but the edge and its ends, and can be tested alone.

use std::slice;

use ballroom_grammar::ast::{self, TimeClauseKind};
use ballroom_storage::{ColumnType, Value};

use super::matching::without_validity;
use super::{Binder, syntax};
use crate::error::{Error, ErrorKind, Result};
use crate::query::plan::{Builder, Expr, Hop, MemberTest, Plan, Sliding, Subgraph, is_observed};

/// Each path of a definition as a plan and as a test, and the types of the validity times in them.
#[derive(Default)]
struct Parts {
    plans: Vec<Plan>,
    tests: Vec<MemberTest>,
    time_types: Vec<ColumnType>,
}

impl Binder<'_> {
    /// The subgraph with this name. Errors have no place, as its text is not the statement's.
    pub fn stored_subgraph(&self, name: &str) -> Result<Subgraph> {
        let catalog = self.snapshot.catalog();
        let stored = catalog.subgraph(name).ok_or_else(|| {
            Error::new(ErrorKind::Name, format!("there is no subgraph `{name}`"))
                .suggesting(name, catalog.subgraphs().iter().map(|subgraph| &subgraph.name))
        })?;
        let statement = ballroom_grammar::parse(&stored.definition).map(|parsed| parsed.kind);
        let Ok(ast::StatementKind::CreateSubgraph(definition)) = statement else {
            let message = format!("the definition of the subgraph `{name}` cannot be read");
            return Err(Error::new(ErrorKind::Storage, message));
        };
        let mut binder = Binder::new(self.snapshot, self.procedures, self.evaluate);
        binder.subgraph(&definition).map_err(|error| Subgraph::blame(name, &error))
    }

    pub fn subgraph(&mut self, definition: &ast::CreateSubgraph) -> Result<Subgraph> {
        self.is_definition = true;
        let (name, paths) = (definition.name.text.as_str().into(), split(&definition.paths)?);
        let Some(time) = &definition.time else {
            let Parts { plans: parts, tests, .. } = self.parts(&paths)?;
            return Ok(Subgraph { name, parts, tests, sliding: None });
        };
        let last = match &time.kind {
            TimeClauseKind::Last(length) => Some(self.expr(length)?.expr),
            _ => {
                self.view.window = self.window(time)?;
                None
            }
        };
        let Parts { plans: parts, tests, time_types } = self.parts(&paths)?;
        if time_types.is_empty() {
            return Err(without_validity(time.span));
        }
        let sliding = last.map(|length| self.sliding(&length, &paths, &time_types)).transpose()?;
        Ok(Subgraph { name, parts, tests, sliding })
    }

    fn sliding(
        &mut self,
        expr: &Expr,
        paths: &[ast::PathPattern],
        time_types: &[ColumnType],
    ) -> Result<Sliding> {
        let length = (self.evaluate)(expr)?;
        let refuse = |kind, message: &str| Err(Error::new(kind, message).at(expr.span));
        let parts = match &length {
            Value::Int(length) if time_types.iter().all(|time| *time == ColumnType::Int) => {
                vec![*length]
            }
            Value::Duration(length) if !time_types.contains(&ColumnType::Int) => {
                vec![length.months, length.days, length.seconds, length.nanos.into()]
            }
            _ => {
                let message = "DURING LAST takes a duration where times are dates or timestamps, \
                               and an integer where they are INT64";
                return refuse(ErrorKind::Type, message);
            }
        };
        if parts.iter().any(|part| *part < 0) || parts.iter().all(|part| *part == 0) {
            return refuse(ErrorKind::Argument, "the length of DURING LAST must be positive");
        }
        let bounds = [self.slots.add(None), self.slots.add(None)];
        self.view.window = bounds.map(|bound| Expr::slot(bound, expr.span)).into();
        let Parts { plans: parts, tests, .. } = self.parts(paths)?;
        Ok(Sliding { length, parts, tests, bounds })
    }

    fn parts(&mut self, paths: &[ast::PathPattern]) -> Result<Parts> {
        let mut parts = Parts::default();
        for path in paths {
            let mut pattern = self.pattern(slice::from_ref(path), None)?;
            pattern.edges.iter_mut().for_each(|edge| self.leave_out_predicted(&mut edge.hop));
            self.scope.variables.truncate(0);
            parts.time_types.extend(self.time_types(&pattern));
            parts.tests.push(MemberTest::of(&pattern));
            let (elements, mut builder) = (pattern.introduced(), Builder::default());
            self.join(pattern)?.into_iter().for_each(|step| builder.step(step));
            parts.plans.push(builder.finish(elements).0);
        }
        Ok(parts)
    }

    /// Only a pattern that names their type takes predicted edges.
    fn leave_out_predicted(&self, hop: &mut Hop) {
        let tables = self.snapshot.catalog().edge_tables();
        if hop.types.is_empty() && !tables.iter().all(is_observed) {
            let observed = tables.iter().filter(|it| is_observed(it)).map(|it| it.name.clone());
            // No type has an empty name, and an empty list would take them all.
            hop.types = observed.chain(["".into()]).collect();
        }
    }
}

/// Paths of one edge or none. A variable that comes again stands for its first node pattern.
fn split(paths: &[ast::PathPattern]) -> Result<Vec<ast::PathPattern>> {
    let mut named: Vec<ast::NodePattern> = Vec::new();
    let mut described = |node: &ast::NodePattern| -> Result<ast::NodePattern> {
        let ast::NodePattern { variable, labels, any_label, properties, filter, span } = node;
        let Some(first) = named.iter().find(|first| first.variable == *variable) else {
            named.extend(variable.as_ref().map(|_| node.clone()));
            return Ok(node.clone());
        };
        let is_same = labels.is_empty() || *labels == first.labels;
        if !is_same || !any_label.is_empty() || properties.is_some() || filter.is_some() {
            let error = syntax("this variable already stands for another node pattern", *span);
            return Err(
                error.with_hint("write it bare to repeat that pattern, or give it a new name")
            );
        }
        Ok(first.clone())
    };
    let mut parts = Vec::new();
    for path in paths {
        let is_walk = path.steps.iter().any(|(edge, _)| edge.length.is_some());
        if is_walk || path.shortest.is_some() || path.variable.is_some() {
            let message = "a subgraph is made of nodes and single edges, not of paths";
            return Err(syntax(message, path.span));
        }
        let mut start = described(&path.start)?;
        if path.steps.is_empty() {
            parts.push(ast::PathPattern { start: start.clone(), ..path.clone() });
        }
        for (edge, node) in &path.steps {
            let end = described(node)?;
            let (start, steps) =
                (std::mem::replace(&mut start, end.clone()), vec![(edge.clone(), end)]);
            parts.push(ast::PathPattern {
                variable: None,
                shortest: None,
                start,
                steps,
                span: path.span,
            });
        }
    }
    Ok(parts)
}
