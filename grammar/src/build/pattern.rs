//! Patterns and time clauses.

use super::{Builder, Node, Result, literal};
use crate::ast::{
    Direction, EdgePattern, Length, NodePattern, PathPattern, Shortest, TimeClause, TimeClauseKind,
};
use crate::rules::Rule;

impl Builder {
    pub(super) fn paths(&self, node: &Node) -> Result<Vec<PathPattern>> {
        node.each(Rule::path, |path| self.path(path))
    }

    /// Takes a `path`, or an `atom` that holds a pattern.
    pub(super) fn path(&self, node: &Node) -> Result<PathPattern> {
        let (shortest, chain) = match node.find(Rule::shortest) {
            Some(call) => {
                let is_one = call.first()?.text().eq_ignore_ascii_case("shortestPath");
                (Some(if is_one { Shortest::One } else { Shortest::All }), call.get(Rule::chain)?)
            }
            None => (None, node.get(Rule::chain)?),
        };
        let steps = chain.all(Rule::edge).zip(chain.all(Rule::node).skip(1));
        Ok(PathPattern {
            variable: node.optional_variable(0),
            shortest,
            start: self.node(&chain.first()?)?,
            steps: steps
                .map(|(edge, node)| Ok((self.edge(&edge)?, self.node(&node)?)))
                .collect::<Result<_>>()?,
            span: node.span(),
        })
    }

    fn node(&self, node: &Node) -> Result<NodePattern> {
        Ok(NodePattern {
            variable: node.optional_variable(0),
            labels: node.find(Rule::labels).map(|labels| labels.names()).unwrap_or_default(),
            any_label: node.find(Rule::any_label).map(|labels| labels.names()).unwrap_or_default(),
            properties: node.maybe(Rule::properties, |properties| self.simple(properties))?,
            filter: self.optional(node, Rule::filter)?,
            span: node.span(),
        })
    }

    fn edge(&self, node: &Node) -> Result<EdgePattern> {
        Ok(EdgePattern {
            variable: node.optional_variable(0),
            types: node.find(Rule::types).map(|types| types.names()).unwrap_or_default(),
            direction: match (node.has(Rule::left_arrow), node.has(Rule::right_arrow)) {
                (true, false) => Direction::Left,
                (false, true) => Direction::Right,
                _ => Direction::Either,
            },
            length: node.maybe(Rule::length, length)?,
            properties: node.maybe(Rule::properties, |properties| self.simple(properties))?,
            filter: self.optional(node, Rule::filter)?,
            span: node.span(),
        })
    }

    /// The time clause among the children of `node`.
    pub(super) fn time(&self, node: &Node) -> Result<Option<TimeClause>> {
        node.maybe(Rule::time, |time| {
            let first = self.inner(time, 0)?;
            let kind = if time.has(Rule::OF) {
                TimeClauseKind::AsOf(first)
            } else if time.has(Rule::LAST) {
                TimeClauseKind::Last(first)
            } else {
                TimeClauseKind::During(first, self.inner(time, 1)?)
            };
            Ok(TimeClause { kind, span: time.span() })
        })
    }
}

fn length(node: &Node) -> Result<Length> {
    let mut length = Length { min: 1, max: None };
    let mut is_range = false;
    for part in node.children() {
        match part.rule() {
            Rule::dots => (is_range, length.max) = (true, None),
            Rule::digits => {
                let bound = literal::count(&part)?;
                length =
                    Length { min: if is_range { length.min } else { bound }, max: Some(bound) };
            }
            _ => {}
        }
    }
    Ok(length)
}
