//! The main job on real graphs, through the shell: one process computes, and a second reads.

use serde_json::Value as Json;
use tempfile::TempDir;

use crate::support::{data_set, shell};

/// Runs each script in a process of its own, in the data set's folder, and gives the rows of each.
fn run<const N: usize>(name: &str, scripts: [&str; N]) -> Option<[Vec<Json>; N]> {
    let (data, database) = (data_set(name)?, TempDir::new().unwrap());
    let arguments = [database.path().to_str().unwrap(), "--format", "jsonl"];
    Some(scripts.map(|script| shell(&data, &arguments, script).rows()))
}

#[test]
fn dblp_keeps_its_topics_and_fields() {
    let job = "
        COPY Author FROM 'nodes-Author.csv.gz';
        COPY Venue FROM 'nodes-Venue.csv.gz';
        COPY Paper FROM 'nodes-Paper.csv.gz' (valid_at = 'time');
        COPY AUTHORED FROM 'edges-AUTHORED.csv.gz' (from = 'Author', to = 'Paper', valid_at = 'time');
        COPY PUBLISHED_IN FROM 'edges-PUBLISHED_IN.csv.gz' (from = 'Paper', to = 'Venue', valid_at = 'time');
        CREATE SUBGRAPH recent AS (:Author)-[:AUTHORED]->(:Paper), (:Paper)-[:PUBLISHED_IN]->(:Venue)
          DURING date('2014-01-01') TO date('2017-01-01');
        CALL embed('recent', {features: ['title'], store: 'topics'});
        CALL communities('recent', {embedding: 'topics', store: 'field'});
        CALL predict_links('recent', {type: 'AUTHORED', method: 'csadw', top: 10}) YIELD source, target, score
          RETURN source.name, target.title, score, EXISTS { (source)-[:AUTHORED]->(target) } AS linked";
    let later = "
        MATCH (p:Paper) WITH p, p.time >= date('2014-01-01') AS recent
        RETURN recent, count(*) AS papers, count(p.field) AS fields, sum(size(p.topics)) AS numbers
        ORDER BY recent;
        CALL evaluate_communities({community: 'field', truth: 'label', label: 'Paper'})";
    let Some([job, later]) = run("dblp", [job, later]) else { return };

    assert!(job[1]["communities"].as_u64().unwrap() > 4);
    assert!(later[2]["nmi"].as_f64().unwrap() > 0.55, "{later:?}");
    let links = &job[2..];
    assert_eq!(links.len(), 10);
    assert!(links.iter().all(|link| link["source.name"].is_string() && link["linked"] == false));
    assert!(links.iter().all(|link| link["target.title"].is_string()));
    let [old, recent, _] = &later[..] else { panic!("{later:?}") };
    assert_eq!((&old["fields"], &recent["fields"]), (&0.into(), &recent["papers"]));
    assert_eq!(recent["numbers"], recent["papers"].as_u64().unwrap() * 64);
}

#[test]
fn imdb_keeps_a_community_for_every_node() {
    let job = "
        COPY Person FROM 'nodes-Person.csv.gz';
        COPY Genre FROM 'nodes-Genre.csv.gz';
        COPY Movie FROM 'nodes-Movie.csv.gz' (valid_at = 'time');
        COPY ACTED_IN FROM 'edges-ACTED_IN.csv.gz' (from = 'Person', to = 'Movie', valid_at = 'time');
        COPY DIRECTED FROM 'edges-DIRECTED.csv.gz' (from = 'Person', to = 'Movie', valid_at = 'time');
        COPY HAS_GENRE FROM 'edges-HAS_GENRE.csv.gz' (from = 'Movie', to = 'Genre', valid_at = 'time');
        CALL embed({features: ['text', 'imdb_score', 'country'], store: 'topics'});
        CALL communities({embedding: 'topics', store: 'field'});
        CALL predict_links({type: 'ACTED_IN', method: 'csadw', store: 'casting'})";
    let later = "
        MATCH (n) RETURN count(n.topics) AS vectors, count(n.field) AS members;
        CALL predict_links({model: 'casting', top: 3}) YIELD source, target
          RETURN labels(source)[0] + ' ' + labels(target)[0] AS ends";
    let Some([_, later]) = run("imdb", [job, later]) else { return };
    assert_eq!((&later[0]["vectors"], &later[0]["members"]), (&13_560.into(), &13_560.into()));
    assert_eq!(later[1..].iter().filter(|link| link["ends"] == "Person Movie").count(), 3);
}

#[test]
fn cora_communities_reach_the_published_nmi() {
    let job = "
        COPY Paper FROM 'nodes-Paper.csv.gz';
        COPY CITES FROM 'edges-CITES.csv.gz' (from = 'Paper', to = 'Paper');
        CALL embed({features: ['features'], store: 'topics'});
        CALL communities({embedding: 'topics', store: 'field'})";
    let later = "CALL evaluate_communities({community: 'field', truth: 'label'})";
    let Some([_, later]) = run("cora", [job, later]) else { return };
    assert!(later[0]["nmi"].as_f64().unwrap() >= 0.44, "{later:?}");
}
