//! Assembles a plan clause by clause.

use super::{
    Condition, Expr, Page, Pipeline, Plan, Sink, Slot, Slots, Stage, StageKind, Step, StepKind,
};

/// Steps call one another, so a longer run of them is cut in two to bound the stack.
const MAX_STEPS: usize = 128;

#[derive(Default)]
pub struct Builder {
    stages: Vec<Stage>,
    /// The pipeline that has no sink yet.
    steps: Vec<Step>,
}

impl Builder {
    pub fn step(&mut self, kind: StepKind) {
        if self.steps.len() == MAX_STEPS {
            self.sink(Sink::Collect);
        }
        self.steps.push(kind.into());
    }

    pub fn filter(&mut self, predicate: Expr) {
        let mut conjuncts = Vec::new();
        predicate.split_conjunction(&mut conjuncts);
        self.step(StepKind::Filter(conjuncts));
    }

    /// Lets the scans of the open pipeline use their indexes for the filter that ends it.
    pub fn narrow_scans(&mut self) {
        let Some((Step { kind: StepKind::Filter(tests), .. }, earlier)) =
            self.steps.split_last_mut()
        else {
            return;
        };
        for step in earlier {
            let (element, narrowing, mut seek) = match &mut step.kind {
                StepKind::ScanNodes(scan) => {
                    (scan.node.slot, &mut scan.narrowing, Some(&mut scan.seek))
                }
                StepKind::ScanEdges(scan) => (scan.hop.edge, &mut scan.narrowing, None),
                _ => continue,
            };
            let conditions = tests.iter().filter_map(|test| Condition::of(test, element));
            for condition in conditions.filter(|condition| condition.value.is_given()) {
                if let Some(seek) = &mut seek
                    && condition.is_seek()
                    && narrowing.window.is_empty()
                {
                    seek.get_or_insert_with(|| condition.clone());
                }
                narrowing.hints.push(condition);
            }
        }
    }

    pub fn project(&mut self, items: Vec<(Slot, Expr)>) {
        if !items.is_empty() {
            self.step(StepKind::Project(items));
        }
    }

    /// Ends the open pipeline.
    pub fn sink(&mut self, sink: Sink) {
        let steps = std::mem::take(&mut self.steps);
        self.push(StageKind::Pipeline(Pipeline { steps, sink, page: Page::default() }));
    }

    /// Limits the rows so far, inside the sink that made them if nothing has come since.
    pub fn page(&mut self, page: Page) {
        if page.is_whole() {
            return;
        }
        match self.stages.last_mut().map(|stage| &mut stage.kind) {
            Some(StageKind::Pipeline(last)) if self.steps.is_empty() && last.page.is_whole() => {
                last.page = page;
            }
            _ => {
                self.sink(Sink::Collect);
                self.page(page);
            }
        }
    }

    pub fn stage(&mut self, kind: StageKind) {
        self.close();
        self.push(kind);
    }

    /// Makes a first call that can yield as it goes the source of a pipeline, so that its rows are
    /// never held whole.
    pub fn feed_from_first_call(&mut self) {
        self.close();
        let Some(Stage { kind: first, .. }) = self.stages.first_mut() else { return };
        if !matches!(first, StageKind::Call(call) if call.procedure.as_feed().is_some()) {
            return;
        }
        let empty = Pipeline { steps: Vec::new(), sink: Sink::Collect, page: Page::default() };
        let StageKind::Call(call) = std::mem::replace(first, StageKind::Pipeline(empty)) else {
            return;
        };
        if let Some(Stage { kind: StageKind::Pipeline(_), .. }) = self.stages.get(1) {
            self.stages.remove(0);
        }
        if let StageKind::Pipeline(pipeline) = &mut self.stages[0].kind {
            pipeline.steps.insert(0, StepKind::Feed(Box::new(call)).into());
        }
    }

    /// The plan, and the slots that it reads from the row that it starts with.
    pub fn finish(mut self, outputs: Vec<Slot>) -> (Plan, Slots) {
        self.close();
        let mut plan = Plan { stages: self.stages, outputs };
        let mut inputs = plan.prune();
        for shortcut in Pipeline::SHORTCUTS {
            let mut has_changed = false;
            for stage in &mut plan.stages {
                if let StageKind::Pipeline(pipeline) = &mut stage.kind {
                    has_changed |= shortcut(pipeline);
                }
            }
            if has_changed {
                inputs = plan.prune();
            }
        }
        (plan, inputs)
    }

    fn close(&mut self) {
        if !self.steps.is_empty() {
            self.sink(Sink::Collect);
        }
    }

    fn push(&mut self, kind: StageKind) {
        self.stages.push(Stage { kind, keep: Slots::new() });
    }
}
