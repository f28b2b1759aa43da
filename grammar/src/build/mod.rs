//! Builds the syntax tree from pest's pairs, and holds it within the limits.

mod clause;
mod expression;
mod literal;
mod node;
mod operator;
mod pattern;
mod statement;

use std::cell::Cell;

use pest::iterators::Pairs;

use crate::ast::Statement;
use crate::limits::{MAX_DEPTH, too_deep};
use crate::rules::Rule;
use crate::{Span, SyntaxError};
use node::Node;

type Result<T> = std::result::Result<T, SyntaxError>;

pub(crate) fn statement(mut pairs: Pairs<'_, Rule>) -> Result<Statement> {
    let pair = pairs.next().ok_or_else(|| node::mismatch(Span::default()))?;
    Builder::default().statement(&Node(pair).first()?)
}

/// Depth is checked twice. On the way down that protects the builder's own stack. On the way up
/// it catches `a + b + c + ...`, which is flat in the text and deep in the tree.
#[derive(Default)]
struct Builder {
    depth: Cell<usize>,
    /// Covers every finished child of the part that is being built.
    children: Cell<Shape>,
    clauses: Cell<usize>,
}

/// What a part of the tree costs those who walk it.
#[derive(Clone, Copy, Default)]
struct Shape {
    height: usize,
    /// How many times over its innermost operand has been copied by chains like `a < b < c`.
    doublings: usize,
}

impl Shape {
    fn covering(self, other: Self) -> Self {
        Self {
            height: self.height.max(other.height),
            doublings: self.doublings.max(other.doublings),
        }
    }

    /// The shape of a parent, written at `span`, of children with this shape.
    fn raised(self, span: Span) -> Result<Self> {
        if self.height < MAX_DEPTH {
            Ok(Self { height: self.height + 1, ..self })
        } else {
            Err(too_deep(span))
        }
    }
}

impl Builder {
    /// Runs `build`, which recurses `levels` deep.
    fn descend<T>(
        &self,
        node: &Node,
        levels: usize,
        build: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let depth = self.depth.get();
        if depth + levels > MAX_DEPTH {
            return Err(too_deep(node.span()));
        }
        self.depth.set(depth + levels);
        let built = build();
        self.depth.set(depth);
        built
    }

    /// Runs `build`, and gives the shape that covers the expressions and queries it made.
    fn measure<T>(&self, build: impl FnOnce() -> Result<T>) -> Result<(T, Shape)> {
        let siblings = self.children.take();
        let built = build()?;
        Ok((built, self.children.replace(siblings)))
    }

    fn adopt(&self, child: Shape) {
        self.children.set(self.children.get().covering(child));
    }
}
