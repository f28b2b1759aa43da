//! Principal components and leading eigenvectors.

use super::{CHUNK, View, chunks, inner_product, multiply_add, product, sum_over_rows};
use crate::{Error, Matrix, Result, random};
use rand::RngExt;

/// The directions in which the rows of a matrix vary most.
#[derive(Clone, Debug, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct Components {
    /// The mean row.
    pub mean: Vec<f32>,
    /// One direction of length 1 in each column.
    pub axes: Matrix,
    /// The variance along each direction, descending.
    pub variances: Vec<f32>,
}

impl Components {
    /// The coordinates of each row about the mean.
    pub fn project(&self, data: &Matrix) -> Matrix {
        let mut centred = data.clone();
        subtract(&mut centred.values, &self.mean);
        product(centred.view(), self.axes.view())
    }
}

fn subtract(rows: &mut [f32], mean: &[f32]) {
    for row in rows.chunks_exact_mut(mean.len().max(1)) {
        row.iter_mut().zip(mean).for_each(|(value, mean)| *value -= mean);
    }
}

/// The first `count` principal components of a narrow matrix, or as many as it has columns.
pub fn principal_components(data: &Matrix, count: usize) -> Result<Components> {
    let (width, rows) = (data.columns, data.rows.max(1) as f64);
    let sums = sum_over_rows(data.rows, width, |rows, sums| {
        for row in rows {
            sums.iter_mut().zip(data.row(row)).for_each(|(sum, value)| *sum += value);
        }
    });
    let mean: Vec<f32> = sums.iter().map(|sum| (sum / rows) as f32).collect();
    let scatter = sum_over_rows(data.rows, width * width, |rows, scatter| {
        for rows in chunks(rows, CHUNK) {
            let mut centred = data.values[rows.start * width..rows.end * width].to_vec();
            subtract(&mut centred, &mean);
            let centred = View::new(&centred, width);
            multiply_add(scatter, width, centred.t(), centred);
        }
    });
    let (values, axes) = eigenpairs(&scatter, width, count)?;
    let variances = values.iter().map(|value| (value.max(0.0) / rows) as f32).collect();
    Ok(Components { mean, axes, variances })
}

/// The `count` largest eigenvalues of a positive semi-definite operator on `size` numbers, and
/// their eigenvectors as columns, by randomised subspace iteration.
///
/// `apply` multiplies the columns of a matrix by the operator. With `XᵀX` as the operator, this is
/// the truncated singular value decomposition of `X`.
pub fn leading_eigenvectors(
    size: usize,
    count: usize,
    iterations: usize,
    seed: u64,
    mut apply: impl FnMut(&Matrix) -> Result<Matrix>,
) -> Result<(Vec<f64>, Matrix)> {
    // Spare columns speed up the convergence of the last wanted ones.
    let mut basis = Matrix::zeros(size, size.min(count + 16));
    let mut generator = random::stream(seed, &[size as u64]);
    basis.values.fill_with(|| generator.random_range(-1.0..1.0));
    basis = orthonormal(&basis)?;
    for _ in 0..iterations {
        basis = orthonormal(&apply(&basis)?)?;
    }
    // A second pass removes what rounding left of the first.
    basis = orthonormal(&basis)?;
    let reduced = inner_product(basis.view(), apply(&basis)?.view());
    let (values, rotation) = eigenpairs(&reduced, basis.columns, count)?;
    Ok((values, product(basis.view(), rotation.view())))
}

/// The orthogonal matrix that takes the rows of `from` nearest to those of `to` (Procrustes).
pub(crate) fn closest_rotation(from: &Matrix, to: &Matrix) -> Result<Matrix> {
    let (size, products) = (from.columns, inner_product(from.view(), to.view()));
    let parts = faer::MatRef::from_row_major_slice(&products, size, size).svd();
    let parts = parts.map_err(|_| too_large())?;
    let rotation = parts.U() * parts.V().transpose();
    let values = (0..size * size).map(|at| rotation[(at / size, at % size)] as f32).collect();
    Ok(Matrix { rows: size, columns: size, values })
}

fn too_large() -> Error {
    Error::Input("the numbers are too large to analyse".into())
}

/// Orthonormal columns with the same span.
fn orthonormal(matrix: &Matrix) -> Result<Matrix> {
    let width = matrix.columns;
    let gram = inner_product(matrix.view(), matrix.view());
    let (values, mut rotation) = eigenpairs(&gram, width, width)?;
    for (entry, &value) in rotation.values.iter_mut().zip(values.iter().cycle()) {
        // Lengthening a direction that is mostly rounding error does no harm, within bounds.
        let length = value.max(1e-7 * values[0]).sqrt();
        *entry = if length > 1e-15 { *entry / length as f32 } else { 0.0 };
    }
    Ok(product(matrix.view(), rotation.view()))
}

/// The `count` largest eigenvalues of a symmetric matrix, and their eigenvectors as columns.
fn eigenpairs(symmetric: &[f64], size: usize, count: usize) -> Result<(Vec<f64>, Matrix)> {
    let mut vectors = Matrix::zeros(size, count.min(size));
    if size == 0 {
        return Ok((Vec::new(), vectors));
    }
    let eigen = faer::MatRef::from_row_major_slice(symmetric, size, size)
        .self_adjoint_eigen(faer::Side::Lower)
        .map_err(|_| too_large())?;
    for row in 0..size {
        for (column, entry) in vectors.row_mut(row).iter_mut().enumerate() {
            *entry = eigen.U()[(row, size - 1 - column)] as f32;
        }
    }
    Ok(((0..vectors.columns).map(|column| eigen.S()[size - 1 - column]).collect(), vectors))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_component_follows_a_line() {
        let values = (0..1000).flat_map(|i| [100.0 + 0.03 * i as f32, 0.04 * i as f32]).collect();
        let data = Matrix { rows: 1000, columns: 2, values };
        let components = principal_components(&data, 5).unwrap();
        assert!((components.axes.row(0)[0].abs() - 0.6).abs() < 1e-4);
        assert!(components.variances[1] < 1e-3);
        assert!((components.project(&data).row(0)[0].abs() - 24.975).abs() < 1e-2);
    }

    #[test]
    fn iteration_finds_the_largest_entries_of_a_diagonal() {
        let (values, vectors) = leading_eigenvectors(100, 3, 6, 0, |basis| {
            let mut image = basis.clone();
            for row in 0..100 {
                image.row_mut(row).iter_mut().for_each(|value| *value /= (row + 1) as f32);
            }
            Ok(image)
        })
        .unwrap();
        for (index, value) in values.iter().enumerate() {
            assert!((value * (index + 1) as f64 - 1.0).abs() < 1e-3);
            assert!(vectors.row(index)[index].abs() > 0.999);
        }
    }
}
