//! Stored link models on a graph so large that they follow small commits and are not prepared again.

use ballroom::{Database, Value, params};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use tempfile::TempDir;

const GROUP: i64 = 50;

/// 6,000 nodes in groups, with 60,000 edges inside those.
fn set_up(folder: &TempDir) -> Database {
    let (db, mut random) = (Database::open(folder.path()).unwrap(), StdRng::seed_from_u64(0));
    run(&db, "CREATE NODE TABLE P (id INT64 PRIMARY KEY, topic STRING, is_active BOOLEAN)");
    run(&db, "CREATE NODE TABLE Q (id INT64 PRIMARY KEY)");
    run(&db, "CREATE REL TABLE K (FROM P TO P, t INT64) VALID AT t");
    run(
        &db,
        "UNWIND range(0, 5999) AS i CREATE (:P {id: i, topic: 't' + i / 50, is_active: true})",
    );
    run(&db, "MATCH (a:P {id: 0}) CREATE (a)-[:IN]->(:Q {id: 0})");
    let near: Vec<Value> = (0..60_000).map(|_| random.random_range(0..GROUP).into()).collect();
    let link = "UNWIND range(0, 59999) AS i \
        MATCH (a:P {id: i % 6000}), (b:P {id: i % 6000 / 50 * 50 + $near[i]}) CREATE (a)-[:K {t: i}]->(b)";
    db.query(link, params! { "near" => near }).unwrap();
    db
}

fn run(db: &Database, text: &str) {
    db.query(text, params! {}).unwrap_or_else(|error| panic!("{text}: {error}"));
}

/// The best targets of a node with their scores, or nothing if it is not in the subgraph.
fn best(db: &Database, source: i64, top: usize) -> Vec<(i64, f64)> {
    let text = format!(
        "MATCH (a:P {{id: {source}}}) CALL predict_links({{model: 'm', source: a, top: {top}}}) \
         YIELD target, score RETURN target.id, score ORDER BY score DESC, target.id"
    );
    match db.query(&text, params! {}) {
        Ok(rows) => rows.map(|row| (row.get(0).unwrap(), row.get(1).unwrap())).collect(),
        Err(error) if error.message().contains("not in the subgraph") => Vec::new(),
        Err(error) => panic!("{text}: {error}"),
    }
}

#[test]
fn a_revised_model_gives_what_a_new_process_does() {
    let (folder, mut random) = (TempDir::new().unwrap(), StdRng::seed_from_u64(1));
    let db = set_up(&folder);
    run(&db, "CREATE SUBGRAPH g AS (:P {is_active: true})-[:K|IN]->() DURING LAST 59990");
    // It reads nothing but the vectors and the edges, so the two must agree exactly.
    run(
        &db,
        "CALL predict_links('g', {type: 'K', preset: 'paper', dim: 4, walks_per_node: 1, \
         walk_length: 5, store: 'm', maintain: true})",
    );
    let reader = Database::open_read_only(folder.path()).unwrap();
    for step in 0..40_i64 {
        let [a, b] =
            [(); 2].map(|()| random.random_range(0..12) + 6000 * random.random_range(0..2));
        let (node, t) = (format!("(a:P {{id: {a}}})"), 60_000 + step);
        let write = match step % 8 {
            0..4 => format!(
                "MERGE {node} SET a.is_active = true MERGE (b:P {{id: {b}}}) CREATE (a)-[:K {{t: {t}}}]->(b)"
            ),
            4 => format!("MATCH {node}, (q:Q) CREATE (a)-[:IN]->(q)"),
            5 => format!("MATCH {node} SET a.is_active = false"),
            6 => format!("MATCH {node}-[k]-() WITH k LIMIT 3 DELETE k"),
            _ => format!("MATCH {node} DETACH DELETE a"),
        };
        run(&db, &write);
        if step % 13 == 12 {
            run(&db, "CHECKPOINT");
        }
        if step % 3 > 0 {
            let fresh = Database::open_read_only(folder.path()).unwrap();
            for source in [a, b, 20] {
                let expected = best(&fresh, source, 500);
                assert_eq!(best(&db, source, 500), expected, "{source} after {write}");
                assert_eq!(best(&reader, source, 500), expected, "{source}, read after {write}");
            }
        }
    }
}

#[test]
fn a_revised_blend_knows_new_links_and_nodes() {
    let folder = TempDir::new().unwrap();
    let db = set_up(&folder);
    run(&db, "CALL predict_links({type: 'K', features: ['topic'], store: 'm'})");
    let targets =
        |source, top| best(&db, source, top).into_iter().map(|it| it.0).collect::<Vec<_>>();
    let (far, near) = (best(&db, 3000, 10), targets(7, 10));
    let reader = Database::open_read_only(folder.path()).unwrap();
    assert_eq!(best(&reader, 3000, 10), far);

    let link = format!(
        "MATCH (a:P {{id: 7}}), (b:P {{id: {}}}) CREATE (a)-[:K {{t: 60000}}]->(b)",
        near[0]
    );
    let mut transaction = db.begin().unwrap();
    transaction.query(&link, params! {}).unwrap();
    transaction.query("MATCH (a:P {id: 7}) RETURN link_score('m', a, a)", params! {}).unwrap();
    drop(transaction);
    assert_eq!(targets(7, 10), near);

    run(&db, &link);
    run(&db, &format!("MATCH (a:P {{id: {}}}) DETACH DELETE a", near[1]));
    run(&db, "CREATE (:P {id: 6000, topic: 't2'}), (:P {id: 6001, topic: 't4'})");
    run(
        &db,
        "MATCH (a:P {id: 6000}), (b:P) WHERE 100 <= b.id < 108 CREATE (a)-[:K {t: 60001}]->(b)",
    );
    assert!(targets(7, 200).iter().all(|it| !near[..2].contains(it)));
    assert!(targets(6000, 10).iter().all(|it| (108..150).contains(it)));
    assert!(targets(120, 60).contains(&6000));
    assert!(targets(6001, 60).iter().filter(|&it| it / GROUP == 4).count() >= 20);
    assert_eq!(best(&db, 3000, 10), far);
    // A reader revises it too: prepared again, it would score even the distant node anew.
    assert_eq!(best(&reader, 3000, 10), far);
    assert!(best(&reader, 6000, 10).iter().all(|it| (108..150).contains(&it.0)));

    // A ranking of all pairs prepares it again.
    run(&db, "CALL predict_links({model: 'm', top: 1})");
    assert_eq!(
        best(&db, 6000, 10),
        best(&Database::open_read_only(folder.path()).unwrap(), 6000, 10)
    );
}
