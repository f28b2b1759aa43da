//! The fused layer against the same layer composed of candle's own operations.

use std::sync::Arc;

use candle_core::{DType, Device, Result, Tensor, Var};
use rand::RngExt;

use super::{Channel, Layer, Messages};
use crate::random::{self, Generator};
use crate::{Edges, Graph, Relation};

pub(crate) fn random_tensor(shape: &[usize], bound: f32, generator: &mut Generator) -> Tensor {
    let values = (0..shape.iter().product()).map(|_| generator.random_range(-bound..bound));
    Tensor::from_vec(values.collect::<Vec<f32>>(), shape, &Device::Cpu).unwrap()
}

/// Types of 300, 0, 40 and 3 nodes, with loops, parallel edges, weights and isolated nodes.
pub(crate) fn random_graph(relations: usize, generator: &mut Generator) -> Graph {
    let mut graph = Graph {
        type_names: ["A", "Empty", "B", "C"].map(String::from).into(),
        type_offsets: vec![0, 300, 300, 340, 343],
        node_times: None,
        edges: Vec::new(),
    };
    for index in 0..relations {
        let (source_type, target_type) = [(0, 2), (0, 0), (3, 3), (2, 3), (3, 0)][index % 5];
        let count = generator.random_range(1..=1200 / relations);
        let [sources, targets] = [source_type, target_type].map(|node_type| {
            (0..count).map(|_| generator.random_range(graph.nodes_of(node_type))).collect()
        });
        let weights = (index % 2 == 1)
            .then(|| (0..count).map(|_| generator.random_range(0..4) as f32 / 2.0).collect());
        let relation = Relation { name: format!("R{index}"), source_type, target_type };
        graph.edges.push(Edges { relation, sources, targets, weights, times: None });
    }
    graph
}

/// Applies each node type's affine map to the rows of that type.
pub(crate) fn plain_affine(graph: &Graph, maps: &Tensor, input: &Tensor) -> Result<Tensor> {
    let width = input.dim(1)?;
    let mut parts = Vec::new();
    for node_type in (0..graph.type_names.len()).filter(|&t| !graph.nodes_of(t).is_empty()) {
        let (nodes, map) = (graph.nodes_of(node_type), maps.get(node_type)?);
        let map = map.reshape((width + 1, ()))?;
        let image = input.narrow(0, nodes.start as usize, nodes.len())?;
        parts.push(image.matmul(&map.narrow(0, 0, width)?)?.broadcast_add(&map.get(width)?)?);
    }
    Tensor::cat(&parts, 0)
}

/// Checks that two results agree, and their gradients with respect to each variable.
pub(crate) fn assert_same_function(fused: &Tensor, plain: &Tensor, variables: &[&Var]) {
    let assert_close = |found: &Tensor, expected: &Tensor, what: String| {
        let [found, expected] = [found, expected].map(|t| t.flatten_all().unwrap());
        let [found, expected] = [found, expected].map(|t| t.to_vec1::<f32>().unwrap());
        let largest = expected.iter().fold(0.0, |largest, value| value.abs().max(largest));
        assert!(largest > 0.0 && found.len() == expected.len(), "{what}");
        for (found, expected) in found.iter().zip(expected) {
            assert!((found - expected).abs() < 2e-4 * largest, "{what}: {found}, not {expected}");
        }
    };
    assert_close(fused, plain, "the value".into());
    let probe = random_tensor(plain.dims(), 1.0, &mut random::stream(1, &[]));
    let [found, expected] =
        [fused, plain].map(|out| (out * &probe).unwrap().sum_all().unwrap().backward().unwrap());
    for (index, variable) in variables.iter().enumerate() {
        let (found, expected) = (found.get(variable).unwrap(), expected.get(variable).unwrap());
        assert_close(found, expected, format!("the gradient of variable {index}"));
    }
}

fn plain_layer(layer: &Layer, graph: &Graph, input: &Tensor) -> Result<Tensor> {
    let (mut channels, mut sources, mut targets) = (Vec::new(), Vec::new(), Vec::new());
    let mut weights = Vec::new();
    for (channel, id) in Channel::all(graph).into_iter().zip(0u32..) {
        let edges = &graph.edges[channel.relation];
        let is_shared = edges.relation.source_type == edges.relation.target_type;
        for (edge, (&from, &to)) in edges.sources.iter().zip(&edges.targets).enumerate() {
            let along = (!channel.is_reverse).then_some((from, to));
            let against = (channel.is_reverse || is_shared && from != to).then_some((to, from));
            for (source, target) in along.into_iter().chain(against) {
                channels.push(id);
                sources.push(source);
                targets.push(target);
                weights.push(edges.weights.as_ref().map_or(1.0, |weights| weights[edge]));
            }
        }
    }
    let [channels, sources, targets] =
        [channels, sources, targets].map(|ids| Tensor::new(ids, &Device::Cpu).unwrap());
    let ((nodes, width), heads) = (input.dims2()?, layer.prior.dim(1)?);
    let (count, size) = (weights.len(), width / heads);
    let weights = Tensor::from_vec(weights, (count, 1, 1), &Device::Cpu)?;
    let per_message = |rows: Tensor, ids: &Tensor| {
        rows.contiguous()?.index_select(ids, 0)?.reshape((count, heads, size))
    };
    let turn = |rows: Tensor, matrices: &Var| {
        let matrices = matrices.index_select(&channels, 0)?.reshape((count, heads, size, size))?;
        rows.unsqueeze(3)?.broadcast_mul(&matrices)?.sum(2)
    };
    let sum_by_target = |rows: &Tensor| {
        let zeros = Tensor::zeros((nodes, heads, rows.dim(2)?), DType::F32, &Device::Cpu)?;
        zeros.index_add(&targets, rows, 0)
    };

    let keys_and_values = plain_affine(graph, &layer.key_value, input)?;
    let keys = per_message(keys_and_values.narrow(1, 0, width)?, &sources)?;
    let values = per_message(keys_and_values.narrow(1, width, width)?, &sources)?;
    let queries = per_message(plain_affine(graph, &layer.query, input)?, &targets)?;
    let scores = (turn(queries, &layer.attention)? * keys)?.sum_keepdim(2)?;
    let scores = (scores * layer.prior.index_select(&channels, 0)?)? / (size as f64).sqrt();
    let shares = scores?.exp()?.broadcast_mul(&weights)?;
    let totals = (sum_by_target(&shares)? + 1e-12)?;
    let attention = (shares / totals.index_select(&targets, 0)?)?;
    let received = sum_by_target(&turn(values, &layer.message)?.broadcast_mul(&attention)?)?;
    let update = plain_affine(graph, &layer.output, &received.flatten_from(1)?.gelu_erf()?)?;
    let types = (0..nodes as u32).map(|node| graph.type_of(node) as u32);
    let types = Tensor::from_iter(types, &Device::Cpu)?;
    let gate = candle_nn::ops::sigmoid(&layer.skip)?.index_select(&types, 0)?;
    update.broadcast_mul(&gate)? + input.broadcast_mul(&(1.0 - gate)?)?
}

#[test]
fn values_and_gradients_match_the_plain_form() -> Result<()> {
    for (width, heads, relations) in [(64, 2, 2), (20, 4, 5), (7, 1, 1), (36, 2, 150)] {
        let generator = &mut random::stream(width as u64, &[]);
        let graph = random_graph(relations, generator);
        let messages = Arc::new(Messages::new(&graph).unwrap());
        let layer = Layer::new(4, Channel::all(&graph).len(), width, heads, generator)?;
        let input = Var::from_tensor(&random_tensor(&[343, width], 2.0, generator))?;
        let mut variables = [&layer.type_variables()[..], &layer.channel_variables()].concat();
        for variable in &variables {
            variable
                .set(&(variable.as_tensor() + random_tensor(variable.dims(), 0.2, generator))?)?;
        }
        variables.push(&input);
        let plain = plain_layer(&layer, &graph, &input)?;
        // The second time round, the buffers hold the leavings of the first.
        for _ in 0..2 {
            assert_same_function(&layer.forward(&input, &messages)?, &plain, &variables);
        }
    }
    Ok(())
}

#[test]
fn huge_scores_stay_finite() -> Result<()> {
    let generator = &mut random::stream(0, &[]);
    let graph = random_graph(5, generator);
    let layer = Layer::new(4, Channel::all(&graph).len(), 8, 2, generator)?;
    let input = random_tensor(&[343, 8], 1e4, generator);
    let output = layer.forward(&input, &Arc::new(Messages::new(&graph).unwrap()))?;
    assert!(output.flatten_all()?.to_vec1::<f32>()?.iter().all(|value| value.is_finite()));
    Ok(())
}
