//! Spares a pipeline the rows that its sink would only count or not tell from one another, and a
//! subquery a run for each row.

use ballroom_grammar::ast::SubqueryKind;
use ballroom_storage::Value;

use super::{
    AggregateFunction, Aggregation, Degree, Expand, Expr, Narrowing, NodeScan, Op, Page, Pipeline,
    Plan, Sink, Slot, Slots, Stage, StageKind, Step, StepKind,
};
use crate::query::functions::Aggregate;

impl Pipeline {
    /// Each needs every `keep` filled in, and says whether it has put those out of date.
    pub(super) const SHORTCUTS: [fn(&mut Self) -> bool; 4] =
        [Self::count_rows, Self::count_last_hop, Self::count_two_hops, Self::reach_once];

    /// `count(x)` is `count(*)` where a step has matched `x`.
    fn count_rows(&mut self) -> bool {
        let Sink::Group { aggregates, .. } = &mut self.sink else { return false };
        let mut has_changed = false;
        for aggregate in aggregates {
            if let (AggregateFunction::Count, false, [counted]) =
                (aggregate.function, aggregate.distinct, &aggregate.args[..])
                && counted.as_slot().is_some_and(|slot| self.steps.iter().any(|s| s.matches(slot)))
            {
                aggregate.args.clear();
                has_changed = true;
            }
        }
        has_changed
    }

    /// Where aggregates only count rows, or ignore repeats, they can take a last hop's degree.
    fn count_last_hop(&mut self) -> bool {
        let is_counted = |a: &Aggregation| a.args.is_empty() || a.ignores_repeats();
        let only_counts = matches!(&self.sink, Sink::Group { aggregates, .. } if aggregates.iter().all(is_counted));
        let degree = only_counts.then(|| self.last_hop_as_degree()).flatten();
        let (Some(degree), Sink::Group { aggregates, .. }) = (degree, &mut self.sink) else {
            return false;
        };
        for count in aggregates.iter_mut().filter(|aggregate| aggregate.args.is_empty()) {
            count.function = AggregateFunction::Other(Aggregate::Sum);
            count.args.push(degree.clone());
        }
        true
    }

    /// Has a last hop whose edges and far nodes nothing reads give its degree in place of its rows.
    fn last_hop_as_degree(&mut self) -> Option<Expr> {
        let is_tail = |step: &Step| matches!(step.kind, StepKind::Filter(_) | StepKind::Project(_));
        let position = self.steps.iter().rposition(|step| !is_tail(step))?;
        let (before, rest) = self.steps.split_at_mut(position);
        let Some((Step { kind: StepKind::Expand(expand), keep }, tail)) = rest.split_first() else {
            return None;
        };
        let (edge, span) = (expand.hop.edge, expand.hop.span);
        let taken = |test: &Expr| match (&test.op, &test.args[..]) {
            (Op::Disjoint, [first, second]) => {
                let slots = [first.as_slot()?, second.as_slot()?];
                let other = slots[1 - slots.iter().position(|slot| *slot == edge)?];
                before.iter().any(|step| step.matches(other)).then_some(other)
            }
            _ => None,
        };
        let own = Slots::from([expand.from, edge, expand.to.slot]);
        let mut degree =
            Degree { expand: expand.clone(), taken: Vec::new(), tests: Vec::new(), other: None };
        let (mut keep, mut replaced) = (keep, position..position + 1);
        if let Some(Step { kind: StepKind::Filter(tests), keep: after }) = tail.first()
            && !expand.is_countable(keep)
        {
            for test in tests {
                match taken(test) {
                    Some(other) => degree.taken.push(other),
                    None if test.inputs().is_subset(&own) => degree.tests.push(test.clone()),
                    None => return None,
                }
            }
            (keep, replaced.end) = (after, position + 2);
        }
        if !expand.is_countable(keep) || !tail.iter().all(Step::is_deterministic) {
            return None;
        }
        let degree = StepKind::Degree(degree);
        self.steps.splice(replaced, [degree.into()]);
        Some(Expr::slot(edge, span))
    }

    /// Two counted hops that meet at a node are the product of its degrees. If the first leads to that
    /// node from a plain scan, the scan starts there instead.
    fn count_two_hops(&mut self) -> bool {
        let is_degree = |step: &Step| matches!(step.kind, StepKind::Degree(_));
        let Some(position) = self.steps.iter().rposition(is_degree) else { return false };
        let [
            before @ ..,
            Step { kind: StepKind::Expand(first), .. },
            Step { kind: StepKind::Degree(degree), keep },
        ] = &mut self.steps[..=position]
        else {
            return false;
        };
        if degree.other.is_some()
            || !degree.tests.is_empty()
            || degree.taken.iter().any(|edge| *edge != first.hop.edge)
        {
            return false;
        }
        let mut other = first.clone();
        let mut scan = None;
        if first.to.slot == degree.expand.from
            && let Some(Step { kind: StepKind::ScanNodes(start), .. }) = before.last_mut()
            && start.node.slot == first.from
            && start.is_plain()
        {
            (other.from, other.hop, other.to) = (first.to.slot, first.hop.reversed(), start.node);
            scan = Some(start);
        }
        if other.from != degree.expand.from || !other.is_countable(keep) {
            return false;
        }
        if let Some(scan) = scan {
            scan.node = first.to;
        }
        degree.other = Some(other);
        self.steps.remove(position - 1);
        true
    }

    /// Where repeated rows make no difference, a walk need only find each of its ends once.
    fn reach_once(&mut self) -> bool {
        let ignores_repeats = match (&self.sink, &self.page) {
            (Sink::Group { aggregates, .. }, _) => aggregates.iter().all(|a| a.ignores_repeats()),
            (_, Page { skip: None, limit: Some(limit) }) => limit.op == Op::Constant(Value::Int(1)),
            _ => false,
        };
        let steps = self.steps.iter_mut().rev();
        for Step { kind, keep } in steps.take_while(|s| ignores_repeats && s.is_deterministic()) {
            if let StepKind::Walk(walk) = kind {
                walk.gives_ends_once = walk.expand.takes_shortcuts
                    && walk.repeat.min <= 1
                    && walk.repeat.shortest.is_none()
                    && !keep.contains(&walk.expand.hop.edge);
            }
        }
        false
    }
}

impl Expand {
    /// Whether its number of matches is all that matters to steps that read these slots.
    fn is_countable(&self, keep: &Slots) -> bool {
        self.takes_shortcuts
            && !self.is_closing
            && self.meeting.is_none()
            && self.sieve.is_none()
            && !keep.contains(&self.hop.edge)
            && !keep.contains(&self.to.slot)
    }
}

impl NodeScan {
    /// Whether it gives every node of its tables.
    fn is_plain(&self) -> bool {
        let Narrowing { window, hints } = &self.narrowing;
        self.seek.is_none() && self.label.is_none() && window.is_empty() && hints.is_empty()
    }
}

impl Plan {
    /// Lets a row of a `COUNT` or `EXISTS` subquery stand for as many as its one output says, if its
    /// last hop can be counted.
    pub fn count_last_hop(&mut self, kind: SubqueryKind) {
        // An `EXISTS` that runs for each row stops at its first match.
        let suits = kind == SubqueryKind::Count || self.steps_for_many_rows(kind).is_some();
        if let [Stage { kind: StageKind::Pipeline(pipeline), .. }] = &mut self.stages[..]
            && suits
            && let (Sink::Collect, Page { skip: None, limit }) = (&pipeline.sink, &pipeline.page)
            && (kind == SubqueryKind::Exists || kind == SubqueryKind::Count && limit.is_none())
            && let Some(degree) = pipeline.last_hop_as_degree()
        {
            self.outputs.extend(degree.as_slot());
            self.prune();
        }
    }

    /// Lets [`Slot::ORIGIN`] through the steps of a subquery.
    pub fn carry_origin(&mut self) {
        if let [Stage { kind: StageKind::Pipeline(pipeline), .. }] = &mut self.stages[..] {
            pipeline.steps.iter_mut().for_each(|step| _ = step.keep.insert(Slot::ORIGIN));
        }
    }

    /// The steps of a subquery, if they only follow edges and so can take many rows at once.
    pub fn steps_for_many_rows(&self, kind: SubqueryKind) -> Option<&[Step]> {
        let [Stage { kind: StageKind::Pipeline(pipeline), .. }] = &self.stages[..] else {
            return None;
        };
        let Pipeline { steps, sink: Sink::Collect, page: Page { skip: None, limit } } = pipeline
        else {
            return None;
        };
        let mut hops = 0;
        for step in steps {
            match &step.kind {
                StepKind::Expand(expand) => hops += usize::from(!expand.is_closing),
                StepKind::Degree(_) => hops += 1,
                StepKind::Filter(_) | StepKind::Project(_) => {}
                _ => return None,
            }
        }
        // Alone, `EXISTS` stops at its first match, which pays from the second hop on.
        let suits = if kind == SubqueryKind::Exists { hops <= 1 } else { limit.is_none() };
        suits.then_some(steps)
    }
}

impl Aggregation {
    fn ignores_repeats(&self) -> bool {
        let is_extreme =
            matches!(self.function, AggregateFunction::Other(Aggregate::Min | Aggregate::Max));
        (self.distinct || is_extreme) && self.args.iter().all(Expr::is_deterministic)
    }
}

impl Step {
    /// Whether it fills a slot with one node or edge in every row.
    fn matches(&self, slot: Slot) -> bool {
        match &self.kind {
            StepKind::ScanNodes(scan) => scan.node.slot == slot,
            StepKind::ScanEdges(scan) => scan.hop.edge == slot,
            StepKind::Ends(ends) => [ends.left.slot, ends.right.slot].contains(&slot),
            StepKind::Expand(expand) => {
                [expand.hop.edge, expand.to.slot].contains(&slot)
                    || expand.meeting.as_ref().is_some_and(|meeting| meeting.hop.edge == slot)
            }
            _ => false,
        }
    }

    /// Whether equal rows always make equal rows.
    fn is_deterministic(&self) -> bool {
        match &self.kind {
            StepKind::Filter(tests) => tests.iter().all(Expr::is_deterministic),
            StepKind::Project(items) => items.iter().all(|(_, expr)| expr.is_deterministic()),
            StepKind::Unwind(list, _) => list.is_deterministic(),
            StepKind::Walk(walk) => walk.repeat.filters.iter().all(Expr::is_deterministic),
            StepKind::Optional(optional) => optional.steps.iter().all(Self::is_deterministic),
            _ => true,
        }
    }
}
