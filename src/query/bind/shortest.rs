//! Conditions on walks. A shortest path must be the shortest that meets them, so they have to act
//! during the search.

use ballroom_grammar::ast::{BinaryOp, Quantifier, UnaryOp};

use crate::error::{Error, ErrorKind, Result};
use crate::query::plan::{Expr, GraphFunction, Op, Pattern, PatternEdge, Slot, Slots};

/// Moves `all(...)` and `none(...)` over a walk's edges or nodes into the walk, where they prune it.
pub fn filter_walks_early(pattern: &mut Pattern) {
    let introduced = pattern.introduced();
    let Pattern { edges, paths, predicates, .. } = pattern;
    predicates.retain_mut(|predicate| {
        let (Op::Quantified(quantifier, item), [list, test]) = (&predicate.op, &predicate.args[..])
        else {
            return true;
        };
        let test = match quantifier {
            Quantifier::All => test.clone(),
            Quantifier::None => test.clone().wrap(Op::Unary(UnaryOp::Not)),
            Quantifier::Any | Quantifier::Single => return true,
        };
        // The start and the edges of a named path that is one walk.
        let parts = |name: &Expr| {
            let (_, path) = paths.iter().find(|(slot, _)| name.as_slot() == Some(*slot))?;
            (path.args.len() == 3).then(|| (path.args[0].clone(), path.args[1].as_slot()))
        };
        let (start, walked) = match &list.op {
            Op::Graph(GraphFunction::Nodes) => parts(&list.args[0]).unzip(),
            Op::Graph(GraphFunction::Relationships) => (None, parts(&list.args[0]).map(|it| it.1)),
            _ => (None, Some(list.as_slot())),
        };
        let edge = edges.iter_mut().find(|edge| Some(edge.hop.edge) == walked.flatten());
        let is_local =
            test.is_deterministic() && !test.inputs().iter().any(|s| introduced.contains(s));
        let Some(repeat) = edge.and_then(|edge| edge.repeat.as_mut()).filter(|_| is_local) else {
            return true;
        };
        let passes = |element| Expr::new(Op::Let(*item), [element, test.clone()], predicate.span);
        let each = Expr::slot(repeat.each, list.span);
        let Some(start) = start else {
            repeat.filters.push(passes(each));
            return false;
        };
        let ends = [GraphFunction::StartNode, GraphFunction::EndNode];
        repeat.filters.extend(ends.map(|end| passes(each.clone().wrap(Op::Graph(end)))));
        // A walk of no edges still has a node.
        *predicate = passes(start);
        true
    });
}

/// Testing the shortest path of all against such a filter would silently lose rows.
pub fn refuse_filters_on_shortest(pattern: &Pattern, written: &[Expr]) -> Result<()> {
    let is_shortest =
        |edge: &&PatternEdge| edge.repeat.as_ref().is_some_and(|r| r.shortest.is_some());
    let mut results: Slots =
        pattern.edges.iter().filter(is_shortest).map(|edge| edge.hop.edge).collect();
    for (slot, path) in &pattern.paths {
        if !path.inputs().is_disjoint(&results) {
            results.insert(*slot);
        }
    }
    let Some(filter) = written.iter().find(|filter| !can_come_after(filter, &results)) else {
        return Ok(());
    };
    let message = "a shortest path cannot be searched for under this condition";
    Err(Error::new(ErrorKind::Semantic, message).at(filter.span).with_hint(
        "limit it with all(...) or none(...) over nodes(p) or relationships(p), \
         or filter it afterwards with WITH ... WHERE",
    ))
}

/// Whether every longer path fails the filter if a shortest one does.
fn can_come_after(filter: &Expr, results: &Slots) -> bool {
    let is_apart = |expr: &Expr| expr.inputs().is_disjoint(results);
    let is_result = |expr: &Expr| expr.as_slot().is_some_and(|slot: Slot| results.contains(&slot));
    let is_length = |expr: &Expr| match &expr.op {
        Op::Function(f) => matches!(f.name(), "length" | "size") && is_result(&expr.args[0]),
        _ => false,
    };
    match (&filter.op, &filter.args[..]) {
        _ if is_apart(filter) => true,
        (Op::Unary(UnaryOp::IsNotNull), [path]) => is_result(path),
        (Op::Binary(BinaryOp::Less | BinaryOp::LessOrEqual), [length, most])
        | (Op::Binary(BinaryOp::Greater | BinaryOp::GreaterOrEqual), [most, length]) => {
            is_length(length) && is_apart(most)
        }
        _ => false,
    }
}
