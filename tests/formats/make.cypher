// Makes a database with every kind of stored thing. See README.md.
CREATE NODE TABLE Person (
  id INT64 PRIMARY KEY, name STRING, active BOOL, score DOUBLE, born DATE, seen TIMESTAMP,
  leave DURATION, tags STRING[], dense FLOAT[3], sparse FLOAT[8], dropped INT64
) VALID FROM born;
CREATE NODE TABLE Lab (code STRING PRIMARY KEY, opened INT64, closed INT64) VALID FROM opened TO closed;
CREATE NODE TABLE Note (id SERIAL PRIMARY KEY, text STRING);
CREATE REL TABLE KNOWS (FROM Person TO Person, at TIMESTAMP, weight DOUBLE) VALID AT at;
CREATE REL TABLE AT (FROM Person TO Lab, FROM Note TO Lab);
COPY City FROM 'cities.csv';
COPY ROAD FROM 'roads.csv' (from = 'City', to = 'City', valid_from = 'since', valid_to = 'until');

UNWIND range(0, 23) AS i CREATE (:Person {
  id: i, name: 'né' + i % 5, active: i % 2 = 0, score: CASE WHEN i % 7 > 0 THEN i / 4.0 END,
  born: date('1990-01-01') + duration({days: 40 * i}), seen: datetime({epochSeconds: 1600000000 + i}),
  leave: duration({hours: i}), tags: ['t' + i % 3], dense: [i / 8, 1.5, -i], dropped: i,
  sparse: [0, 0, 0, i, 0, 0, 0, 0]
});
MATCH (a:Person), (b:Person) WHERE a.id < b.id AND (a.id / 8 = b.id / 8 AND (a.id + b.id) % 3 > 0 OR b.id = a.id + 1)
CREATE (a)-[:KNOWS {at: datetime({epochSeconds: 1600000000 + 86400 * (a.id + b.id)}), weight: 1.0 + a.id % 2}]->(b);
MATCH (a:Person {id: 0}), (b:Person {id: 1})
CREATE (a)-[:KNOWS {weight: 1.0}]->(a), (a)-[:KNOWS {weight: 2.0}]->(b), (:Lab {code: 'open', opened: 5}),
  (a)-[:AT]->(:Lab {code: 'shut', opened: 1, closed: 4})<-[:AT]-(:Note {text: 'first'}),
  (:Odd:Thing {x: 1, list: [1, 2], clock: localtime('12:30'), zoned: datetime('2020-06-01T12:00+02:00')})
    -[:ABOUT {why: 'open'}]->(b),
  ({x: 'one', clock: time('12:30+01:00'), zoned: localdatetime('2020-06-01T12:00')});
CREATE INDEX ON Person (name);
CREATE NODE TABLE Spot (place FLOAT[2]);
UNWIND range(1, 130) AS i CREATE (:Spot {place: [i % 13, i / 13]});
CREATE VECTOR INDEX ON Spot (place);
CREATE SUBGRAPH people AS (:Person), (:Person)-[:KNOWS]->(:Person);
CREATE SUBGRAPH lately AS (:Person)-[:KNOWS]->(:Person) DURING LAST duration('P20D');
CHECKPOINT;

ALTER TABLE Person DROP dropped;
ALTER TABLE Person RENAME leave TO holiday;
MATCH (p:Person {id: 3}) SET p:Odd, p.name = 'renamed', p.born = date('1980-01-01');
MATCH (p:Person {id: 4}) DETACH DELETE p;
CALL embed('people', {method: 'propagate', dim: 4, features: ['dense'], store: 'z', maintain: true});
CALL embed('people', {dim: 8, epochs: 1, store: 'trained'});
CALL communities('people', {embedding: 'z', store: 'mixture', maintain: true});
CALL communities('people', {weight: 'weight', store: 'team', maintain: true});
CALL predict_links('people', {type: 'KNOWS', top: 3, store: 'likely'});
MATCH (a:Person {id: 20}) CREATE (a)-[:KNOWS {weight: 1.0}]->(:Person {id: 24, dense: [2, 1.5, -24]});
