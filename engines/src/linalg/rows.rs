//! Runs of rows within flat arrays, and affine maps on them.

use std::ops::Range;

use super::{View, multiply, multiply_add};

/// Some rows of `width` numbers.
#[inline(always)]
pub(crate) fn rows_of<'a>(values: &'a [f32], rows: &Range<usize>, width: usize) -> &'a [f32] {
    &values[rows.start * width..rows.end * width]
}

/// Cuts the next `length` numbers off `rest`, to hand them to one thread.
pub(crate) fn take<'a>(rest: &mut &'a mut [f32], length: usize) -> &'a mut [f32] {
    rest.split_off_mut(..length).expect("the pieces add up to the whole")
}

/// The map `x W + b`, stored as the rows of `W` and then `b`.
#[derive(Clone, Copy)]
pub(crate) struct Affine<'a> {
    matrix: View<'a>,
    bias: &'a [f32],
    inputs: usize,
}

impl<'a> Affine<'a> {
    pub fn new(values: &'a [f32], outputs: usize) -> Self {
        let (matrix, bias) = values.split_at(values.len() - outputs);
        Self { matrix: View::new(matrix, outputs), bias, inputs: matrix.len() / outputs }
    }

    /// Overwrites `output` with the image of each row of `input`.
    pub fn apply(self, input: &[f32], output: &mut [f32]) {
        let outputs = self.bias.len();
        output.chunks_exact_mut(outputs).for_each(|row| row.copy_from_slice(self.bias));
        multiply_add(output, outputs, View::new(input, self.inputs), self.matrix);
    }

    /// Overwrites `of_input` with the gradient of the input.
    pub fn input_gradient(self, of_output: &[f32], of_input: &mut [f32]) {
        multiply(of_input, self.inputs, View::new(of_output, self.bias.len()), self.matrix.t());
    }

    /// Adds the gradient of the input to `of_input`.
    pub fn add_input_gradient(self, of_output: &[f32], of_input: &mut [f32]) {
        multiply_add(of_input, self.inputs, View::new(of_output, self.bias.len()), self.matrix.t());
    }

    /// Adds the gradient of the map itself to `of_map`.
    pub fn add_gradient(self, input: &[f32], of_output: &[f32], of_map: &mut [f32]) {
        let outputs = self.bias.len();
        let (of_matrix, of_bias) = of_map.split_at_mut(self.inputs * outputs);
        let input = View::new(input, self.inputs);
        multiply_add(of_matrix, outputs, input.t(), View::new(of_output, outputs));
        super::vectorized!(|simd| {
            for row in of_output.chunks_exact(outputs) {
                super::axpy(simd, of_bias, 1.0, row);
            }
        });
    }
}
