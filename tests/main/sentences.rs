//! `text_model`: a tiny model in a folder and on a hub of our own, and a real one.

use std::collections::HashMap;
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::mpsc::{Receiver, channel};

use ballroom::{Database, params};
use ballroom_engines::sentence::{Config, SentenceModel};
use ballroom_engines::{Unwatched, random};
use candle_core::{Device, Tensor};
use rand::RngExt;
use serde_json::json;
use tempfile::TempDir;

use crate::support::shell;

const WIDTH: usize = 8;
const PAPERS: &str =
    "UNWIND ['comets and quasars', 'ovens and yeast', 'yeast and comets', ' ', null] AS title
    CREATE (:Paper {title: title});";

/// Writes a BERT of one layer with random weights.
fn write_model(folder: &Path, seed: u64) {
    let words = ["?", "and", "comets", "quasars", "ovens", "yeast"];
    let vocabulary: HashMap<_, _> = words.into_iter().zip(0..).collect();
    let tokenizer = json!({
        "pre_tokenizer": {"type": "Whitespace"},
        "model": {"type": "WordLevel", "vocab": vocabulary, "unk_token": "?"},
    });
    let config = json!({
        "model_type": "bert", "hidden_size": WIDTH, "intermediate_size": WIDTH,
        "num_hidden_layers": 1, "num_attention_heads": 2, "max_position_embeddings": 16,
    });
    let mut shapes = Vec::new();
    for (table, rows) in [("word", words.len()), ("position", 16), ("token_type", 2)] {
        shapes.push((format!("embeddings.{table}_embeddings.weight"), vec![rows, WIDTH]));
    }
    let linear = ["attention.self.query", "attention.self.key", "attention.self.value"];
    let linear =
        linear.into_iter().chain(["attention.output.dense", "intermediate.dense", "output.dense"]);
    let in_layer = linear.chain(["attention.output.LayerNorm", "output.LayerNorm"]);
    for part in
        in_layer.map(|it| format!("encoder.layer.0.{it}")).chain(["embeddings.LayerNorm".into()])
    {
        let axes = if part.ends_with("Norm") { 1 } else { 2 };
        shapes.extend([
            (format!("{part}.weight"), vec![WIDTH; axes]),
            (format!("{part}.bias"), vec![WIDTH]),
        ]);
    }
    let mut generator = random::stream(seed, &[]);
    let tensors = shapes.into_iter().map(|(name, shape)| {
        let values = (0..shape.iter().product()).map(|_: usize| generator.random_range(-1f32..1.0));
        (name, Tensor::from_vec(values.collect(), shape, &Device::Cpu).unwrap())
    });
    fs::create_dir_all(folder).unwrap();
    candle_core::safetensors::save(&tensors.collect(), folder.join("model.safetensors")).unwrap();
    fs::write(folder.join("tokenizer.json"), tokenizer.to_string()).unwrap();
    fs::write(folder.join("config.json"), config.to_string()).unwrap();
}

#[test]
fn a_result_keeps_its_sentence_vectors_and_knows_its_model() {
    let folder = TempDir::new().unwrap();
    let model = folder.path().join("tiny");
    let run = |script: &str| shell(folder.path(), &["db", "--format", "jsonl"], script);
    write_model(&model, 0);
    run(PAPERS).ok();
    run("CALL embed({features: ['title'], text_model: 'tiny', store: 'z', maintain: true})").ok();
    run(&format!("CREATE (:Paper {{title: '{}'}})", "quasars ".repeat(50))).ok();

    fs::remove_dir_all(&model).unwrap();
    let same = "CALL embed({model: 'z'}) YIELD node, embedding WHERE size(node.title) > 1
        RETURN count(*) AS papers, min(cosine(node.z, embedding)) AS least";
    let rows = run(same).rows();
    assert!(rows[0]["papers"] == 4 && rows[0]["least"].as_f64().unwrap() > 0.999, "{rows:?}");
    run("CREATE (:Paper {title: 'ovens and yeast'})").ok();
    let new_text = "CREATE (:Paper {title: 'ovens and quasars'})";
    assert!(run(new_text).err.contains("neither a folder"));

    write_model(&model, 1);
    assert!(run(new_text).err.contains("has changed"));
    run(&format!("CALL refresh('z'); {new_text}")).ok();

    let again = "CALL embed({features: ['title'], text_model: 'tiny'})";
    fs::write(model.join("model.safetensors"), b"cut short").unwrap();
    assert!(run(again).err.contains("weights cannot be used"));
    fs::write(model.join("config.json"), r#"{"model_type": "t5"}"#).unwrap();
    assert!(run(again).err.contains("`model_type` is \"t5\""));
}

/// Serves a folder as the model `our/tiny`, and as `our/torn` with files that end early. Gives its
/// address, and the head of each request.
fn serve(folder: PathBuf) -> (String, Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, (sender, heads)) = (listener.local_addr().unwrap(), channel());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().map(Result::unwrap) {
            let lines = BufReader::new(&stream).lines().map(Result::unwrap);
            let head = lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
            let (model, file) =
                head.split(' ').nth(1).unwrap().split_once("/resolve/main/").unwrap();
            let body = fs::read(folder.join(file)).ok().filter(|_| model.starts_with("/our/"));
            let status = if body.is_some() { "200 OK" } else { "404 Not Found" };
            let body = body.unwrap_or_default();
            let length =
                body.len() + usize::from(model == "/our/torn" && file.starts_with("model"));
            sender.send(head).unwrap();
            write!(
                stream,
                "HTTP/1.1 {status}\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n"
            )
            .unwrap();
            stream.write_all(&body).unwrap();
        }
    });
    (format!("http://{address}"), heads)
}

#[test]
fn a_model_is_downloaded_once_whole_and_only_when_it_is_named() {
    let (files, home) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    write_model(files.path(), 0);
    let (hub, requests) = serve(files.path().into());
    let embed = |model: &str| -> Output {
        let script = format!("{PAPERS} CALL embed({{features: ['title'], text_model: {model}}})");
        let mut command = Command::new(env!("CARGO_BIN_EXE_ballroom"));
        command.env("HF_ENDPOINT", &hub).env("HF_HOME", home.path()).env("HF_TOKEN", "ours");
        command.env("NO_PROXY", "*").args(["-c", &script]).output().unwrap()
    };
    let complaint = |model| String::from_utf8(embed(model).stderr).unwrap();

    assert!(embed("null").status.success());
    assert!(complaint("'our/../tiny'").contains("neither a folder"));
    assert_eq!(requests.try_iter().count(), 0);

    assert!(complaint("'nobody/tiny'").contains("has no model 'nobody/tiny'"));
    assert!(complaint("'our/torn'").contains("cannot download model.safetensors"));
    assert_eq!(home.path().join("ballroom/our").read_dir().unwrap().count(), 0);

    assert!(embed("'our/tiny'").status.success());
    assert!(requests.try_iter().all(|head| head.contains("Bearer ours")));
    assert!(embed("'our/tiny'").status.success());
    assert_eq!(requests.try_iter().count(), 0);
}

#[test]
fn mini_lm_reads_meaning_and_agrees_with_pytorch() {
    const MODEL: &str = "sentence-transformers/all-MiniLM-L6-v2";
    let Some(home) = std::env::var_os("BALLROOM_HUB_CACHE").map(PathBuf::from) else {
        // Not `eprintln!`, which the test harness hides when a test passes.
        let _ = writeln!(std::io::stderr(), "skipped: `{MODEL}` needs BALLROOM_HUB_CACHE");
        return;
    };
    // No two titles share a word, so only a model can pair them.
    let script = "
        UNWIND ['Baking bread', 'Sourdough loaf recipes', 'Distant galaxies', 'Telescopes observe stars',
                'Sailing yachts', 'Boats at sea'] AS title CREATE (:Paper {title: title});
        CALL embed({method: 'propagate', features: ['title'], text_model: $model, store: 'z'});";
    let database = TempDir::new().unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_ballroom"));
    command
        .env("HF_HOME", &home)
        .arg(database.path())
        .args(["--param", &format!("model=\"{MODEL}\"")]);
    let output = command.args(["-c", script]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let closest = "MATCH (a), (b) WHERE id(a) < id(b) RETURN id(a) / 2 = id(b) / 2 ORDER BY cosine(a.z, b.z) DESC LIMIT 3";
    let pairs = Database::open(database.path()).unwrap().query(closest, params! {}).unwrap();
    assert_eq!(pairs.map(|row| row.get(0).unwrap()).collect::<Vec<bool>>(), [true; 3]);

    let read = |file| fs::read(home.join("ballroom").join(MODEL).join(file)).unwrap();
    let config = Config {
        width: 384,
        inner_width: 1536,
        layers: 6,
        heads: 12,
        epsilon: 1e-12,
        first_position: 0,
        most_tokens: 256,
        pools_first: false,
    };
    let model = SentenceModel::new(config, &read("tokenizer.json"), read("model.safetensors"));
    let texts = ["This is an example sentence", "Über 图 graphs!", &"long words ".repeat(400)];
    let vectors = model.unwrap().encode(&texts, &Unwatched).unwrap();
    // The first entries of what the `transformers` library gives.
    let expected = [
        [0.067657, 0.063496, 0.048713, 0.079305],
        [-0.013037, -0.031343, 0.063691, -0.005158],
        [-0.017592, 0.02167, 0.053276, -0.008285],
    ];
    for (row, expected) in expected.iter().enumerate() {
        let found = &vectors.row(row)[..4];
        assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 2e-5), "{found:?}");
    }
}
