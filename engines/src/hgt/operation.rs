//! Joins a pair of hand-written forward and backward passes to candle's automatic differentiation.

use std::sync::OnceLock;

use candle_core::{CpuStorage, CustomOp2, Layout, Result, Shape, Storage, Tensor, bail};

/// A differentiable function of some rows and some weights, on plain slices.
pub(crate) trait Fused: Send + Sync + Sized + 'static {
    /// What the forward pass leaves for the backward pass.
    type Saved: Send + Sync;
    const NAME: &'static str;

    fn forward(&self, rows: &[f32], weights: &[f32]) -> (Vec<f32>, Shape, Self::Saved);

    /// The gradients of the rows and of the weights, given that of the output.
    fn backward(
        &self,
        rows: &[f32],
        weights: &[f32],
        saved: &Self::Saved,
        gradient: &[f32],
    ) -> (Vec<f32>, Vec<f32>);

    fn apply(self, rows: &Tensor, weights: &Tensor) -> Result<Tensor> {
        let operation = Operation { fused: self, saved: OnceLock::new() };
        rows.contiguous()?.apply_op2(&weights.contiguous()?, operation)
    }
}

struct Operation<F: Fused> {
    fused: F,
    saved: OnceLock<F::Saved>,
}

impl<F: Fused> CustomOp2 for Operation<F> {
    fn name(&self) -> &'static str {
        F::NAME
    }

    fn cpu_fwd(
        &self,
        rows: &CpuStorage,
        rows_layout: &Layout,
        weights: &CpuStorage,
        weights_layout: &Layout,
    ) -> Result<(CpuStorage, Shape)> {
        let (output, shape, saved) =
            self.fused.forward(slice(rows, rows_layout)?, slice(weights, weights_layout)?);
        self.saved.get_or_init(|| saved);
        Ok((CpuStorage::F32(output), shape))
    }

    fn bwd(
        &self,
        rows: &Tensor,
        weights: &Tensor,
        _output: &Tensor,
        gradient: &Tensor,
    ) -> Result<(Option<Tensor>, Option<Tensor>)> {
        let Some(saved) = self.saved.get() else { bail!("{} has not run", F::NAME) };
        let gradient = gradient.contiguous()?;
        let guards = [rows, weights, &gradient].map(Tensor::storage_and_layout);
        let [row_values, weight_values, gradient] =
            guards.each_ref().map(|(storage, layout)| match &**storage {
                Storage::Cpu(storage) => slice(storage, layout),
                _ => bail!("{} runs on the processor only", F::NAME),
            });
        let (of_rows, of_weights) =
            self.fused.backward(row_values?, weight_values?, saved, gradient?);
        let shaped_like = |tensor: &Tensor, values| {
            let is_wanted = tensor.track_op();
            is_wanted.then(|| Tensor::from_vec(values, tensor.shape(), tensor.device())).transpose()
        };
        Ok((shaped_like(rows, of_rows)?, shaped_like(weights, of_weights)?))
    }
}

fn slice<'a>(storage: &'a CpuStorage, layout: &Layout) -> Result<&'a [f32]> {
    let Some((start, end)) = layout.contiguous_offsets() else { bail!("a tensor has gaps") };
    Ok(&storage.as_slice()?[start..end])
}
