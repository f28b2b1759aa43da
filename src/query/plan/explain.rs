//! A plan as `EXPLAIN` shows it: a line for each operator, in the order in which rows meet them.

use ballroom_grammar::ast::{Direction, UnaryOp};
use ballroom_storage::{NodeTable, NodeTableId};

use super::{
    AggregateFunction, Call, Condition, Degree, End, Expand, Expr, Hop, Narrowing, Op, Pipeline,
    Plan, Sink, Slot, SlotNames, StageKind, Step, StepKind, UpdateKind, Updates,
};
use crate::profile::Operator;

pub struct Line {
    pub text: String,
    /// The part of the plan whose rows and time belong beside it.
    pub operator: Option<Operator>,
}

pub fn explain(plan: &Plan, slots: &SlotNames, tables: &[NodeTable]) -> Vec<Line> {
    let mut printer = Printer { slots, tables, lines: Vec::new(), depth: 0 };
    printer.plan(plan);
    printer.lines
}

struct Printer<'a> {
    slots: &'a SlotNames,
    tables: &'a [NodeTable],
    lines: Vec<Line>,
    depth: usize,
}

fn joined(parts: impl IntoIterator<Item = String>) -> String {
    parts.into_iter().collect::<Vec<_>>().join(", ")
}

impl Printer<'_> {
    fn line(&mut self, text: String) {
        self.lines.push(Line { text: "  ".repeat(self.depth) + &text, operator: None });
    }

    /// Puts the measurements of `part` beside the line at this position, if one was printed.
    fn measured<T>(&mut self, position: usize, part: &T) {
        if let Some(line) = self.lines.get_mut(position) {
            line.operator.get_or_insert(Operator::of(part));
        }
    }

    fn nested(&mut self, title: &str, print: impl FnOnce(&mut Self)) {
        self.line(title.to_owned());
        self.depth += 1;
        print(self);
        self.depth -= 1;
    }

    fn plan(&mut self, plan: &Plan) {
        for stage in &plan.stages {
            let first = self.lines.len();
            match &stage.kind {
                StageKind::Pipeline(pipeline) => self.pipeline(pipeline),
                StageKind::Update(updates) => self.updates(updates),
                StageKind::Merge(merge) => self.nested("Merge", |printer| {
                    printer.pipeline(&merge.matcher);
                    printer.nested("If found", |printer| printer.updates(&merge.on_match));
                    printer.nested("Otherwise", |printer| {
                        printer.updates(&merge.create);
                        printer.updates(&merge.on_create);
                    });
                }),
                StageKind::Call(call) => {
                    let often = if call.is_per_row { "for each row" } else { "once" };
                    self.line(format!("{} {often}", self.call(call)));
                }
                StageKind::Apply { branches, .. } => {
                    branches.iter().for_each(|branch| self.nested("Subquery", |p| p.plan(branch)));
                }
            }
            self.measured(first, stage);
        }
        if !plan.outputs.is_empty() {
            self.line(format!("Return {}", self.names(&plan.outputs)));
        }
    }

    fn pipeline(&mut self, pipeline: &Pipeline) {
        self.steps(&pipeline.steps);
        let first = self.lines.len();
        match &pipeline.sink {
            Sink::Collect => {}
            Sink::Group { keys, aggregates } if aggregates.is_empty() => {
                self.line(format!("Distinct {}", self.names(keys)));
            }
            Sink::Group { keys, aggregates } => {
                let calls = joined(aggregates.iter().map(|aggregate| {
                    let call =
                        self.aggregate(aggregate.function, aggregate.distinct, &aggregate.args);
                    format!("{} = {call}", self.slots.name(aggregate.slot))
                }));
                let by = if keys.is_empty() { "" } else { " by " };
                self.line(format!("Aggregate {calls}{by}{}", self.names(keys)));
            }
            Sink::Sort(keys) => {
                let order = |descending| if descending { " DESC" } else { "" };
                let keys = keys.iter().map(|key| self.slots.name(key.slot) + order(key.descending));
                self.line(format!("Sort by {}", joined(keys)));
            }
        }
        self.measured(first, &pipeline.sink);
        for (word, count) in [("Skip", &pipeline.page.skip), ("Limit", &pipeline.page.limit)] {
            if let Some(count) = count {
                self.line(format!("{word} {}", self.expr(count)));
                self.measured(self.lines.len() - 1, &pipeline.page);
            }
        }
    }

    fn steps(&mut self, steps: &[Step]) {
        for step in steps {
            let first = self.lines.len();
            let text = match &step.kind {
                StepKind::ScanNodes(scan) => {
                    let label = scan.label.as_ref().map_or_else(String::new, |l| format!(":{l}"));
                    let node = format!("({}{label})", self.end(scan.node));
                    match &scan.seek {
                        Some(seek) => format!("Seek {node} by {}", self.condition(seek)),
                        None => format!("Scan {node}{}", self.narrowing(&scan.narrowing)),
                    }
                }
                StepKind::ScanEdges(scan) => {
                    let (left, right) = (self.table(scan.left), self.table(scan.right));
                    let (hop, narrowing) =
                        (self.hop(&scan.hop, ""), self.narrowing(&scan.narrowing));
                    format!("Scan ({left}){hop}({right}){narrowing}")
                }
                StepKind::Ends(ends) => {
                    let (left, right) = (self.end(ends.left), self.end(ends.right));
                    format!("Ends ({left}){}({right})", self.hop(&ends.hop, ""))
                }
                StepKind::Expand(expand) if expand.is_closing => {
                    format!("Close {}", self.expand(expand, ""))
                }
                StepKind::Expand(expand @ Expand { meeting: Some(meeting), .. }) => {
                    let hop = self.hop(&meeting.hop.reversed(), "");
                    let other = self.slots.name(meeting.from);
                    format!(
                        "Intersect {}{hop}({other}){}",
                        self.expand(expand, ""),
                        self.sieve(expand)
                    )
                }
                StepKind::Expand(expand) => {
                    format!("Expand {}{}", self.expand(expand, ""), self.sieve(expand))
                }
                StepKind::Degree(Degree { expand, other: Some(other), .. }) => {
                    format!("Count {}, {}", self.expand(other, ""), self.expand(expand, ""))
                }
                StepKind::Degree(degree) => {
                    let except = if degree.taken.is_empty() { "" } else { " except " };
                    let taken = self.names(&degree.taken);
                    let tests = self.tests(&degree.tests);
                    format!("Count {}{except}{taken}{tests}", self.expand(&degree.expand, ""))
                }
                StepKind::Walk(walk) => {
                    let repeat = &walk.repeat;
                    let max =
                        Some(repeat.max).filter(|max| *max < u64::MAX).map(|max| max.to_string());
                    let filters = self.tests(&repeat.filters);
                    let inside = format!("*{}..{}{filters}", repeat.min, max.unwrap_or_default());
                    let verb = match repeat.shortest {
                        Some(_) => "Shortest",
                        None if walk.gives_ends_once => "Reach",
                        None => "Walk",
                    };
                    format!("{verb} {}", self.expand(&walk.expand, &inside))
                }
                StepKind::Filter(predicates) => format!("Filter {}", self.exprs(predicates)),
                StepKind::Project(items) if items.is_empty() => continue,
                StepKind::Project(items) => {
                    let item = |(slot, expr): &(Slot, Expr)| match (
                        self.slots.name(*slot),
                        self.expr(expr),
                    ) {
                        (name, value) if name == value => value,
                        (name, value) => format!("{name} = {value}"),
                    };
                    format!("Project {}", joined(items.iter().map(item)))
                }
                StepKind::Unwind(list, item) => {
                    format!("Unwind {} AS {}", self.expr(list), self.slots.name(*item))
                }
                StepKind::Feed(call) => self.call(call),
                StepKind::Optional(optional) => {
                    self.nested("Optional", |printer| printer.steps(&optional.steps));
                    self.measured(first, step);
                    continue;
                }
            };
            self.line(text);
            self.measured(first, step);
        }
    }

    fn updates(&mut self, updates: &Updates) {
        for update in &updates.items {
            let action = match &update.kind {
                UpdateKind::CreateNode { node, labels } => {
                    format!("Create node {}:{}", self.slots.name(*node), labels.join(":"))
                }
                UpdateKind::CreateEdge { edge, edge_type } => {
                    format!("Create edge {}:{edge_type}", self.slots.name(*edge))
                }
                UpdateKind::NamePath(path) => format!("Name path {}", self.slots.name(*path)),
                UpdateKind::SetProperty(key) => format!("Set property {key}"),
                UpdateKind::SetProperties { replace: true } => "Replace properties".to_owned(),
                UpdateKind::SetProperties { replace: false } => "Set properties".to_owned(),
                UpdateKind::SetLabels { labels, present } => {
                    format!(
                        "{} labels {}",
                        if *present { "Add" } else { "Remove" },
                        labels.join(":")
                    )
                }
                UpdateKind::Delete { detach: true } => "Detach and delete".to_owned(),
                UpdateKind::Delete { detach: false } => "Delete".to_owned(),
            };
            self.line(format!("{} ({})", action.trim_end_matches(':'), self.exprs(&update.args)));
        }
    }

    fn call(&self, call: &Call) -> String {
        let arguments = joined(call.arguments.iter().map(|argument| self.expr(&argument.value)));
        format!("Call {}({arguments})", call.procedure.name())
    }

    fn names(&self, slots: &[Slot]) -> String {
        joined(slots.iter().map(|slot| self.slots.name(*slot)))
    }

    fn table(&self, table: Option<NodeTableId>) -> String {
        let table = self.tables.iter().find(|known| Some(known.id) == table);
        table.map_or_else(String::new, |table| format!(":{}", table.name))
    }

    fn end(&self, end: End) -> String {
        self.slots.name(end.slot) + &self.table(end.table)
    }

    fn hop(&self, hop: &Hop, inside: &str) -> String {
        let (left, right) = match hop.direction {
            Direction::Right => ("-", "->"),
            Direction::Left => ("<-", "-"),
            Direction::Either => ("-", "-"),
        };
        let (name, colon) =
            (self.slots.name(hop.edge), if hop.types.is_empty() { "" } else { ":" });
        format!("{left}[{name}{colon}{}{inside}]{right}", hop.types.join("|"))
    }

    fn expand(&self, expand: &Expand, inside: &str) -> String {
        let (from, to) = (self.slots.name(expand.from), self.end(expand.to));
        format!("({from}){}({to})", self.hop(&expand.hop, inside))
    }

    fn tests(&self, tests: &[Expr]) -> String {
        if tests.is_empty() { String::new() } else { format!(" WHERE {}", self.exprs(tests)) }
    }

    fn sieve(&self, expand: &Expand) -> String {
        self.tests(expand.sieve.as_ref().map_or(&[], |sieve| &sieve.tests))
    }

    fn narrowing(&self, narrowing: &Narrowing) -> String {
        match &narrowing.window[..] {
            [] => String::new(),
            [from, to] => format!(" DURING {} TO {}", self.expr(from), self.expr(to)),
            instant => format!(" AS OF {}", self.exprs(instant)),
        }
    }

    fn condition(&self, condition: &Condition) -> String {
        format!("{} {} {}", condition.key, condition.op, self.expr(&condition.value))
    }

    fn aggregate(&self, function: AggregateFunction, distinct: bool, args: &[Expr]) -> String {
        let name = match function {
            AggregateFunction::Count if args.is_empty() => return "count(*)".to_owned(),
            AggregateFunction::Count => "count",
            AggregateFunction::Other(aggregate) => aggregate.name(),
        };
        format!("{name}({}{})", if distinct { "DISTINCT " } else { "" }, self.exprs(args))
    }

    fn exprs(&self, exprs: &[Expr]) -> String {
        joined(exprs.iter().map(|expr| self.expr(expr)))
    }

    fn expr(&self, expr: &Expr) -> String {
        let arg = |position: usize| match &expr.args[position] {
            inner @ Expr { op: Op::Binary(_), .. } => format!("({})", self.expr(inner)),
            inner => self.expr(inner),
        };
        let name = match &expr.op {
            Op::Constant(value) => return value.to_string(),
            Op::Parameter(name) => return format!("${name}"),
            Op::Slot(slot) => return self.slots.name(*slot),
            Op::List => return format!("[{}]", self.exprs(&expr.args)),
            Op::Map(keys) => {
                let entries = keys.iter().enumerate().map(|(i, key)| format!("{key}: {}", arg(i)));
                return format!("{{{}}}", joined(entries));
            }
            Op::Property(key) => return format!("{}.{key}", arg(0)),
            Op::Index => return format!("{}[{}]", arg(0), arg(1)),
            Op::HasLabels(labels) if !labels.is_empty() => {
                return format!("{}:{}", arg(0), labels.join(":"));
            }
            Op::HasLabels(_) | Op::Unary(UnaryOp::IsNotNull) => return arg(0) + " IS NOT NULL",
            Op::Unary(UnaryOp::IsNull) => return arg(0) + " IS NULL",
            Op::Unary(UnaryOp::Not) => return format!("NOT {}", arg(0)),
            Op::Unary(UnaryOp::Negate) => return format!("-{}", arg(0)),
            Op::Binary(op) => return format!("{} {op} {}", arg(0), arg(1)),
            Op::Unary(UnaryOp::Plus) | Op::Comparable(_) | Op::AllComparable(_) => return arg(0),
            Op::Aggregate { function, distinct } => {
                return self.aggregate(*function, *distinct, &expr.args);
            }
            Op::InSubgraph(subgraph) => {
                return format!("{} IN SUBGRAPH {}", arg(0), subgraph.0.name);
            }
            Op::Quantified(quantifier, _) => &format!("{quantifier:?}").to_lowercase(),
            Op::Subquery(kind, _) => &format!("{kind:?}Subquery"),
            Op::Function(function) => function.name(),
            Op::Graph(function) => function.name(),
            Op::MapProjection => "project",
            Op::Slice => "slice",
            Op::Coalesce => "coalesce",
            Op::Case => "case",
            Op::Let(_) => "let",
            Op::Comprehension(_) => "comprehension",
            Op::Reduce { .. } => "reduce",
            Op::Path => "path",
            Op::Disjoint => "disjoint",
            Op::Visible => "visible",
            Op::EndsVisible => "endsVisible",
        };
        format!("{name}({})", self.exprs(&expr.args))
    }
}
