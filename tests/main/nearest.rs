//! `nearest` against a plain model, through writes, rollbacks, checkpoints and reopenings.

use std::collections::BTreeMap;
use std::path::Path;

use ballroom::{Database, ErrorKind, Map, NearestOptions, Session, Value, params};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use tempfile::TempDir;

use crate::support::shell;

const WIDTH: usize = 6;

type Model = BTreeMap<i64, Vec<f32>>;

fn vector(generator: &mut StdRng) -> Vec<f32> {
    (0..WIDTH).map(|_| generator.random_range(-1.0..1.0)).collect()
}

fn run(session: &mut Session, text: &str) {
    session.query(text, &params! {}).unwrap();
}

fn score(metric: &str, a: &[f32], b: &[f32]) -> f64 {
    let dot = |a: &[f32], b: &[f32]| -> f64 {
        a.iter().zip(b).map(|(&a, &b)| f64::from(a) * f64::from(b)).sum()
    };
    match metric {
        "cosine" => dot(a, b) / (dot(a, a) * dot(b, b)).sqrt(),
        "dot" => dot(a, b),
        _ => (dot(a, a) + dot(b, b) - 2.0 * dot(a, b)).max(0.0).sqrt(),
    }
}

/// Every third node has the label `Third`, and every 400th `Rare`.
struct World {
    generator: StdRng,
    model: Model,
    next_id: i64,
    /// How many of the true neighbours were found, of how many.
    hits: (usize, usize),
}

impl World {
    fn new(seed: u64) -> Self {
        Self {
            generator: StdRng::seed_from_u64(seed),
            model: Model::new(),
            next_id: 0,
            hits: (0, 0),
        }
    }

    fn rows(&mut self, ids: impl Iterator<Item = i64>) -> Map {
        let row = |id| {
            let vector = vector(&mut self.generator);
            self.model.insert(id, vector.clone());
            Value::from(params! { "id" => id, "v" => vector })
        };
        params! { "rows" => ids.map(row).collect::<Vec<_>>() }
    }

    fn insert(&mut self, session: &mut Session, count: i64) {
        let rows = self.rows(self.next_id..self.next_id + count);
        self.next_id += count;
        let text = "UNWIND $rows AS row CREATE (p:P {id: row.id, v: row.v})
            FOREACH (_ IN CASE WHEN row.id % 3 = 0 THEN [1] ELSE [] END | SET p:Third)
            FOREACH (_ IN CASE WHEN row.id % 400 = 0 THEN [1] ELSE [] END | SET p:Rare)";
        session.query(text, &rows).unwrap();
    }

    fn write(&mut self, session: &mut Session, share: f64) {
        let ids = self.model.keys().copied().filter(|_| self.generator.random_bool(share));
        let ids: Vec<i64> = ids.collect();
        let text = match self.generator.random_range(0..6) {
            0 | 1 => return self.insert(session, ids.len() as i64),
            2 => "MATCH (p:P) WHERE p.id IN $ids DELETE p",
            3 => "MATCH (p:P) WHERE p.id IN $ids SET p.v = null",
            _ => return self.replace(session, ids),
        };
        ids.iter().for_each(|id| _ = self.model.remove(id));
        let ids: Vec<Value> = ids.into_iter().map(Value::from).collect();
        session.query(text, &params! { "ids" => ids }).unwrap();
    }

    fn replace(&mut self, session: &mut Session, ids: Vec<i64>) {
        let rows = self.rows(ids.into_iter());
        session
            .query("UNWIND $rows AS row MATCH (p:P {id: row.id}) SET p.v = row.v", &rows)
            .unwrap();
    }

    /// What is found must be live, current, in order and as many as asked for.
    fn ask(&mut self, session: &mut Session) {
        for (label, step) in [("P", 1), ("Third", 3), ("Rare", 400)] {
            let metric = ["cosine", "dot", "euclidean"][self.generator.random_range(0..3)];
            let (query, exact) = (vector(&mut self.generator), self.generator.random_bool(0.2));
            let text = "CALL nearest('v', $query, {label: $label, metric: $metric, exact: $exact})
                YIELD node, score RETURN node.id, score";
            let options = params! {
                "query" => query.clone(), "label" => label, "metric" => metric, "exact" => exact
            };
            let rows = session.query(text, &options).unwrap();
            let found: Vec<(i64, f64)> =
                rows.map(|row| (row.get(0).unwrap(), row.get(1).unwrap())).collect();

            let sign = if metric == "euclidean" { 1.0 } else { -1.0 };
            let labelled = self.model.iter().filter(|(id, _)| *id % step == 0);
            let mut best: Vec<_> =
                labelled.map(|(&id, vector)| (id, sign * score(metric, &query, vector))).collect();
            best.sort_by(|a, b| a.1.total_cmp(&b.1));
            best.truncate(10);
            assert_eq!(found.len(), best.len());
            assert!(found.is_sorted_by(|a, b| sign * a.1 < sign * b.1), "{found:?}");
            for (id, given) in &found {
                assert!(id % step == 0);
                assert!((given - score(metric, &query, &self.model[id])).abs() < 1e-6);
            }
            let hits = found.iter().filter(|it| best.iter().any(|best| best.0 == it.0)).count();
            assert!(!exact || hits == best.len());
            self.hits = (self.hits.0 + hits, self.hits.1 + best.len());
        }
    }

    fn assert_recall(&self) {
        assert!(self.hits.0 * 100 >= self.hits.1 * 95, "{:?}", self.hits);
    }
}

fn session(folder: &Path) -> Session {
    Database::open(folder).unwrap().session()
}

fn indexed(folder: &Path, world: &mut World, count: i64) -> Session {
    let mut session = session(folder);
    run(&mut session, "CREATE NODE TABLE P (id INT64 PRIMARY KEY, v FLOAT[6])");
    world.insert(&mut session, count);
    run(&mut session, "CREATE VECTOR INDEX ON P (v)");
    session
}

#[test]
fn the_index_follows_every_snapshot() {
    for seed in 0..2 {
        let (folder, mut world) = (TempDir::new().unwrap(), World::new(seed));
        let mut writer = indexed(folder.path(), &mut world, 5000);
        let mut reader = Database::open_read_only(folder.path()).unwrap().session();
        for _ in 0..30 {
            let share = [0.001, 0.01, 0.05, 0.2][world.generator.random_range(0..4)];
            match world.generator.random_range(0..8) {
                0 | 1 => run(&mut writer, "CHECKPOINT"),
                2 => {
                    drop(writer);
                    writer = session(folder.path());
                }
                3 => {
                    let before = world.model.clone();
                    run(&mut writer, "BEGIN");
                    world.write(&mut writer, share);
                    world.ask(&mut writer);
                    run(&mut writer, "ROLLBACK");
                    world.model = before;
                }
                _ => world.write(&mut writer, share),
            }
            world.ask(&mut writer);
            world.ask(&mut reader);
        }
        run(&mut reader, "CALL check()");
        world.assert_recall();
    }
}

/// With no effort an index reads one partition and misses some, which a scan never does.
fn uses_an_index(session: &mut Session, name: &str) -> bool {
    let mut total = |options: &str| {
        let text = format!(
            "MATCH (p:P) WHERE p.id % 200 = 1 CALL nearest('{name}', p, {options}) YIELD score
            RETURN sum(score)"
        );
        session.query(&text, &params! {}).unwrap().next().unwrap().get::<f64>(0).unwrap()
    };
    total("{effort: 0}") < total("{exact: true}")
}

#[test]
fn recall_holds_after_half_are_replaced_and_in_every_copy() {
    let (folder, mut world) = (TempDir::new().unwrap(), World::new(7));
    let mut writer = indexed(&folder.path().join("db"), &mut world, 5000);
    writer.set_folder(folder.path());
    assert!(uses_an_index(&mut writer, "v"));
    world.replace(&mut writer, (0..5000).step_by(2).collect());
    (0..10).for_each(|_| world.ask(&mut writer));

    let mut reader = Database::open_read_only(folder.path().join("db")).unwrap().session();
    reader.set_folder(folder.path());
    run(&mut reader, "BACKUP TO 'backup'");
    run(&mut writer, "EXPORT DATABASE 'export'");
    let mut imported = session(&folder.path().join("imported"));
    imported.set_folder(folder.path());
    run(&mut imported, "IMPORT DATABASE 'export'");
    run(&mut writer, "CHECKPOINT");
    for mut copy in [writer, imported, session(&folder.path().join("backup"))] {
        assert!(uses_an_index(&mut copy, "v"));
        (0..5).for_each(|_| world.ask(&mut copy));
        run(&mut copy, "DROP VECTOR INDEX ON P (v)");
        assert!(!uses_an_index(&mut copy, "v"));
    }
    world.assert_recall();
}

#[test]
fn a_batch_gives_what_its_queries_give_alone() {
    let (folder, mut world) = (TempDir::new().unwrap(), World::new(9));
    let mut session = indexed(folder.path(), &mut world, 4500);
    world.insert(&mut session, 50);
    let queries: Vec<f32> = (0..600).flat_map(|_| vector(&mut world.generator)).collect();
    let options = NearestOptions { effort: 0.3, ..NearestOptions::default() };
    let together = session.nearest("v", &queries, WIDTH, &options).unwrap();
    for (at, query) in queries.chunks(WIDTH).enumerate().step_by(7) {
        let alone = session.nearest("v", query, WIDTH, &options).unwrap();
        assert_eq!((alone.nodes(0), alone.scores(0)), (together.nodes(at), together.scores(at)));
    }
    for bad in [&queries[..7], &[0.0; WIDTH], &[f32::NAN; WIDTH]] {
        let error = session.nearest("v", bad, WIDTH, &options).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Argument);
    }
}

#[test]
fn a_large_embedding_is_indexed_alike_on_any_threads() {
    let script = "CREATE NODE TABLE P (id INT64 PRIMARY KEY);
        UNWIND range(0, 9999) AS i CREATE (:P {id: i});
        UNWIND range(0, 9999) AS i MATCH (a:P {id: i}), (b:P {id: (i * i + 7) % 10000})
        CREATE (a)-[:E]->(b);
        CALL embed({method: 'propagate', dim: 8, store: 'z'}) YIELD nodes RETURN nodes;
        MATCH (p:P) WHERE p.id % 50 = 0 CALL nearest('z', p, {effort: 0.2}) YIELD node, score
        RETURN p.id, node.id, score";
    let folder = TempDir::new().unwrap();
    let on =
        |threads| shell(folder.path(), &[threads, "--threads", threads, "-c", script], "").ok();
    assert_eq!(on("1"), on("3"));
    assert!(uses_an_index(&mut session(&folder.path().join("1")), "z"));
}
