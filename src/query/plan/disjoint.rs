//! Proves that two edges of a pattern cannot be the same edge, so that no row need be tested.

use std::collections::BTreeSet;

use ballroom_grammar::ast::{BinaryOp, Direction};
use ballroom_storage::Catalog;

use super::{Expr, GraphFunction, Op, Pattern, PatternEdge};

#[derive(Clone, Copy, PartialEq)]
enum Measure<'e> {
    Itself,
    Id,
    Property(&'e str),
}

impl Pattern {
    /// Drops the test of each two edges that could be one only if two different nodes were.
    pub(super) fn drop_needless_tests(&mut self, catalog: &Catalog) {
        if self.edges.len() < 2 {
            return;
        }
        let unequal = self.unequal_nodes();
        let tables: Vec<_> = self.nodes.iter().map(|node| node.end(catalog).table).collect();
        let differ = |a: usize, b: usize| {
            tables[a].zip(tables[b]).is_some_and(|(a, b)| a != b)
                || unequal.contains(&(a, b))
                || unequal.contains(&(b, a))
        };
        let edges = &self.edges;
        let single = |arg: &Expr| {
            edges.iter().find(|edge| edge.repeat.is_none() && arg.as_slot() == Some(edge.hop.edge))
        };
        self.predicates.retain(|predicate| match (&predicate.op, &predicate.args[..]) {
            (Op::Disjoint, [first, second]) => {
                let Some((first, second)) = single(first).zip(single(second)) else { return true };
                let ([a, b], [c, d]) = (ends(first), ends(second));
                let can_turn = [first, second].iter().any(|e| e.hop.direction == Direction::Either);
                !(differ(a, c) || differ(b, d)) || can_turn && !(differ(a, d) || differ(b, c))
            }
            _ => true,
        });
    }

    /// The pairs that `<>`, or a chain of `<` on one property, keeps apart.
    fn unequal_nodes(&self) -> BTreeSet<(usize, usize)> {
        let (mut unequal, mut below) = (BTreeSet::new(), Vec::new());
        for predicate in &self.predicates {
            let (Op::Binary(op), [left, right]) = (&predicate.op, &predicate.args[..]) else {
                continue;
            };
            let Some(((a, measure), (b, same))) = self.measure(left).zip(self.measure(right))
            else {
                continue;
            };
            match op {
                _ if measure != same => {}
                // A property may be NaN, which differs from itself.
                BinaryOp::NotEqual if !matches!(measure, Measure::Property(_)) => {
                    _ = unequal.insert((a, b))
                }
                BinaryOp::Less => below.push((measure, a, b)),
                BinaryOp::Greater => below.push((measure, b, a)),
                _ => {}
            }
        }
        for &(measure, least, next) in &below {
            let (mut reached, mut open) = (BTreeSet::from([next]), vec![next]);
            while let Some(node) = open.pop() {
                let above = below.iter().filter(|link| (link.0, link.1) == (measure, node));
                open.extend(above.map(|link| link.2).filter(|above| reached.insert(*above)));
            }
            unequal.extend(reached.into_iter().map(|greater| (least, greater)));
        }
        unequal
    }

    /// The node that an expression reads, and what of it.
    fn measure<'e>(&self, expr: &'e Expr) -> Option<(usize, Measure<'e>)> {
        let node = |expr: &Expr| self.nodes.iter().position(|n| expr.as_slot() == Some(n.slot));
        match &expr.op {
            Op::Comparable(_) => self.measure(&expr.args[0]),
            Op::Property(key) => Some((node(&expr.args[0])?, Measure::Property(key))),
            Op::Graph(GraphFunction::Id) => Some((node(&expr.args[0])?, Measure::Id)),
            _ => Some((node(expr)?, Measure::Itself)),
        }
    }
}

/// The source first, if the edge has a direction.
fn ends(edge: &PatternEdge) -> [usize; 2] {
    match edge.hop.direction {
        Direction::Left => [edge.right, edge.left],
        _ => [edge.left, edge.right],
    }
}
