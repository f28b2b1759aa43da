//! A sentence model's files, as Hugging Face lays them out.

use std::path::Path;

use ballroom_engines::sentence::Config;
pub(super) use ballroom_engines::sentence::SentenceModel;
use serde_json::Value as Json;

use super::hub;
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};

const CONFIG: &str = "config.json";
const TOKENIZER: &str = "tokenizer.json";
const WEIGHTS: &str = "model.safetensors";
const POOLING: &str = "1_Pooling/config.json";
const LIMITS: &str = "sentence_bert_config.json";

/// Loads the model in a folder or, if there is no such folder, that of this name on the hub.
pub(super) fn load(source: &str, context: &Context) -> Result<SentenceModel> {
    let folder = match Path::new(source) {
        folder if folder.is_absolute() && folder.is_dir() => folder.to_owned(),
        _ if hub::is_model_name(source) => {
            hub::fetch(source, &[CONFIG, TOKENIZER, WEIGHTS], &[POOLING, LIMITS], context)?
        }
        _ => {
            let message = format!("'{source}' is neither a folder nor the name of a model");
            return Err(Error::new(ErrorKind::File, message)
                .with_hint("a name is like 'sentence-transformers/all-MiniLM-L6-v2'"));
        }
    };
    let config = config(&folder)?;
    Ok(SentenceModel::new(config, &read(&folder, TOKENIZER)?, read(&folder, WEIGHTS)?)?)
}

fn unusable(folder: &Path, file: &str, problem: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::File, format!("cannot use {}: {problem}", folder.join(file).display()))
}

fn read(folder: &Path, file: &str) -> Result<Vec<u8>> {
    std::fs::read(folder.join(file)).map_err(|error| unusable(folder, file, error))
}

fn json(folder: &Path, file: &str) -> Result<Json> {
    serde_json::from_slice(&read(folder, file)?).map_err(|error| unusable(folder, file, error))
}

fn config(folder: &Path) -> Result<Config> {
    let optional =
        |file| if folder.join(file).exists() { json(folder, file) } else { Ok(Json::Null) };
    let (config, pooling, limits) = (json(folder, CONFIG)?, optional(POOLING)?, optional(LIMITS)?);
    let count = |key: &str| match config[key].as_u64() {
        Some(count @ ..0x100_0000) => Ok(count as usize),
        _ => Err(unusable(folder, CONFIG, format_args!("it has no usable `{key}`"))),
    };
    let unsupported = |key: &str, supported: &str| {
        unusable(folder, CONFIG, format_args!("its `{key}` is {}, not {supported}", config[key]))
    };
    let first_position = match config["model_type"].as_str() {
        Some("bert") => 0,
        Some("roberta" | "xlm-roberta" | "camembert") => count("pad_token_id")? + 1,
        _ => return Err(unsupported("model_type", "bert, roberta, xlm-roberta or camembert")),
    };
    for (key, supported) in [("hidden_act", "gelu"), ("position_embedding_type", "absolute")] {
        if config[key].as_str().is_some_and(|found| found != supported) {
            return Err(unsupported(key, supported));
        }
    }
    let positions = count("max_position_embeddings")?.saturating_sub(first_position);
    Ok(Config {
        width: count("hidden_size")?,
        inner_width: count("intermediate_size")?,
        layers: count("num_hidden_layers")?,
        heads: count("num_attention_heads")?,
        epsilon: config["layer_norm_eps"].as_f64().unwrap_or(1e-12),
        first_position,
        most_tokens: limits["max_seq_length"]
            .as_u64()
            .map_or(positions, |most| positions.min(most as usize)),
        pools_first: pooling["pooling_mode_cls_token"] == true,
    })
}
