//! The operands of expressions.

use super::node::unquote;
use super::{Builder, Node, Result, literal};
use crate::ast::{
    Case, Expr, ExprKind, Iteration, MapProjectionItem, Name, PathPattern, PatternComprehension,
    Quantifier, Reduce, SubqueryKind,
};
use crate::rules::Rule;

impl Builder {
    /// The `n`th expression among the children of `node`.
    pub(super) fn inner(&self, node: &Node, n: usize) -> Result<Expr> {
        self.expression(&node.nth(Rule::expression, n)?)
    }

    /// Every expression among the children of `node`.
    pub(super) fn expressions(&self, node: &Node) -> Result<Vec<Expr>> {
        node.each(Rule::expression, |child| self.expression(child))
    }

    /// The expression in an optional part of `node`, such as its `WHERE`.
    pub(super) fn optional(&self, node: &Node, part: Rule) -> Result<Option<Expr>> {
        node.maybe(part, |part| self.inner(part, 0))
    }

    /// A rule whose one child is a literal or a parameter.
    pub(super) fn simple(&self, node: &Node) -> Result<Expr> {
        Ok(Expr { kind: self.atom(node)?, span: node.span() })
    }

    pub(super) fn atom(&self, atom: &Node) -> Result<ExprKind> {
        let node = &atom.first()?;
        match node.rule() {
            Rule::NULL => Ok(ExprKind::Null),
            Rule::TRUE => Ok(ExprKind::Bool(true)),
            Rule::FALSE => Ok(ExprKind::Bool(false)),
            Rule::number => literal::number(node),
            Rule::string => literal::string(node).map(ExprKind::String),
            Rule::parameter => Ok(ExprKind::Parameter(unquote(&node.text()[1..]))),
            Rule::variable => self.variable(node, atom.find(Rule::map_projection)),
            Rule::parenthesized => self.inner(node, 0).map(|inner| inner.kind),
            Rule::list => self.list(node),
            Rule::map => node.each(Rule::entry, |entry| self.entry(entry)).map(ExprKind::Map),
            Rule::chain | Rule::shortest => self.pattern(atom),
            Rule::case => self.case(node),
            Rule::subquery => self.subquery(node),
            Rule::quantified => self.quantified(node),
            Rule::reduce => self.reduce(node),
            Rule::function => self.function(node),
            _ => Err(node.mismatch()),
        }
    }

    fn pattern(&self, atom: &Node) -> Result<ExprKind> {
        Ok(ExprKind::Pattern(Box::new(self.path(atom)?)))
    }

    fn entry(&self, node: &Node) -> Result<(Name, Expr)> {
        Ok((node.name(0)?, self.inner(node, 0)?))
    }

    fn variable(&self, node: &Node, projection: Option<Node>) -> Result<ExprKind> {
        let Some(projection) = projection else {
            return Ok(variable(node).kind);
        };
        let items = projection.each(Rule::selector, |selector| {
            let part = selector.first()?;
            Ok(match part.rule() {
                Rule::star => MapProjectionItem::AllProperties,
                Rule::lookup => MapProjectionItem::Property(part.name(0)?),
                Rule::entry => MapProjectionItem::Entry(part.name(0)?, self.inner(&part, 0)?),
                _ => MapProjectionItem::Entry(part.to_name(), variable(&part)),
            })
        })?;
        Ok(ExprKind::MapProjection(Box::new(variable(node)), items))
    }

    fn list(&self, node: &Node) -> Result<ExprKind> {
        if !node.has(Rule::comma)
            && let Some(head) = node.find(Rule::expression)
            && let Some(comprehension) = self.comprehension(node, &head)?
        {
            return Ok(comprehension);
        }
        self.expressions(node).map(ExprKind::List)
    }

    /// The grammar reads the `head` of a comprehension as an expression: `x IN list`, `p = path`
    /// or `path`.
    fn comprehension(&self, node: &Node, head: &Node) -> Result<Option<ExprKind>> {
        let (time, filter) = (self.time(node)?, self.optional(node, Rule::filter)?);
        let projection = self.optional(node, Rule::mapping)?;
        let parts: Vec<_> = head.children().take(4).collect();
        let variable = bare_variable(&head.first()?);
        let pattern = match (variable, parts.as_slice()) {
            (Some(variable), [_, operator, _, ..]) if operator.has(Rule::IN) && time.is_none() => {
                let list = self.expression_after(head, 2)?;
                let iteration = Box::new(Iteration { variable, list, filter });
                return Ok(Some(ExprKind::ListComprehension(iteration, projection.map(Box::new))));
            }
            _ if time.is_none() && filter.is_none() && projection.is_none() => return Ok(None),
            (Some(variable), [_, operator, atom]) if operator.text() == "=" => {
                Some((Some(variable), atom))
            }
            (None, [atom]) => Some((None, atom)),
            _ => None,
        };
        let pattern = pattern.filter(|(_, atom)| atom.has(Rule::chain) || atom.has(Rule::shortest));
        let Some((variable, atom)) = pattern else {
            return Err(head.error(match time {
                Some(_) => "only a pattern can have `AS OF` or `DURING`",
                None => "a comprehension starts with `variable IN list` or a pattern",
            }));
        };
        let Some(projection) = projection else {
            return Err(node.error("a pattern comprehension needs `|` and an expression"));
        };
        let path = PathPattern { variable, span: head.span(), ..self.path(atom)? };
        let comprehension = PatternComprehension { path, time, filter, projection };
        Ok(Some(ExprKind::PatternComprehension(Box::new(comprehension))))
    }

    fn case(&self, node: &Node) -> Result<ExprKind> {
        Ok(ExprKind::Case(Box::new(Case {
            subject: node.maybe(Rule::expression, |subject| self.expression(subject))?,
            branches: node
                .each(Rule::when, |when| Ok((self.inner(when, 0)?, self.inner(when, 1)?)))?,
            otherwise: self.optional(node, Rule::otherwise)?,
        })))
    }

    fn subquery(&self, node: &Node) -> Result<ExprKind> {
        let kind = match node.first()?.text().to_ascii_lowercase().as_str() {
            "exists" => SubqueryKind::Exists,
            "count" => SubqueryKind::Count,
            _ => SubqueryKind::Collect,
        };
        let query = match node.find(Rule::query) {
            Some(query) => self.query(&query)?,
            None => self.pattern_query(node)?,
        };
        Ok(ExprKind::Subquery(kind, Box::new(query)))
    }

    fn quantified(&self, node: &Node) -> Result<ExprKind> {
        let quantifier = match node.first()?.text().to_ascii_lowercase().as_str() {
            "all" => Quantifier::All,
            "any" => Quantifier::Any,
            "none" => Quantifier::None,
            _ => Quantifier::Single,
        };
        let iteration = Iteration {
            variable: node.variable(0)?,
            list: self.inner(node, 0)?,
            filter: self.optional(node, Rule::filter)?,
        };
        Ok(ExprKind::Quantified(quantifier, Box::new(iteration)))
    }

    fn reduce(&self, node: &Node) -> Result<ExprKind> {
        Ok(ExprKind::Reduce(Box::new(Reduce {
            accumulator: node.variable(0)?,
            initial: self.inner(node, 0)?,
            variable: node.variable(1)?,
            list: self.inner(node, 1)?,
            step: self.inner(node, 2)?,
        })))
    }

    fn function(&self, node: &Node) -> Result<ExprKind> {
        let name = node.first()?.to_name();
        match node.find(Rule::star) {
            Some(_) if name.text.eq_ignore_ascii_case("count") => Ok(ExprKind::CountStar),
            Some(star) => Err(star.error("only `count` takes `*`")),
            None => Ok(ExprKind::Function {
                name,
                distinct: node.has(Rule::DISTINCT),
                arguments: self.expressions(node)?,
            }),
        }
    }
}

fn variable(token: &Node) -> Expr {
    Expr { kind: ExprKind::Variable(unquote(token.text())), span: token.span() }
}

/// The name, if `atom` is a variable and nothing more.
fn bare_variable(atom: &Node) -> Option<Name> {
    atom.optional_variable(0).filter(|_| !atom.has(Rule::map_projection))
}
