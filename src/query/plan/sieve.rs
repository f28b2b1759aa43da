//! Gives a [`Sieve`] to the hops whose lists an intersection reads over and over.

use super::{Expand, Expr, Op, Sieve, Slots, StepKind};

/// Moves into each intersection the next filter's tests that read only the two nodes of its first
/// hop. An earlier hop with the same edges and tests, as the first side of a triangle has, shares them.
pub fn install(steps: &mut Vec<StepKind>) {
    for position in 0..steps.len() {
        let (earlier, rest) = steps.split_at_mut(position);
        let [StepKind::Expand(own @ Expand { meeting: Some(_), .. }), StepKind::Filter(tests), ..] =
            rest
        else {
            continue;
        };
        let ends = Slots::from([own.from, own.to.slot]);
        let is_own = |test: &mut Expr| test.is_deterministic() && test.inputs().is_subset(&ends);
        let mut sieve = Sieve { tests: tests.extract_if(.., is_own).collect(), name: own.hop.edge };
        if sieve.tests.is_empty() {
            continue;
        }
        for position in 0..earlier.len() {
            share(own, &mut sieve, &mut earlier[position..]);
        }
        own.sieve = Some(sieve);
    }
    steps.retain(|step| !matches!(step, StepKind::Filter(tests) if tests.is_empty()));
}

/// Has the first of `steps` use the same lists as `own`, if it can.
fn share(own: &Expand, sieve: &mut Sieve, steps: &mut [StepKind]) {
    let [StepKind::Expand(other @ Expand { is_closing: false, .. }), later @ ..] = steps else {
        return;
    };
    if (&other.hop.types, other.hop.direction, other.to.table)
        != (&own.hop.types, own.hop.direction, own.to.table)
    {
        return;
    }
    let mut tests = sieve.tests.clone();
    tests.iter_mut().for_each(|test| rename(test, own, other));
    match (&other.sieve, later) {
        (Some(same), _) if same.tests == tests => sieve.name = same.name,
        (None, [StepKind::Filter(filter), ..]) if tests.iter().all(|it| filter.contains(it)) => {
            let tests = filter.extract_if(.., |test| tests.contains(test)).collect();
            other.sieve = Some(Sieve { tests, name: sieve.name });
        }
        _ => {}
    }
}

/// Makes a test of one hop's nodes a test of another's.
fn rename(test: &mut Expr, old: &Expand, new: &Expand) {
    match &mut test.op {
        Op::Slot(slot) if *slot == old.from => *slot = new.from,
        Op::Slot(slot) if *slot == old.to.slot => *slot = new.to.slot,
        _ => test.args.iter_mut().for_each(|arg| rename(arg, old, new)),
    }
}
