//! The fused operations against the same functions composed of candle's own.

use std::sync::Arc;

use candle_core::{Device, Result, Tensor, Var};
use rand::RngExt;

use super::contexts::Contexts;
use super::drift::DriftLoss;
use super::gate::Gate;
use super::input::{InputLayer, Inputs};
use super::margin::MarginLoss;
use super::network::to_matrix;
use crate::features::Features;
use crate::hgt::operation::Fused;
use crate::hgt::tests::{assert_same_function, plain_affine, random_graph, random_tensor};
use crate::{SparseMatrix, random};

fn random_variable(shape: &[usize], seed: u64) -> Var {
    Var::from_tensor(&random_tensor(shape, 1.0, &mut random::stream(seed, &[]))).unwrap()
}

fn unit_rows(rows: &Tensor) -> Result<Tensor> {
    rows.broadcast_div(&rows.sqr()?.sum_keepdim(1)?.sqrt()?)
}

#[test]
fn the_gate_matches_its_plain_form() -> Result<()> {
    let (rows, weights) = (random_variable(&[700, 20], 2), random_variable(&[21, 20], 3));
    let image = rows.matmul(&weights.narrow(0, 0, 20)?)?.broadcast_add(&weights.get(20)?)?;
    let plain = (&*rows * candle_nn::ops::sigmoid(&image)?)?;
    assert_same_function(&Gate { width: 20 }.apply(&rows, &weights)?, &plain, &[&rows, &weights]);
    Ok(())
}

#[test]
fn the_loss_matches_its_plain_form() -> Result<()> {
    let (vectors, margin) = (random_variable(&[400, 20], 2), Var::new(0.1f32, &Device::Cpu)?);
    let mut generator = random::stream(0, &[]);
    let nodes: Vec<u32> = (0..300 * 8).map(|_| generator.random_range(0..400)).collect();

    let unit = unit_rows(&vectors)?;
    let rows =
        unit.index_select(&Tensor::new(&nodes[..], &Device::Cpu)?, 0)?.reshape((300, 8, 20))?;
    let cosines = rows.broadcast_mul(&rows.narrow(1, 0, 1)?)?.sum(2)?;
    let near = cosines.narrow(1, 1, 3)?.mean_keepdim(1)?;
    let excess = cosines.narrow(1, 4, 4)?.broadcast_sub(&near)?.broadcast_add(&margin)?;

    let loss = MarginLoss { contexts: Contexts { nodes, positives: 3, negatives: 4 }, width: 20 };
    let plain = excess.relu()?.mean_all()?;
    assert_same_function(&loss.apply(&vectors, &margin)?, &plain, &[&vectors, &margin]);
    Ok(())
}

#[test]
fn the_drift_matches_its_plain_form() -> Result<()> {
    let (vectors, targets) =
        (random_variable(&[400, 20], 2), random_variable(&[400, 20], 3).as_detached_tensor());
    let cosines = (unit_rows(&vectors)? * unit_rows(&targets)?)?.sum(1)?;
    let plain = (1.0 - cosines.mean_all()?)?;
    assert_same_function(&DriftLoss { width: 20 }.apply(&vectors, &targets)?, &plain, &[&vectors]);
    Ok(())
}

#[test]
fn the_input_layer_matches_its_plain_form() -> Result<()> {
    const WIDTH: usize = 81;
    let graph = random_graph(1, &mut random::stream(0, &[]));
    let present = (0..343).map(|node| node % 3 != 0).collect();
    let features = Features { values: SparseMatrix::new(0), present };
    let propagated = random_variable(&[343, WIDTH], 2);
    let inputs = Arc::new(Inputs::new(&graph, Some(&features), to_matrix(&propagated).unwrap()));
    let featureless = Tensor::from_iter((0..343u32).step_by(3), &Device::Cpu)?;
    let learned = random_variable(&[115, WIDTH], 3);
    let maps = random_variable(&[4, (WIDTH + 1) * WIDTH], 4);
    for (dropout, dropped) in [(None, 0.0..0.001), (Some(7), 0.47..0.53)] {
        let layer = || InputLayer { inputs: Arc::clone(&inputs), dropout };
        let mask = layer().apply(&learned.ones_like()?, &maps.zeros_like()?)?;
        let mask = mask.index_select(&featureless, 0)?;
        let factors = mask.flatten_all()?.to_vec1::<f32>()?;
        let zeros = factors.iter().filter(|&&factor| factor == 0.0).count();
        assert!(dropped.contains(&(zeros as f64 / factors.len() as f64)));
        assert!((mask.mean_all()?.to_scalar::<f32>()? - 1.0).abs() < 0.06);

        let mapped = plain_affine(&graph, &maps, &(&*propagated * 9.0)?)?;
        let plain = mapped.index_add(&featureless, &(&*learned * mask)?, 0)?;
        assert_same_function(&layer().apply(&learned, &maps)?, &plain, &[&learned, &maps]);
    }
    Ok(())
}
