//! Binds `CREATE`, `MERGE`, `SET`, `REMOVE` and `DELETE`.

use std::sync::Arc;

use ballroom_grammar::Span;
use ballroom_grammar::ast::{self, Direction, RemoveItem, SetItem};
use ballroom_storage::{Map, Value};

use super::expression::has_properties;
use super::scope::Type;
use super::{Binder, syntax, texts};
use crate::error::{Error, ErrorKind, Result};
use crate::query::plan::{
    Expr, GraphFunction, Merge, Op, Page, Pipeline, Sink, Slot, Step, Update, UpdateKind, Updates,
};

/// The slots that `MERGE` has chosen for a path's nodes and edges, in the order written.
type Chosen<'s> = Option<&'s [Slot]>;

impl Binder<'_> {
    pub(super) fn create(&mut self, paths: &[ast::PathPattern]) -> Result<Updates> {
        let mut items = Vec::new();
        for path in paths {
            self.create_path(path, None, &mut items)?;
        }
        Ok(Updates { items, ..Updates::default() })
    }

    /// The pattern is bound twice, to match and to create, and both fill the same slots.
    pub(super) fn merge(&mut self, merge: &ast::Merge) -> Result<Merge> {
        // A match that a subgraph hid would be created again, so the whole graph is searched.
        let (before, view) = (self.scope.clone(), std::mem::take(&mut self.view));
        let span = merge.path.span;
        let name = merge.path.variable.clone().unwrap_or(ast::Name { text: String::new(), span });
        let named = ast::PathPattern { variable: Some(name), ..merge.path.clone() };
        let mut pattern = self.pattern(&[named], None)?;
        self.view = view;
        let (path, parts) = pattern.paths[0].clone();
        let chosen: Vec<_> = parts.args.iter().filter_map(Expr::as_slot).chain([path]).collect();
        if merge.path.variable.is_none() {
            self.scope.variables.truncate(self.scope.variables.len() - 1);
            pattern.paths.clear();
        }
        let steps = self.join(pattern)?.into_iter().map(Step::from).collect();

        let (after, mut items) = (std::mem::replace(&mut self.scope, before), Vec::new());
        self.create_path(&merge.path, Some(&chosen), &mut items)?;
        self.scope = after;
        Ok(Merge {
            matcher: Pipeline { steps, sink: Sink::Collect, page: Page::default() },
            create: Updates { items, ..Updates::default() },
            on_create: self.set(&merge.on_create)?,
            on_match: self.set(&merge.on_match)?,
        })
    }

    fn create_path(
        &mut self,
        path: &ast::PathPattern,
        chosen: Chosen,
        items: &mut Vec<Update>,
    ) -> Result<()> {
        if path.shortest.is_some() {
            return Err(syntax("a shortest path cannot be created", path.span));
        }
        let slot_at = |position: usize| chosen.map(|slots| slots[position]);
        let mut parts =
            vec![self.create_node(&path.start, slot_at(0), path.steps.is_empty(), items)?];
        for (edge, node) in &path.steps {
            let position = parts.len();
            let (left, right) =
                (parts[position - 1], self.create_node(node, slot_at(position + 1), false, items)?);
            let ends = match edge.direction {
                Direction::Left => [right, left],
                Direction::Right => [left, right],
                Direction::Either if chosen.is_some() => [left, right],
                Direction::Either => {
                    return Err(syntax("a new edge needs one direction: --> or <--", edge.span));
                }
            };
            parts.extend([self.create_edge(edge, slot_at(position), ends, items)?, right]);
        }
        if let Some(name) = &path.variable {
            let slot = self.declare_new(Some(name), Type::Path, slot_at(parts.len()))?;
            let parts: Vec<_> = parts.iter().map(|part| Expr::slot(*part, path.span)).collect();
            let args = vec![Expr::new(Op::Path, parts, path.span)];
            items.push(Update { kind: UpdateKind::NamePath(slot), args, span: path.span });
        }
        Ok(())
    }

    fn declare_new(
        &mut self,
        name: Option<&ast::Name>,
        kind: Type,
        chosen: Option<Slot>,
    ) -> Result<Slot> {
        let slot = self.declare_element(name, kind)?;
        if let (Some(chosen), Some(_), Some(variable)) =
            (chosen, name, self.scope.variables.last_mut())
        {
            variable.slot = chosen;
        }
        Ok(chosen.unwrap_or(slot))
    }

    fn create_node(
        &mut self,
        node: &ast::NodePattern,
        chosen: Option<Slot>,
        is_alone: bool,
        items: &mut Vec<Update>,
    ) -> Result<Slot> {
        if !node.any_label.is_empty() {
            return Err(syntax("a new node cannot have a choice of labels: write :A:B", node.span));
        }
        let name = node.variable.as_ref();
        let is_bare = node.labels.is_empty() && node.properties.is_none() && node.filter.is_none();
        if is_bare
            && !is_alone
            && let Some((slot, _)) =
                self.existing(name, "a node", |k| matches!(k, Type::Node(_)))?
        {
            return Ok(slot);
        }
        let args = vec![self.new_properties(&node.properties, &node.filter, node.span)?];
        let labels = texts(&node.labels);
        self.names.write(&labels);
        let table = labels.iter().find_map(|label| self.snapshot.catalog().node_table(label));
        let kind = Type::Node(Some(table.iter().map(|table| table.id).collect()));
        let slot = self.declare_new(name, kind, chosen)?;
        items.push(Update {
            kind: UpdateKind::CreateNode { node: slot, labels },
            args,
            span: node.span,
        });
        Ok(slot)
    }

    fn create_edge(
        &mut self,
        edge: &ast::EdgePattern,
        chosen: Option<Slot>,
        ends: [Slot; 2],
        items: &mut Vec<Update>,
    ) -> Result<Slot> {
        let span = edge.span;
        let mut args = vec![self.new_properties(&edge.properties, &edge.filter, span)?];
        args.extend(ends.map(|end| Expr::slot(end, span)));
        let slot =
            self.declare_new(edge.variable.as_ref(), Type::Edge(Some(Vec::new())), chosen)?;
        if edge.length.is_some() {
            return Err(syntax("a variable-length edge cannot be created", span));
        }
        let Ok([edge_type]) = <[_; 1]>::try_from(texts(&edge.types)) else {
            return Err(syntax("a new edge needs exactly one type, as in -[:KNOWS]->", span));
        };
        self.names.write([&edge_type]);
        items.push(Update { kind: UpdateKind::CreateEdge { edge: slot, edge_type }, args, span });
        Ok(slot)
    }

    fn new_properties(
        &mut self,
        properties: &Option<ast::Expr>,
        filter: &Option<ast::Expr>,
        span: Span,
    ) -> Result<Expr> {
        if let Some(filter) = filter {
            return Err(syntax("a pattern that creates cannot have a WHERE", filter.span));
        }
        match properties {
            Some(properties) => self.written_map(properties),
            None => Ok(Expr::constant(Map::new(), span)),
        }
    }

    /// A map whose keys become properties.
    fn written_map(&mut self, map: &ast::Expr) -> Result<Expr> {
        match &map.kind {
            ast::ExprKind::Map(entries) => {
                entries.iter().for_each(|(key, _)| _ = self.written_key(key));
            }
            _ => self.names.writes_any_property = true,
        }
        Ok(self.expr(map)?.require("a map", has_properties)?.expr)
    }

    fn written_key(&mut self, key: &ast::Name) -> Arc<str> {
        let key = Arc::from(key.text.as_str());
        self.names.write([&key]);
        key
    }

    pub(super) fn set(&mut self, items: &[SetItem]) -> Result<Updates> {
        let items = items.iter().map(|item| match item {
            SetItem::Property(subject, key, value) => {
                let value = self.expr(value)?.expr;
                self.set_property(subject, key, value)
            }
            SetItem::Replace(name, map) | SetItem::Update(name, map) => {
                let subject = self.scope.resolve(&name.text, name.span)?.read(name.span);
                let args = vec![subject.require(ELEMENT, is_element)?.expr, self.written_map(map)?];
                let kind =
                    UpdateKind::SetProperties { replace: matches!(item, SetItem::Replace(..)) };
                Ok(Update { kind, args, span: name.span.to(map.span) })
            }
            SetItem::Labels(name, labels) => self.set_labels(name, labels, true),
        });
        Ok(ordered(items.collect::<Result<_>>()?))
    }

    pub(super) fn remove(&mut self, items: &[RemoveItem]) -> Result<Updates> {
        let items = items.iter().map(|item| match item {
            RemoveItem::Property(subject, key) => {
                self.set_property(subject, key, Expr::constant(Value::Null, key.span))
            }
            RemoveItem::Labels(name, labels) => self.set_labels(name, labels, false),
        });
        Ok(ordered(items.collect::<Result<_>>()?))
    }

    fn set_property(
        &mut self,
        subject: &ast::Expr,
        key: &ast::Name,
        value: Expr,
    ) -> Result<Update> {
        let span = subject.span.to(key.span).to(value.span);
        let subject = self.expr(subject)?.require(ELEMENT, is_element)?;
        if matches!(subject.kind, Type::Node(_))
            && self.snapshot.catalog().result(&key.text).is_some()
        {
            let message = format!("`{key}` is a stored result, which is read-only");
            return Err(Error::new(ErrorKind::Constraint, message).at(key.span));
        }
        let kind = UpdateKind::SetProperty(self.written_key(key));
        Ok(Update { kind, args: vec![subject.expr, value], span })
    }

    fn set_labels(
        &mut self,
        name: &ast::Name,
        labels: &[ast::Name],
        present: bool,
    ) -> Result<Update> {
        let node = self.scope.resolve(&name.text, name.span)?.read(name.span);
        let node = node.require("a node", |kind| matches!(kind, Type::Node(_)))?;
        let span = labels.iter().fold(name.span, |span, label| span.to(label.span));
        let labels = texts(labels);
        self.names.write(&labels);
        Ok(Update { kind: UpdateKind::SetLabels { labels, present }, args: vec![node.expr], span })
    }

    pub(super) fn delete(&mut self, targets: &[ast::Expr], detach: bool) -> Result<Updates> {
        let can_go = |kind: &Type| is_element(kind) || matches!(kind, Type::Path | Type::List(_));
        let targets = targets.iter().map(|target| {
            Ok(self.expr(target)?.require("a node, an edge or a path", can_go)?.expr)
        });
        let args: Vec<_> = targets.collect::<Result<_>>()?;
        let span = args.iter().map(|arg| arg.span).reduce(Span::to).unwrap_or_default();
        let items = vec![Update { kind: UpdateKind::Delete { detach }, args, span }];
        Ok(Updates { items, ..Updates::default() })
    }
}

const ELEMENT: &str = "a node or an edge";

fn is_element(kind: &Type) -> bool {
    matches!(kind, Type::Node(_) | Type::Edge(_))
}

/// Finds out whether writing a column at a time could differ from writing a row at a time.
fn ordered(items: Vec<Update>) -> Updates {
    let mut keys = Vec::new();
    let (mut writes_any_key, mut repeats_key) = (false, false);
    for item in &items {
        match &item.kind {
            UpdateKind::SetProperty(key) => {
                repeats_key |= keys.contains(&key);
                keys.push(key);
            }
            UpdateKind::SetProperties { .. } => writes_any_key = true,
            _ => {}
        }
    }
    let reads_written = |op: &Op| match op {
        Op::Property(key) => writes_any_key || keys.contains(&key),
        Op::Graph(function) => {
            matches!(
                function,
                GraphFunction::Keys | GraphFunction::Properties | GraphFunction::Labels
            )
        }
        Op::Index | Op::HasLabels(_) | Op::Subquery(..) => true,
        _ => false,
    };
    let is_sequential = repeats_key
        || writes_any_key && items.len() > 1
        || items.iter().flat_map(|item| &item.args).any(|arg| arg.contains(reads_written));
    let sole_subject = items.first().and_then(|first| first.args[0].as_slot()).filter(|subject| {
        let is_foreign = |part: &Expr| match part.op {
            Op::Property(_) if part.args[0].as_slot() == Some(*subject) => false,
            _ => reads_written(&part.op),
        };
        items.iter().all(|item| {
            item.args[0].as_slot() == Some(*subject)
                && item.args.iter().all(|arg| arg.find(&is_foreign).is_none())
        })
    });
    Updates { items, is_sequential, sole_subject }
}
