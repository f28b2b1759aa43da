//! Binds calls of functions and aggregates.

use std::sync::Arc;

use ballroom_grammar::Span;
use ballroom_grammar::ast::{self, BinaryOp, ExprKind, UnaryOp};
use ballroom_storage::Value;

use super::expression::{has_properties, typed};
use super::scope::{Type, Typed};
use super::{Binder, syntax};
use crate::error::Result;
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
        } else if is("nullIf") {
            takes(2)?;
            self.null_if(&arguments[0], &arguments[1], span)?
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
            self.scalar(function, arguments, span).map_err(|error| {
                let is_own = |at| at == span || arguments.iter().any(|it| it.span == at);
                let is_misused = error.hint().is_none() && error.span().is_some_and(is_own);
                match equivalent(&name.text).filter(|_| is_misused) {
                    Some(hint) => error.with_hint(hint),
                    None => error,
                }
            })?
        } else {
            let known = (Function::names().chain(Aggregate::names()))
                .chain(GraphFunction::ALL.map(GraphFunction::name))
                .chain(["count", "coalesce", "nullIf", "exists"]);
            let error = syntax(format!("there is no function `{name}`"), name.span);
            return Err(match equivalent(&name.text) {
                Some(hint) => error.with_hint(hint),
                None => error.suggesting(&name.text, known),
            });
        };
        if distinct {
            return Err(syntax(
                format!("{name}() is no aggregate, so it cannot take DISTINCT"),
                span,
            ));
        }
        Ok(bound)
    }

    fn null_if(&mut self, value: &ast::Expr, other: &ast::Expr, span: Span) -> Result<Typed> {
        let (value, other, slot) = (self.expr(value)?, self.expr(other)?, self.slots.add(None));
        let kept = Typed { expr: Expr::slot(slot, span), kind: value.kind.clone() };
        let is_equal = self.compare(BinaryOp::Equal, kept.clone(), other)?;
        let choice = [is_equal, Expr::constant(Value::Null, span), kept.expr];
        Ok(typed(Op::Let(slot), [value.expr, Expr::new(Op::Case, choice, span)], value.kind, span))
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
        let is_random = |op: &Op| matches!(op, Op::Function(f) if f.name() == "rand");
        if let Some(random) = args.iter().find(|arg| arg.contains(is_random)) {
            let error = syntax("an aggregate cannot take rand()", random.span);
            return Err(error.with_hint("draw the numbers first, as in WITH rand() AS r"));
        }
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
            F::Id | F::ElementId => matches!(kind, Type::Node(_) | Type::Edge(_)),
            F::Labels => matches!(kind, Type::Node(_)),
            F::Type | F::StartNode | F::EndNode => matches!(kind, Type::Edge(_)),
            F::Keys | F::Properties => has_properties(kind),
            F::Nodes | F::Relationships => *kind == Type::Path,
            F::LinkScore => true,
        })?;
        let kind = match function {
            F::Id => Type::Int,
            F::Labels | F::Keys => Type::list_of(Type::String),
            F::LinkScore => Type::Float,
            F::Type | F::ElementId => Type::String,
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
        if function.has_clock() && args.first().is_some_and(is_only_a_zone) {
            self.refuse_in_definition("the clock", span)?;
        }
        let function = if self.is_definition { function.without_clock() } else { function };
        Ok(typed(Op::Function(function), args, type_of(function.result()), span))
    }
}

/// Whether this is a map such as `{timezone: 'UTC'}`.
fn is_only_a_zone(map: &Expr) -> bool {
    let is_zone = |key: &Arc<str>| key.eq_ignore_ascii_case("timezone");
    match &map.op {
        Op::Map(keys) => keys.iter().all(is_zone),
        Op::Constant(Value::Map(map)) => map.keys().all(is_zone),
        _ => false,
    }
}

/// What to write for a function that Kuzu or SQL has, or has in another sense.
fn equivalent(name: &str) -> Option<&'static str> {
    Some(match &*name.to_ascii_lowercase() {
        "label" => "use labels(node)[0] or type(edge)",
        "rels" => "use relationships(path)",
        "length" | "len" => "size() measures a list or a string, and length() a path",
        "timestamp" | "to_timestamp" | "current_timestamp" | "now" => "use datetime(...)",
        "current_date" => "use date()",
        "interval" => "use duration(...)",
        "date_part" => "read a property of the date, as in d.year",
        "date_trunc" => "use date.truncate(unit, d)",
        "cast" => "use toInteger(), toFloat(), toString(), toBoolean() or date()",
        "concat" | "list_concat" | "list_append" => "use +",
        "list_contains" => "use IN",
        "regexp_matches" | "regexp_full_match" => "use =~",
        "pow" | "power" => "use ^",
        "ifnull" => "use coalesce()",
        "array_cosine_similarity" => "use cosine()",
        _ => return None,
    })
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
