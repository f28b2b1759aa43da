//! The loops over messages and single numbers, which matrix products cannot do.

use super::messages::{Block, Messages};
use super::weights::Sizes;
use crate::linalg::{Simd, axpy, dot, exp, prefetch, vectorized};

/// How many messages ahead a loop asks for the row that it will need.
const AHEAD: usize = 8;

/// Calls a kernel with the default sizes as constants if they apply, which unrolls its loops.
macro_rules! specialized {
    ($sizes:expr, $kernel:ident($($argument:expr),*)) => {
        match ($sizes.width, $sizes.heads) {
            (64, 2) => vectorized!(|simd| $kernel(simd, 32, 2, $($argument),*)),
            (width, heads) => vectorized!(|simd| $kernel(simd, width / heads, heads, $($argument),*)),
        }
    };
}

/// The messages into one block, with the keys and values of all nodes.
#[derive(Clone, Copy)]
pub(super) struct Inbox<'a> {
    pub sizes: Sizes,
    pub messages: &'a Messages,
    pub block: &'a Block,
    pub keys_and_values: &'a [f32],
}

/// What the backward pass knows of the messages into one block.
#[derive(Clone, Copy)]
pub(super) struct Known<'a> {
    /// Per message and head.
    pub attention: &'a [f32],
    /// Per bundle.
    pub of_sums: &'a [f32],
    /// Per target: the sum of all its messages, and the gradient of that.
    pub received: &'a [f32],
    pub of_received: &'a [f32],
}

/// What the backward pass knows of all messages, once it has been through their targets.
#[derive(Clone, Copy)]
pub(super) struct Outbox<'a> {
    pub sizes: Sizes,
    pub messages: &'a Messages,
    /// Per bundle.
    pub queries: &'a [f32],
    pub of_sums: &'a [f32],
    /// Per message and head, the gradient of the score and then the attention.
    pub factors: &'a [f32],
}

impl Inbox<'_> {
    /// From each bundle's query, finds each message's attention and each bundle's sum of values.
    pub fn attend(self, queries: &[f32], attention: &mut [f32], sums: &mut [f32]) {
        specialized!(self.sizes, attend(self, queries, attention, sums));
    }

    /// Finds the gradient of each bundle's query, and [`Outbox::factors`].
    pub fn differentiate(self, known: Known, of_queries: &mut [f32], factors: &mut [f32]) {
        specialized!(self.sizes, differentiate(self, known, of_queries, factors));
    }

    /// `length` numbers from `start` in the row of a message's source.
    #[inline(always)]
    fn sender(&self, message: usize, width: usize, start: usize, length: usize) -> &[f32] {
        let sources = &self.messages.sources[self.block.messages.start..];
        let row = |node: u32| &self.keys_and_values[node as usize * 2 * width + start..][..length];
        if let Some(&later) = sources.get(message + AHEAD) {
            prefetch(row(later));
        }
        row(sources[message])
    }
}

impl Outbox<'_> {
    /// Finds the gradient of the keys and values of a block's nodes.
    pub fn collect(self, block: &Block, of_keys_and_values: &mut [f32]) {
        specialized!(self.sizes, collect(self, block, of_keys_and_values));
    }
}

#[inline(always)]
fn part(values: &[f32], index: usize, length: usize) -> &[f32] {
    &values[index * length..][..length]
}

#[inline(always)]
fn part_mut(values: &mut [f32], index: usize, length: usize) -> &mut [f32] {
    &mut values[index * length..][..length]
}

#[inline(always)]
fn attend<S: Simd>(
    simd: S,
    size: usize,
    heads: usize,
    inbox: Inbox,
    queries: &[f32],
    attention: &mut [f32],
    sums: &mut [f32],
) {
    let (Inbox { messages, block, .. }, width) = (inbox, size * heads);
    let log_weights = &messages.log_weights[block.messages.clone()];
    let mut highest = vec![f32::MIN; block.nodes.len() * heads];
    for ((target, bundle), query) in messages.bundles(block).zip(queries.chunks_exact(width)) {
        let highest = part_mut(&mut highest, target, heads);
        for message in bundle {
            let key = inbox.sender(message, width, 0, width);
            let scores = part_mut(attention, message, heads);
            for head in 0..heads {
                let score = dot(simd, part(query, head, size), part(key, head, size));
                scores[head] = score + log_weights[message];
                highest[head] = highest[head].max(scores[head]);
            }
        }
    }
    for (target, bundle) in messages.bundles(block) {
        let highest = part(&highest, target, heads);
        for message in bundle {
            let scores = part_mut(attention, message, heads);
            scores.iter_mut().zip(highest).for_each(|(score, highest)| *score -= highest);
        }
    }
    for score in attention.iter_mut() {
        *score = exp(*score);
    }
    let mut totals = vec![0.0; highest.len()];
    for (target, bundle) in messages.bundles(block) {
        let totals = part_mut(&mut totals, target, heads);
        for message in bundle {
            let shares = part(attention, message, heads);
            totals.iter_mut().zip(shares).for_each(|(total, share)| *total += share);
        }
    }
    for ((target, bundle), sum) in messages.bundles(block).zip(sums.chunks_exact_mut(width)) {
        let totals = part(&totals, target, heads);
        sum.fill(0.0);
        for message in bundle {
            let value = inbox.sender(message, width, width, width);
            let shares = part_mut(attention, message, heads);
            for head in 0..heads {
                shares[head] /= totals[head];
                axpy(simd, part_mut(sum, head, size), shares[head], part(value, head, size));
            }
        }
    }
}

#[inline(always)]
fn differentiate<S: Simd>(
    simd: S,
    size: usize,
    heads: usize,
    inbox: Inbox,
    known: Known,
    of_queries: &mut [f32],
    factors: &mut [f32],
) {
    let width = size * heads;
    // The softmax needs Σ attention × its gradient over a target's messages. By linearity that is
    // what the target received times its gradient, which saves a pass over the messages.
    let mut means = vec![0.0; inbox.block.nodes.len() * heads];
    for (at, mean) in means.iter_mut().enumerate() {
        *mean = dot(simd, part(known.received, at, size), part(known.of_received, at, size));
    }
    let rows = known.of_sums.chunks_exact(width).zip(of_queries.chunks_exact_mut(width));
    for ((target, bundle), (of_sum, of_query)) in inbox.messages.bundles(inbox.block).zip(rows) {
        let means = part(&means, target, heads);
        of_query.fill(0.0);
        for message in bundle {
            let (key, value) = inbox.sender(message, width, 0, 2 * width).split_at(width);
            let shares = part(known.attention, message, heads);
            let factors = part_mut(factors, message, 2 * heads);
            for head in 0..heads {
                let of_share = dot(simd, part(of_sum, head, size), part(value, head, size));
                let of_score = shares[head] * (of_share - means[head]);
                axpy(simd, part_mut(of_query, head, size), of_score, part(key, head, size));
                (factors[head], factors[heads + head]) = (of_score, shares[head]);
            }
        }
    }
}

#[inline(always)]
fn collect<S: Simd>(
    simd: S,
    size: usize,
    heads: usize,
    outbox: Outbox,
    block: &Block,
    of_keys_and_values: &mut [f32],
) {
    let (sent, width) = (&outbox.messages.sent, size * heads);
    for (node, row) in block.nodes.clone().zip(of_keys_and_values.chunks_exact_mut(2 * width)) {
        row.fill(0.0);
        let (of_key, of_value) = row.split_at_mut(width);
        for at in sent.range(node) {
            if let Some(&(bundle, message)) = sent.items.get(at + AHEAD) {
                prefetch(part(outbox.queries, bundle as usize, width));
                prefetch(part(outbox.of_sums, bundle as usize, width));
                prefetch(part(outbox.factors, message as usize, 2 * heads));
            }
            let (bundle, message) = sent.items[at];
            let query = part(outbox.queries, bundle as usize, width);
            let of_sum = part(outbox.of_sums, bundle as usize, width);
            let factors = part(outbox.factors, message as usize, 2 * heads);
            for head in 0..heads {
                let (of_score, share) = (factors[head], factors[heads + head]);
                axpy(simd, part_mut(of_key, head, size), of_score, part(query, head, size));
                axpy(simd, part_mut(of_value, head, size), share, part(of_sum, head, size));
            }
        }
    }
}

/// Copies the rows `targets` of `rows` to the start of `gathered`, and returns them.
pub(super) fn gather<'a>(
    rows: &'a [f32],
    targets: &[u32],
    width: usize,
    gathered: &'a mut [f32],
) -> &'a [f32] {
    // Targets ascend, so as many as there are rows are all of them, in order.
    if targets.len() * width == rows.len() {
        return rows;
    }
    for (&target, row) in targets.iter().zip(gathered.chunks_exact_mut(width)) {
        row.copy_from_slice(part(rows, target as usize, width));
    }
    &gathered[..targets.len() * width]
}

/// Adds each row of `gathered` to its target among `rows`.
pub(super) fn scatter_add(gathered: &[f32], targets: &[u32], width: usize, rows: &mut [f32]) {
    vectorized!(|simd| {
        for (&target, row) in targets.iter().zip(gathered.chunks_exact(width)) {
            axpy(simd, part_mut(rows, target as usize, width), 1.0, row);
        }
    });
}

/// GELU and its slope, through formula 26.2.17 of Abramowitz and Stegun for the normal tail.
#[inline(always)]
pub(crate) fn gelu(x: f32) -> (f32, f32) {
    let density = exp(-0.5 * x * x) * 0.398_942_3;
    let t = 1.0 / (1.0 + 0.231_641_9 * x.abs());
    let series = 1.781_477_9 + t * (-1.821_256 + t * 1.330_274_5);
    let tail = density * t * (0.319_381_54 + t * (-0.356_563_78 + t * series));
    let below = if x < 0.0 { tail } else { 1.0 - tail };
    (x * below, below + x * density)
}
