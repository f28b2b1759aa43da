//! The fused operations against the same functions composed of candle's own.

use std::sync::Arc;

use candle_core::{Device, Result, Tensor, Var};
use candle_nn::{AdamW, Optimizer, ParamsAdamW};
use rand::RngExt;

use super::Preset;
use super::contexts::Contexts;
use super::gate::Gate;
use super::input::{InputLayer, Inputs, Rows};
use super::learned::RowAdam;
use super::margin::MarginLoss;
use super::network::{Gelu, to_matrix};
use super::pull::PullLoss;
use crate::features::Features;
use crate::hgt::operation::Fused;
use crate::hgt::tests::{assert_same_function, plain_affine, random_graph, random_tensor};
use crate::{SparseMatrix, points, random};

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

    for (preset, unit) in
        [(Preset::Tuned, unit_rows(&vectors)?), (Preset::Paper, (*vectors).clone())]
    {
        let rows =
            unit.index_select(&Tensor::new(&nodes[..], &Device::Cpu)?, 0)?.reshape((300, 8, 20))?;
        let cosines = rows.broadcast_mul(&rows.narrow(1, 0, 1)?)?.sum(2)?;
        let near = cosines.narrow(1, 1, 3)?.mean_keepdim(1)?;
        let far = cosines.narrow(1, 4, 4)?;
        let plain = far.broadcast_sub(&near)?.broadcast_add(&margin)?.relu()?.mean_all()?;
        let contexts = Contexts { nodes: nodes.clone(), positives: 3, negatives: 4 };
        let fused = MarginLoss { preset, contexts, width: 20 }.apply(&vectors, &margin)?;
        assert_same_function(&fused, &plain, &[&vectors, &margin]);
    }
    Ok(())
}

#[test]
fn the_pulls_match_their_plain_forms() -> Result<()> {
    let (vectors, targets) =
        (random_variable(&[400, 20], 2), random_variable(&[400, 20], 3).as_detached_tensor());
    let cosine = (1.0 - (unit_rows(&vectors)? * unit_rows(&targets)?)?.sum(1)?.mean_all()?)?;
    let distance = (&*vectors - &targets)?.sqr()?.sum(1)?.mean_all()?;
    for (preset, plain) in [(Preset::Tuned, cosine), (Preset::Paper, distance)] {
        let fused = PullLoss { width: 20, preset }.apply(&vectors, &targets)?;
        assert_same_function(&fused, &plain, &[&vectors]);
    }
    Ok(())
}

#[test]
fn gelu_matches_its_plain_form() -> Result<()> {
    let rows = random_variable(&[40, 20], 2);
    let fused = Gelu { width: 20 }.apply(&rows, &Tensor::new(0f32, &Device::Cpu)?)?;
    assert_same_function(&fused, &rows.gelu_erf()?, &[&rows]);
    Ok(())
}

#[test]
fn rows_move_as_under_adam_and_only_when_touched() -> Result<()> {
    let start = to_matrix(&random_variable(&[700, 5], 2)).unwrap();
    let (mut rows, touched) = (start.clone(), Vec::from_iter((0..700).step_by(7)));
    let plain = points::select(&start, touched.iter().copied());
    let plain = Var::from_vec(plain.values, (100, 5), &Device::Cpu)?;
    let settings = ParamsAdamW { lr: 0.1, weight_decay: 0.0, ..Default::default() };
    let (mut ours, mut theirs) = (RowAdam::new(&rows), AdamW::new(vec![plain.clone()], settings)?);
    for _ in 0..5 {
        let gradients = plain.sqr()?.sum_all()?.backward()?;
        ours.step(&mut rows, &touched, &to_matrix(gradients.get(&plain).unwrap()).unwrap(), 0.1);
        theirs.step(&gradients)?;
    }
    let found = points::select(&rows, touched.into_iter()).values;
    assert!(found.iter().zip(to_matrix(&plain).unwrap().values).all(|(a, b)| (a - b).abs() < 1e-4));
    assert_eq!(rows.row(1), start.row(1));
    Ok(())
}

#[test]
fn the_input_layer_matches_its_plain_form() -> Result<()> {
    const WIDTH: usize = 81;
    let graph = random_graph(1, &mut random::stream(0, &[]));
    let given = random_variable(&[343, WIDTH], 2);
    let (dense, mut values) = (to_matrix(&given).unwrap(), SparseMatrix::new(WIDTH));
    (0..343).for_each(|node| values.push_row((0..).zip(dense.row(node).iter().copied())));
    let features = Features { values, present: vec![true; 343] };
    let owners: Vec<u32> = (0..343).step_by(3).collect();
    let places = Tensor::new(&owners[..], &Device::Cpu)?;
    let learned = random_variable(&[115, WIDTH], 3);
    let maps = random_variable(&[4, (WIDTH + 1) * WIDTH], 4);
    for (rows, dropout, dropped) in [
        (Rows::Dense(dense), None, 0.0..0.001),
        (Rows::raw(Some(&features), 343, WIDTH), Some(7), 0.47..0.53),
    ] {
        let inputs = Arc::new(Inputs::new(&graph, rows, owners.clone()));
        let layer = || InputLayer { inputs: Arc::clone(&inputs), width: WIDTH, dropout };
        let mask = layer().apply(&learned.ones_like()?, &maps.zeros_like()?)?;
        let mask = mask.index_select(&places, 0)?;
        let factors = mask.flatten_all()?.to_vec1::<f32>()?;
        let zeros = factors.iter().filter(|&&factor| factor == 0.0).count();
        assert!(dropped.contains(&(zeros as f64 / factors.len() as f64)));
        assert!((mask.mean_all()?.to_scalar::<f32>()? - 1.0).abs() < 0.06);

        let plain =
            plain_affine(&graph, &maps, &given)?.index_add(&places, &(&*learned * mask)?, 0)?;
        assert_same_function(&layer().apply(&learned, &maps)?, &plain, &[&learned, &maps]);
    }
    Ok(())
}
