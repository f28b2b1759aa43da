//! Binds calls of functions and aggregates.

use std::cell::Cell;

use ballroom_grammar::Span;
use ballroom_grammar::ast::{self, ExprKind, UnaryOp};
use jiff::Timestamp;

use super::expression::{constants, has_properties, typed};
use super::scope::{Type, Typed};
use super::{Binder, syntax};
use crate::error::{Error, ErrorKind, Result};
use crate::query::functions::{Aggregate, Function, Types};
use crate::query::plan::{AggregateFunction, Expr, GraphFunction, Op};

impl Binder<'_> {
    pub(super) fn function(
        &mut self,
        name: &ast::Name,
        distinct: bool,
        arguments: &[ast::Expr],
        span: Span,
    ) -> Result<Typed> {
        let is = |known: &str| name.text.eq_ignore_ascii_case(known);
        let takes = |count: usize| {
            let plural = if count == 1 { "" } else { "s" };
            let wrong = || syntax(format!("{name}() takes {count} argument{plural}"), span);
            (arguments.len() == count).then_some(()).ok_or_else(wrong)
        };
        if is("count") {
            takes(1)?;
            return self.aggregate(AggregateFunction::Count, distinct, arguments, span);
        }
        if let Some(aggregate) = Aggregate::find(&name.text) {
            takes(aggregate.arity())?;
            return self.aggregate(AggregateFunction::Other(aggregate), distinct, arguments, span);
        }
        let bound = if is("coalesce") {
            let (args, kinds) = self.arguments(arguments)?;
            typed(Op::Coalesce, args, Type::common(kinds), span)
        } else if is("exists") {
            takes(1)?;
            let expr = match &arguments[0].kind {
                ExprKind::Pattern(_) => self.predicate(&arguments[0])?,
                _ => self.expr(&arguments[0])?.expr.wrap(Op::Unary(UnaryOp::IsNotNull)),
            };
            Typed { expr, kind: Type::Bool }
        } else if is(GraphFunction::LinkScore.name()) {
            takes(3)?;
            self.refuse_in_definition("a stored result", span)?;
            let list = typed(Op::List, self.arguments(arguments)?.0, Type::Any, span).expr;
            typed(Op::Graph(GraphFunction::LinkScore), [list], Type::Float, span)
        } else if let Some(function) = GraphFunction::ALL.into_iter().find(|f| is(f.name())) {
            takes(1)?;
            self.graph_function(function, &arguments[0], span)?
        } else if let Some(function) = Function::find(&name.text) {
            self.scalar(function, arguments, span)?
        } else {
            let known = (Function::names().chain(Aggregate::names()))
                .chain(GraphFunction::ALL.map(GraphFunction::name))
                .chain(["count", "coalesce", "exists"]);
            let error = Error::new(ErrorKind::Name, format!("there is no function `{name}`"));
            return Err(error.at(name.span).suggesting(&name.text, known));
        };
        if distinct {
            return Err(syntax(
                format!("{name}() is no aggregate, so it cannot take DISTINCT"),
                span,
            ));
        }
        Ok(bound)
    }

    fn arguments(&mut self, arguments: &[ast::Expr]) -> Result<(Vec<Expr>, Vec<Type>)> {
        arguments.iter().map(|argument| self.expr(argument).map(|a| (a.expr, a.kind))).collect()
    }

    pub(super) fn aggregate(
        &mut self,
        function: AggregateFunction,
        distinct: bool,
        arguments: &[ast::Expr],
        span: Span,
    ) -> Result<Typed> {
        if !self.allows_aggregates {
            let error = syntax("an aggregate cannot be used here", span);
            return Err(error.with_hint("make it a column of WITH or RETURN, and use its name"));
        }
        let (args, mut kinds) =
            self.with_aggregates(false, |binder| binder.arguments(arguments))?;
        let kind = match function {
            AggregateFunction::Count => Type::Int,
            AggregateFunction::Other(Aggregate::Collect) => Type::list_of(kinds.swap_remove(0)),
            AggregateFunction::Other(aggregate) => type_of(aggregate.result()),
        };
        Ok(typed(Op::Aggregate { function, distinct }, args, kind, span))
    }

    fn graph_function(
        &mut self,
        function: GraphFunction,
        argument: &ast::Expr,
        span: Span,
    ) -> Result<Typed> {
        use GraphFunction as F;
        let argument = self.expr(argument)?.require(function.takes(), |kind| match function {
            F::Id => matches!(kind, Type::Node(_) | Type::Edge(_)),
            F::Labels => matches!(kind, Type::Node(_)),
            F::Type | F::StartNode | F::EndNode => matches!(kind, Type::Edge(_)),
            F::Keys | F::Properties => has_properties(kind),
            F::Nodes | F::Relationships => *kind == Type::Path,
            F::LinkScore => true,
        })?;
        let kind = match function {
            F::Id => Type::Int,
            F::Labels | F::Keys => Type::list_of(Type::String),
            F::Type => Type::String,
            F::LinkScore => Type::Float,
            F::Properties => Type::Map,
            F::StartNode | F::EndNode => Type::Node(None),
            F::Nodes => Type::list_of(Type::Node(None)),
            F::Relationships => Type::list_of(Type::Edge(None)),
        };
        Ok(typed(Op::Graph(function), [argument.expr], kind, span))
    }

    fn scalar(&mut self, function: Function, arguments: &[ast::Expr], span: Span) -> Result<Typed> {
        function.check_arity(arguments.len()).map_err(|error| error.at(span))?;
        if !function.is_deterministic(arguments.len()) {
            self.refuse_in_definition(&format!("{}()", function.name()), span)?;
        }
        let args = arguments.iter().enumerate().map(|(position, argument)| {
            let expected = function.parameter(position);
            let fits = |kind: &Type| expected.intersects(types_of(kind));
            Ok(self.expr(argument)?.require(&expected.to_string(), fits)?.expr)
        });
        let args: Vec<_> = args.collect::<Result<_>>()?;
        if self.is_definition && reads_clock(function, &args) {
            self.refuse_in_definition("the clock", span)?;
        }
        Ok(typed(Op::Function(function), args, type_of(function.result()), span))
    }
}

/// Whether these constants make a function read the clock, as `datetime({timezone: 'UTC'})` does.
fn reads_clock(function: Function, args: &[Expr]) -> bool {
    let was_read = Cell::new(false);
    let now = || {
        was_read.set(true);
        Timestamp::UNIX_EPOCH
    };
    constants(args).is_some_and(|values| function.call(&values, &now).is_ok() && was_read.get())
}

fn type_of(types: Types) -> Type {
    let known = [Type::Bool, Type::Int, Type::Float, Type::String, Type::list_of(Type::Any)];
    known.into_iter().find(|kind| types_of(kind) == types).unwrap_or(Type::Any)
}

fn types_of(kind: &Type) -> Types {
    match kind {
        Type::Any | Type::Stored(_) => Types::ANY,
        Type::Bool => Types::BOOL,
        Type::Int => Types::INT,
        Type::Float => Types::FLOAT,
        Type::String => Types::STRING,
        Type::List(_) => Types::LIST,
        Type::Map => Types::MAP,
        Type::Node(_) => Types::NODE,
        Type::Edge(_) => Types::EDGE,
        Type::Path => Types::PATH,
    }
}
