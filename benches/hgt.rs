//! One training step of two transformer layers: forward, backward and Adam.

use std::sync::Arc;

use ballroom_engines::hgt::{Channel, Layer, Messages};
use ballroom_engines::{Edges, Graph, Relation, random};
use candle_core::{Device, Tensor, Var};
use candle_nn::{AdamW, Optimizer, ParamsAdamW};
use rand::RngExt;
use serde_json::json;

use crate::Result;

const WIDTH: usize = 64;
const HEADS: usize = 2;

/// Takes the file of a graph, as `hgt.py` writes it, and the number of steps.
pub fn run(arguments: &[String]) -> Result {
    let [path, steps] = arguments else { return Err("usage: hgt GRAPH.json STEPS".into()) };
    let graph = read_graph(path)?;
    let messages = Arc::new(Messages::new(&graph)?);
    let generator = &mut random::stream(0, &[]);
    let (types, channels) = (graph.type_names.len(), Channel::all(&graph).len());
    let mut layer = || Layer::new(types, channels, WIDTH, HEADS, generator);
    let layers = [layer()?, layer()?];
    let values = (0..graph.node_count() * WIDTH).map(|_| generator.random_range(-1f32..1.0));
    let input = Tensor::from_vec(values.collect(), (graph.node_count(), WIDTH), &Device::Cpu)?;

    let variables = layers
        .iter()
        .flat_map(|layer| layer.type_variables().into_iter().chain(layer.channel_variables()));
    let variables: Vec<Var> = variables.cloned().collect();
    let mut optimizer =
        AdamW::new(variables, ParamsAdamW { weight_decay: 0.0, ..Default::default() })?;
    let mut losses = Vec::new();
    let seconds = crate::time(steps.parse()?, || {
        let output = layers[1].forward(&layers[0].forward(&input, &messages)?, &messages)?;
        let loss = output.sqr()?.mean_all()?;
        losses.push(loss.to_scalar::<f32>()?);
        Ok(optimizer.backward_step(&loss)?)
    })?;
    println!("{}", json!({ "seconds": seconds, "losses": losses }));
    Ok(())
}

fn read_graph(path: &str) -> Result<Graph> {
    type Listed = (Vec<u32>, Vec<(usize, usize, Vec<u32>, Vec<u32>)>);
    let (type_offsets, relations): Listed = serde_json::from_slice(&std::fs::read(path)?)?;
    let edges = relations.into_iter().map(|(source_type, target_type, sources, targets)| {
        let relation = Relation { name: String::new(), source_type, target_type };
        Edges { relation, sources, targets, weights: None, times: None }
    });
    let type_names = vec![String::new(); type_offsets.len() - 1];
    Ok(Graph { type_names, type_offsets, node_times: None, edges: edges.collect() })
}
