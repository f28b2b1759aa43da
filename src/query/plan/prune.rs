//! Works backwards through a plan to find which slots each operator must hand on.
//!
//! Each function takes the slots that are read after an operator, and leaves those read from its
//! input.

use super::{
    Expand, Expr, Narrowing, Pipeline, Plan, Sink, Slots, StageKind, Step, StepKind, Updates,
};

impl Plan {
    /// Fills in every `keep`, and gives the slots that the plan reads from its first row.
    pub(super) fn prune(&mut self) -> Slots {
        let mut live: Slots = self.outputs.iter().copied().collect();
        for stage in self.stages.iter_mut().rev() {
            stage.keep = live.clone();
            prune_stage(&mut stage.kind, &mut live);
        }
        live
    }
}

fn read<'a>(exprs: impl IntoIterator<Item = &'a Expr>, live: &mut Slots) {
    exprs.into_iter().for_each(|expr| expr.add_inputs(live));
}

fn prune_stage(stage: &mut StageKind, live: &mut Slots) {
    match stage {
        StageKind::Pipeline(pipeline) => prune_pipeline(pipeline, live),
        StageKind::Update(updates) => prune_updates(updates, live),
        StageKind::Merge(merge) => {
            prune_updates(&merge.on_create, live);
            prune_updates(&merge.on_match, live);
            let mut matched = live.clone();
            prune_pipeline(&mut merge.matcher, &mut matched);
            prune_updates(&merge.create, live);
            live.extend(matched);
        }
        StageKind::Call(call) => {
            live.retain(|slot| call.yields.iter().all(|(_, yielded)| yielded != slot));
            read(call.arguments.iter().map(|argument| &argument.value), live);
        }
        StageKind::Apply { branches, outputs } => {
            live.retain(|slot| !outputs.contains(slot));
            live.extend(branches.iter_mut().flat_map(Plan::prune));
        }
    }
}

fn prune_updates(updates: &Updates, live: &mut Slots) {
    for update in updates.items.iter().rev() {
        if let Some(made) = update.kind.made() {
            live.remove(&made);
        }
        read(&update.args, live);
    }
}

fn prune_pipeline(pipeline: &mut Pipeline, live: &mut Slots) {
    match &pipeline.sink {
        Sink::Collect => {}
        Sink::Group { keys, aggregates } => {
            live.retain(|slot| aggregates.iter().all(|aggregate| aggregate.slot != *slot));
            live.extend(keys);
            read(aggregates.iter().flat_map(|aggregate| &aggregate.args), live);
        }
        Sink::Sort(keys) => live.extend(keys.iter().map(|key| key.slot)),
    }
    prune_steps(&mut pipeline.steps, live);
}

fn prune_steps(steps: &mut [Step], live: &mut Slots) {
    for step in steps.iter_mut().rev() {
        step.keep = live.clone();
        match &mut step.kind {
            StepKind::ScanNodes(scan) => {
                live.remove(&scan.node.slot);
                read(scan.seek.iter().map(|seek| &seek.value), live);
                read_narrowing(&scan.narrowing, live);
            }
            StepKind::ScanEdges(scan) => {
                live.remove(&scan.hop.edge);
                read_narrowing(&scan.narrowing, live);
            }
            StepKind::Ends(ends) => {
                live.remove(&ends.left.slot);
                live.remove(&ends.right.slot);
                live.insert(ends.hop.edge);
            }
            StepKind::Expand(expand) => prune_expand(expand, live),
            StepKind::Degree(degree) => {
                prune_expand(&degree.expand, live);
                live.extend(degree.taken.iter().filter(|_| degree.other.is_none()));
            }
            StepKind::Walk(walk) => {
                prune_expand(&walk.expand, live);
                read(&walk.repeat.filters, live);
                live.remove(&walk.repeat.each);
            }
            StepKind::Filter(predicates) => read(&*predicates, live),
            StepKind::Project(items) => {
                items.retain(|(slot, _)| live.remove(slot));
                read(items.iter().map(|(_, expr)| expr), live);
            }
            StepKind::Unwind(list, item) => {
                live.remove(item);
                list.add_inputs(live);
            }
            StepKind::Feed(call) => {
                live.retain(|slot| call.yields.iter().all(|(_, own)| own != slot))
            }
            StepKind::Optional(optional) => {
                let wanted = optional.introduced.iter().filter(|slot| live.remove(slot));
                let mut inner: Slots = wanted.copied().chain([optional.origin]).collect();
                prune_steps(&mut optional.steps, &mut inner);
                inner.remove(&optional.origin);
                live.extend(inner);
            }
        }
    }
}

fn prune_expand(expand: &Expand, live: &mut Slots) {
    live.remove(&expand.hop.edge);
    if expand.is_closing {
        live.insert(expand.to.slot);
    } else {
        live.remove(&expand.to.slot);
    }
    if let Some(meeting) = &expand.meeting {
        live.remove(&meeting.hop.edge);
        live.insert(meeting.from);
    }
    live.insert(expand.from);
}

fn read_narrowing(narrowing: &Narrowing, live: &mut Slots) {
    read(narrowing.window.iter().chain(narrowing.hints.iter().map(|hint| &hint.value)), live);
}
