//! The layer of the Heterogeneous Graph Transformer (Hu, Dong, Wang and Sun, 2020).
//!
//! Each node type has affine maps `K`, `Q`, `V` and `A` and a gate `g`. Each channel `c` (a relation
//! in one direction) has, for each head, matrices `Att` and `Msg` and a prior `μ`. For a message of
//! weight `w` from `s` to `t`, with heads of width `D`:
//!
//! ```text
//! score = μ_c · (Q(h_t) Att_c) · K(h_s) / √D + ln w
//! o_t   = Σ softmax(score) · V(h_s) Msg_c        over all messages into t
//! h'_t  = g · A(GELU(o_t)) + (1 − g) · h_t
//! ```
//!
//! The whole layer is one candle operation with its own backward pass, which is several times
//! faster than composing it. A channel's matrices are applied at the target, once to the query and
//! once to the sum of the values, so the cost does not grow with the number of relations.

mod attention;
mod backward;
mod budget;
mod buffer;
mod forward;
mod layer;
mod messages;
pub(crate) mod operation;
#[cfg(test)]
pub(crate) mod tests;
mod weights;

pub(crate) use attention::gelu;
pub(crate) use budget::{BudgetSampler, Sample};
pub use layer::Layer;
pub(crate) use messages::spans;
pub use messages::{Channel, Messages};
