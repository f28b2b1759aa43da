//! Joins operands by the precedence of their operators.

use std::sync::LazyLock;

use pest::pratt_parser::{Assoc, Op, PrattParser};

use super::{Builder, Node, Result, Shape};
use crate::Span;
use crate::ast::{BinaryOp, Expr, ExprKind, UnaryOp};
use crate::limits::past_limit;
use crate::rules::Rule;

/// From the loosest to the tightest.
static PRECEDENCE: LazyLock<PrattParser<Rule>> = LazyLock::new(|| {
    let infix = |rule| Op::infix(rule, Assoc::Left);
    PrattParser::new()
        .op(infix(Rule::OR))
        .op(infix(Rule::XOR))
        .op(infix(Rule::AND))
        .op(Op::prefix(Rule::NOT))
        .op(infix(Rule::comparison))
        .op(infix(Rule::predicate) | Op::postfix(Rule::null_test))
        .op(infix(Rule::sum))
        .op(infix(Rule::product))
        .op(infix(Rule::power))
        .op(Op::prefix(Rule::sign))
        .op(Op::postfix(Rule::lookup) | Op::postfix(Rule::subscript) | Op::postfix(Rule::labels))
});

/// `a < b < c` copies `b`, so chains in the middle of chains would grow exponentially.
const MOST_DOUBLINGS: usize = 2;

#[derive(Clone)]
struct Tree {
    expr: Expr,
    shape: Shape,
}

impl Tree {
    fn new(kind: ExprKind, span: Span, children: Shape) -> Result<Self> {
        Ok(Self { shape: children.raised(span)?, expr: Expr { kind, span } })
    }

    fn join(self, op: BinaryOp, right: Self) -> Result<Self> {
        let span = self.expr.span.to(right.expr.span);
        let kind = ExprKind::Binary(op, Box::new(self.expr), Box::new(right.expr));
        Self::new(kind, span, self.shape.covering(right.shape))
    }
}

/// Operands between operators of one precedence, which are joined once all of them are known.
struct Run {
    first: Tree,
    rest: Vec<(BinaryOp, Tree)>,
    level: Option<Rule>,
}

impl From<Tree> for Run {
    fn from(first: Tree) -> Self {
        Self { first, rest: Vec::new(), level: None }
    }
}

impl Run {
    fn extend(self, operator: &Node, right: Tree) -> Result<Self> {
        let level = Some(operator.rule());
        let mut run =
            if self.level == level { self } else { Self { level, ..self.close()?.into() } };
        run.rest.push((binary_op(operator)?, right));
        Ok(run)
    }

    fn close(self) -> Result<Tree> {
        let Self { first, rest, level } = self;
        match (level, rest.as_slice()) {
            (Some(Rule::comparison), [_, _, ..]) => chain_comparisons(first, rest),
            (Some(Rule::AND | Rule::OR | Rule::XOR), &[(op, _), _, ..]) => {
                balance(op, first, rest.into_iter().map(|(_, operand)| operand).collect())
            }
            _ => rest.into_iter().try_fold(first, |left, (op, right)| left.join(op, right)),
        }
    }
}

/// Joins operands in order under an associative operator, as shallowly as can be.
fn balance(op: BinaryOp, first: Tree, mut rest: Vec<Tree>) -> Result<Tree> {
    let right = rest.split_off(rest.len().div_ceil(2));
    match rest.pop() {
        Some(middle) => balance(op, first, rest)?.join(op, balance(op, middle, right)?),
        None => Ok(first),
    }
}

/// Makes `a < b AND b < c` of `a < b < c`.
fn chain_comparisons(mut left: Tree, rest: Vec<(BinaryOp, Tree)>) -> Result<Tree> {
    let middles = rest.len() - 1;
    let mut comparisons = Vec::new();
    for (op, mut right) in rest {
        right.shape.doublings += usize::from(comparisons.len() < middles);
        if right.shape.doublings > MOST_DOUBLINGS {
            let message = "chained comparisons are nested too deeply here".to_owned();
            return Err(past_limit(right.expr.span, message, "write them out with AND"));
        }
        comparisons.push(left.join(op, right.clone())?);
        left = right;
    }
    balance(BinaryOp::And, comparisons.remove(0), comparisons)
}

fn binary_op(operator: &Node) -> Result<BinaryOp> {
    Ok(match (operator.rule(), operator.text()) {
        (Rule::predicate, _) => return binary_op(&operator.first()?),
        (Rule::OR, _) => BinaryOp::Or,
        (Rule::XOR, _) => BinaryOp::Xor,
        (Rule::AND, _) => BinaryOp::And,
        (Rule::IN, _) => BinaryOp::In,
        (Rule::STARTS, _) => BinaryOp::StartsWith,
        (Rule::ENDS, _) => BinaryOp::EndsWith,
        (Rule::CONTAINS, _) => BinaryOp::Contains,
        (_, "=~") => BinaryOp::Matches,
        (_, "=") => BinaryOp::Equal,
        (_, "<>" | "!=") => BinaryOp::NotEqual,
        (_, "<") => BinaryOp::Less,
        (_, "<=") => BinaryOp::LessOrEqual,
        (_, ">") => BinaryOp::Greater,
        (_, ">=") => BinaryOp::GreaterOrEqual,
        (_, "+") => BinaryOp::Add,
        (_, "-") => BinaryOp::Subtract,
        (_, "*") => BinaryOp::Multiply,
        (_, "/") => BinaryOp::Divide,
        (_, "%") => BinaryOp::Modulo,
        (_, "^") => BinaryOp::Power,
        _ => return Err(operator.mismatch()),
    })
}

/// The most prefix operators that wait for an operand at once: the Pratt parser recurses on each.
fn most_open_prefixes(expression: &Node) -> usize {
    let (mut most, mut nots, mut signs) = (0, 0, 0);
    for part in expression.children() {
        match part.rule() {
            Rule::NOT => nots += 1 + std::mem::take(&mut signs),
            Rule::sign => signs += 1,
            Rule::AND | Rule::OR | Rule::XOR => nots = 0,
            _ => signs = 0,
        }
        most = most.max(nots + signs);
    }
    most
}

impl Builder {
    pub(super) fn expression(&self, node: &Node) -> Result<Expr> {
        self.expression_after(node, 0)
    }

    /// The expression that is left of `node` without its first `skipped` operands and operators.
    pub(super) fn expression_after(&self, node: &Node, skipped: usize) -> Result<Expr> {
        let tree = self.descend(node, 1 + most_open_prefixes(node), || {
            PRECEDENCE
                .map_primary(|atom| self.operand(&Node(atom)).map(Run::from))
                .map_prefix(|op, operand| prefix(&Node(op), operand?.close()?).map(Run::from))
                .map_postfix(|operand, op| {
                    self.postfix(operand?.close()?, &Node(op)).map(Run::from)
                })
                .map_infix(|left, op, right| left?.extend(&Node(op), right?.close()?))
                .parse(node.children().skip(skipped).map(|part| part.0))?
                .close()
        })?;
        self.adopt(tree.shape);
        Ok(tree.expr)
    }

    fn operand(&self, atom: &Node) -> Result<Tree> {
        let (kind, children) = self.measure(|| self.atom(atom))?;
        Tree::new(kind, atom.span(), children)
    }

    fn postfix(&self, operand: Tree, op: &Node) -> Result<Tree> {
        let span = operand.expr.span.to(op.span());
        let subject = Box::new(operand.expr);
        let (kind, children) = self.measure(|| {
            Ok(match op.rule() {
                Rule::lookup => ExprKind::Property(subject, op.name(0)?),
                Rule::labels => ExprKind::HasLabels(subject, op.names()),
                Rule::subscript => self.subscript(subject, op)?,
                _ if op.has(Rule::NOT) => ExprKind::Unary(UnaryOp::IsNotNull, subject),
                _ => ExprKind::Unary(UnaryOp::IsNull, subject),
            })
        })?;
        Tree::new(kind, span, children.covering(operand.shape))
    }

    fn subscript(&self, list: Box<Expr>, node: &Node) -> Result<ExprKind> {
        if !node.has(Rule::dots) {
            return Ok(ExprKind::Index(list, Box::new(self.inner(node, 0)?)));
        }
        let mut bounds = self.expressions(node)?.into_iter().map(Box::new);
        let from = if node.first()?.rule() == Rule::dots { None } else { bounds.next() };
        Ok(ExprKind::Slice { list, from, to: bounds.next() })
    }
}

fn prefix(operator: &Node, operand: Tree) -> Result<Tree> {
    let op = match operator.text() {
        "-" => UnaryOp::Negate,
        "+" => UnaryOp::Plus,
        _ => UnaryOp::Not,
    };
    let span = operator.span().to(operand.expr.span);
    Tree::new(ExprKind::Unary(op, Box::new(operand.expr)), span, operand.shape)
}
