//! Binds the patterns of `MATCH`.
//!
//! Everything that limits a match becomes a predicate: property maps, `WHERE`, the time clause,
//! the subgraph, and the rule that one edge never fills two places.

use std::sync::Arc;

use ballroom_grammar::Span;
use ballroom_grammar::ast::{self, BinaryOp, ExprKind, TimeClauseKind};
use ballroom_storage::{ColumnType, Value};

use super::names::Sort;
use super::scope::{Type, Typed};
use super::shortest::{filter_walks_early, refuse_filters_on_shortest};
use super::{Binder, syntax, texts};
use crate::error::{Error, ErrorKind, Result};
use crate::query::plan::{
    self, Builder, Expr, Hop, Op, Optional, Pattern, PatternEdge, PatternNode, Repeat, Slot, Step,
    StepKind,
};

/// The most nodes and edges in one `MATCH`. Each is a level of recursion when it runs.
const MAX_ELEMENTS: usize = 256;

/// What is written in the brackets of each element, until every variable has been declared.
#[derive(Default)]
struct Conditions<'p> {
    nodes: Vec<(usize, &'p ast::NodePattern)>,
    edges: Vec<&'p ast::EdgePattern>,
}

/// The error for a time clause that could select nothing.
pub fn without_validity(span: Span) -> Error {
    Error::new(ErrorKind::Semantic, "nothing in this pattern has a validity time")
        .at(span)
        .with_hint("give a table one with ALTER TABLE ... SET VALID AT or SET VALID FROM")
}

impl Binder<'_> {
    pub(super) fn matching(&mut self, clause: &ast::Match, builder: &mut Builder) -> Result<()> {
        let pattern =
            self.timed_pattern(&clause.paths, clause.time.as_ref(), clause.filter.as_ref())?;
        let introduced = pattern.introduced();
        let steps = self.join(pattern)?.into_iter();
        if clause.optional {
            let (steps, origin) = (steps.map(Step::from).collect(), self.slots.add(None));
            builder.step(StepKind::Optional(Optional { steps, origin, introduced }));
        } else {
            steps.for_each(|step| builder.step(step));
        }
        Ok(())
    }

    /// Patterns inside the filter share the time clause.
    pub(super) fn timed_pattern(
        &mut self,
        paths: &[ast::PathPattern],
        time: Option<&ast::TimeClause>,
        filter: Option<&ast::Expr>,
    ) -> Result<Pattern> {
        let Some(time) = time else { return self.pattern(paths, filter) };
        let window = self.window(time)?;
        let inherited = std::mem::replace(&mut self.view.window, window);
        self.names.has_time_clause = true;
        let pattern = self.pattern(paths, filter)?;
        self.view.window = inherited;
        if self.time_types(&pattern).is_empty() {
            return Err(without_validity(time.span));
        }
        Ok(pattern)
    }

    /// The instant or the two bounds of a time clause.
    pub(super) fn window(&mut self, time: &ast::TimeClause) -> Result<Vec<Expr>> {
        let bounds = match &time.kind {
            TimeClauseKind::AsOf(instant) => vec![instant],
            TimeClauseKind::During(from, to) => vec![from, to],
            TimeClauseKind::Last(_) => {
                let error = syntax("DURING LAST belongs in CREATE SUBGRAPH", time.span);
                return Err(error.with_hint("define the subgraph, then read it with USE"));
            }
        };
        bounds.into_iter().map(|bound| Ok(self.expr(bound)?.expr)).collect()
    }

    pub(super) fn join(&mut self, pattern: Pattern) -> Result<Vec<StepKind>> {
        plan::join(pattern, self.snapshot, &mut self.slots, self.optimizes)
    }

    /// The types of the validity times that the pattern could meet.
    pub(super) fn time_types(&self, pattern: &Pattern) -> Vec<ColumnType> {
        let catalog = self.snapshot.catalog();
        let sets = || pattern.edges.iter().flat_map(|edge| &edge.sets);
        let nodes = (pattern.nodes.iter().flat_map(|node| node.tables.iter().copied()))
            .chain(sets().flat_map(|set| [set.from, set.to]))
            .filter_map(|id| catalog.node_table_by_id(id)?.time_type());
        let edges = (catalog.edge_sets().filter(|(_, set)| sets().any(|used| used == set)))
            .filter_map(|(table, _)| table.time_type());
        nodes.chain(edges).cloned().collect()
    }

    /// Declares the variables of these paths, and gives all that a match must satisfy.
    pub(super) fn pattern(
        &mut self,
        paths: &[ast::PathPattern],
        filter: Option<&ast::Expr>,
    ) -> Result<Pattern> {
        let (mut pattern, mut conditions) = (Pattern::default(), Conditions::default());
        let first_new = self.scope.variables.len();
        for path in paths {
            self.path(path, &mut pattern, &mut conditions)?;
        }
        pattern.infer_tables(self.snapshot);
        for variable in &mut self.scope.variables[first_new..] {
            if let Some(node) = pattern.nodes.iter().find(|node| node.slot == variable.slot) {
                variable.kind = Type::Node(Some(node.tables.clone()));
            } else if let Some(edge) = pattern.edges.iter().find(|e| e.hop.edge == variable.slot) {
                let kind = Type::Edge(Some(edge.sets.clone()));
                variable.kind = if edge.repeat.is_some() { Type::list_of(kind) } else { kind };
            }
        }
        self.limit_to_view(&mut pattern);
        let first_written = pattern.predicates.len();
        for (position, written) in conditions.nodes {
            let node = &pattern.nodes[position];
            let kind = Type::Node(Some(node.tables.clone()));
            let element = Typed { expr: Expr::slot(node.slot, written.span), kind };
            pattern.predicates.extend(has_any_label(&element.expr, &texts(&written.any_label)));
            let found = self.conditions(element, &written.properties, &written.filter)?;
            pattern.predicates.extend(found);
        }
        for (position, written) in conditions.edges.into_iter().enumerate() {
            self.edge_conditions(position, written, &mut pattern)?;
        }
        if let Some(filter) = filter {
            self.predicate(filter)?.split_conjunction(&mut pattern.predicates);
        }
        filter_walks_early(&mut pattern);
        refuse_filters_on_shortest(&pattern, &pattern.predicates[first_written..])?;
        require_distinct_edges(&mut pattern);
        Ok(pattern)
    }

    fn path<'p>(
        &mut self,
        path: &'p ast::PathPattern,
        pattern: &mut Pattern,
        conditions: &mut Conditions<'p>,
    ) -> Result<()> {
        if path.shortest.is_some() && path.steps.len() != 1 {
            return Err(syntax(
                "a shortest path has one edge pattern, as in (a)-[*]-(b)",
                path.span,
            ));
        }
        let mut left = self.node(&path.start, pattern)?;
        conditions.nodes.push((left, &path.start));
        let mut parts = vec![Expr::slot(pattern.nodes[left].slot, path.span)];
        for (edge, node) in &path.steps {
            let is_repeated = |name: &ast::Name| {
                conditions.edges.iter().any(|earlier| earlier.variable.as_ref() == Some(name))
            };
            if let Some(name) = edge.variable.as_ref().filter(|name| is_repeated(name)) {
                let message = format!("the edge `{name}` cannot fill two places in one MATCH");
                return Err(syntax(message, name.span));
            }
            let mut bound = self.edge(edge, path.shortest, pattern)?;
            let right = self.node(node, pattern)?;
            (bound.left, bound.right, left) = (left, right, right);
            parts.extend(
                [bound.hop.edge, pattern.nodes[right].slot].map(|s| Expr::slot(s, path.span)),
            );
            pattern.edges.push(bound);
            conditions.edges.push(edge);
            conditions.nodes.push((right, node));
        }
        if let Some(name) = &path.variable {
            pattern
                .paths
                .push((self.declare(name, Type::Path)?, Expr::new(Op::Path, parts, path.span)));
        }
        Ok(())
    }

    /// The variable that an element's name already stands for, which `test` says it could be.
    pub(super) fn existing(
        &self,
        name: Option<&ast::Name>,
        role: &str,
        test: impl Fn(&Type) -> bool,
    ) -> Result<Option<(Slot, Type)>> {
        let Some((name, variable)) = name.and_then(|n| Some((n, self.scope.get(&n.text)?))) else {
            return Ok(None);
        };
        if !variable.kind.is_unknown() && !test(&variable.kind) {
            return Err(syntax(format!("`{name}` is {}, not {role}", variable.kind), name.span));
        }
        Ok(Some((variable.slot, variable.kind.clone())))
    }

    /// The node's position in the pattern.
    fn node(&mut self, node: &ast::NodePattern, pattern: &mut Pattern) -> Result<usize> {
        if pattern.nodes.len() + pattern.edges.len() >= MAX_ELEMENTS {
            let message = format!("one MATCH can have at most {MAX_ELEMENTS} nodes and edges");
            return Err(Error::new(ErrorKind::Limit, message).at(node.span));
        }
        let (name, labels) = (node.variable.as_ref(), texts(&node.labels));
        let any_label = texts(&node.any_label);
        self.names.read(Sort::Label, labels.iter().chain(&any_label));
        let existing = self.existing(name, "a node", |kind| matches!(kind, Type::Node(_)))?;
        let is_bound = existing.is_some();
        let (slot, kind) = match existing {
            Some(existing) => existing,
            None => (self.declare_element(name, Type::Node(None))?, Type::Any),
        };
        if let Some(position) = pattern.nodes.iter().position(|known| known.slot == slot) {
            pattern.nodes[position].labels.extend(labels);
            return Ok(position);
        }
        let catalog = self.snapshot.catalog();
        let choice: Option<Vec<_>> =
            any_label.iter().map(|label| Some(catalog.node_table(label)?.id)).collect();
        let tables = match kind {
            Type::Node(Some(tables)) => tables,
            _ => (choice.filter(|tables| !tables.is_empty()))
                .unwrap_or_else(|| catalog.node_tables().iter().map(|table| table.id).collect()),
        };
        pattern.nodes.push(PatternNode { slot, is_bound, labels, tables, span: node.span });
        Ok(pattern.nodes.len() - 1)
    }

    /// The edge, whose ends are still to be filled in.
    fn edge(
        &mut self,
        edge: &ast::EdgePattern,
        shortest: Option<ast::Shortest>,
        pattern: &mut Pattern,
    ) -> Result<PatternEdge> {
        let (name, types, span) = (edge.variable.as_ref(), texts(&edge.types), edge.span);
        self.names.read(Sort::EdgeType, &types);
        let length = edge.length.or(shortest.map(|_| ast::Length { min: 1, max: Some(1) }));
        let (slot, is_bound) = if length.is_none() {
            match self.existing(name, "an edge", |kind| matches!(kind, Type::Edge(_)))? {
                Some((slot, _)) => (slot, true),
                None => (self.declare_element(name, Type::Edge(None))?, false),
            }
        } else {
            match self.existing(name, "a list of edges", |kind| matches!(kind, Type::List(_)))? {
                Some((given, _)) => {
                    let found = self.slots.add(None);
                    let [left, right] = [found, given].map(|slot| Expr::slot(slot, span));
                    pattern.predicates.push(Expr::binary(BinaryOp::Equal, left, right));
                    (found, false)
                }
                None => (self.declare_element(name, Type::list_of(Type::Edge(None)))?, false),
            }
        };
        if shortest.is_some() && length.is_some_and(|length| length.min > 1) {
            return Err(syntax("a shortest path's least length must be 0 or 1", span));
        }
        let repeat = length.map(|length| Repeat {
            min: length.min,
            max: length.max.unwrap_or(u64::MAX),
            shortest,
            each: self.slots.add(name.map(|name| name.text.as_str())),
            filters: Vec::new(),
        });
        let hop = Hop { edge: slot, types, direction: edge.direction, span };
        Ok(PatternEdge { hop, is_bound, left: 0, right: 0, repeat, sets: Vec::new() })
    }

    /// In the brackets of a variable-length edge, its name stands for each edge in turn.
    fn edge_conditions(
        &mut self,
        position: usize,
        written: &ast::EdgePattern,
        pattern: &mut Pattern,
    ) -> Result<()> {
        let edge = &mut pattern.edges[position];
        let kind = Type::Edge(Some(edge.sets.clone()));
        let (slot, predicates) = match &mut edge.repeat {
            Some(repeat) => (repeat.each, &mut repeat.filters),
            None => (edge.hop.edge, &mut pattern.predicates),
        };
        let variables = self.scope.variables.len();
        self.scope.variables.extend(written.variable.iter().map(|name| super::Variable {
            name: name.text.clone(),
            slot,
            kind: kind.clone(),
        }));
        let element = Typed { expr: Expr::slot(slot, written.span), kind };
        predicates.extend(self.conditions(element, &written.properties, &written.filter)?);
        self.scope.variables.truncate(variables);
        Ok(())
    }

    fn conditions(
        &mut self,
        element: Typed,
        properties: &Option<ast::Expr>,
        filter: &Option<ast::Expr>,
    ) -> Result<Vec<Expr>> {
        let mut predicates = Vec::new();
        if let Some(properties) = properties {
            let ExprKind::Map(entries) = &properties.kind else {
                let error =
                    syntax("a parameter cannot give the properties to match", properties.span);
                return Err(error.with_hint("name each one, as in {id: $row.id}"));
            };
            for (key, value) in entries {
                let property = self.property(element.clone(), &key.text, key.span)?;
                let value = self.expr(value)?;
                predicates.push(self.compare(BinaryOp::Equal, property, value)?);
            }
        }
        if let Some(filter) = filter {
            self.predicate(filter)?.split_conjunction(&mut predicates);
        }
        Ok(predicates)
    }

    /// An edge in the view vouches for its ends, so only a node that no edge meets is tested itself.
    fn limit_to_view(&self, pattern: &mut Pattern) {
        let tests = |element: Slot, ops: &[Op], span: Span| {
            let (element, window) = (Expr::slot(element, span), &self.view.window);
            let args: Vec<_> = [element.clone()].into_iter().chain(window.clone()).collect();
            let ops = ops.iter().filter(|_| !window.is_empty());
            let in_time = ops.map(|op| Expr::new(op.clone(), args.clone(), window[0].span));
            let subgraph = self.view.subgraph.clone().map(|s| element.wrap(Op::InSubgraph(s)));
            subgraph.into_iter().chain(in_time).collect::<Vec<_>>()
        };
        for edge in &mut pattern.edges {
            let (slot, predicates) = match &mut edge.repeat {
                Some(repeat) => (repeat.each, &mut repeat.filters),
                None => (edge.hop.edge, &mut pattern.predicates),
            };
            predicates.extend(tests(slot, &[Op::Visible, Op::EndsVisible], edge.hop.span));
        }
        for (position, node) in pattern.nodes.iter().enumerate() {
            let meeting = || pattern.edges.iter().filter(|e| [e.left, e.right].contains(&position));
            if meeting().any(|edge| edge.repeat.as_ref().is_none_or(|repeat| repeat.min > 0)) {
                continue;
            }
            // What still meets it are walks that may be empty.
            let or_walked = |test: Expr, walk: &PatternEdge| {
                let empty = Expr::constant(Vec::<Value>::new(), node.span);
                let walk = Expr::slot(walk.hop.edge, node.span);
                Expr::binary(BinaryOp::Or, Expr::binary(BinaryOp::NotEqual, walk, empty), test)
            };
            let own = tests(node.slot, &[Op::Visible], node.span).into_iter();
            pattern.predicates.extend(own.map(|test| meeting().fold(test, or_walked)));
        }
    }
}

/// A balanced tree of `OR`s, or nothing if there are no labels.
fn has_any_label(node: &Expr, labels: &[Arc<str>]) -> Option<Expr> {
    if labels.len() <= 1 {
        return Some(node.clone().wrap(Op::HasLabels(vec![labels.first()?.clone()])));
    }
    let (left, right) = labels.split_at(labels.len() / 2);
    Some(Expr::binary(BinaryOp::Or, has_any_label(node, left)?, has_any_label(node, right)?))
}

fn require_distinct_edges(pattern: &mut Pattern) {
    for (position, PatternEdge { hop, .. }) in pattern.edges.iter().enumerate() {
        for PatternEdge { hop: earlier, .. } in &pattern.edges[..position] {
            if hop.types.is_empty() || hop.types.iter().any(|name| earlier.accepts(name)) {
                let args = [earlier.edge, hop.edge].map(|slot| Expr::slot(slot, hop.span));
                pattern.predicates.push(Expr::new(Op::Disjoint, args, hop.span));
            }
        }
    }
}
