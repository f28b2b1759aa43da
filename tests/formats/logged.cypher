MATCH (a:Person {id: 9}) CREATE (a)-[:KNOWS {weight: 1.0}]->(:Person {id: 25, name: 'logged', dense: [1, 1.5, -9]});
MATCH (p:Person {id: 3}) REMOVE p:Odd SET p:Even, p.score = 9.5;
MATCH (:Person {id: 0})-[k:KNOWS]->(:Person {id: 2}) SET k.weight = 3.0;
MATCH (p:Person {id: 17}) DETACH DELETE p;
MATCH (s:Spot {place: [3, 4]}) SET s.place = [50, 50];
CREATE (:Late {fresh: true});
RETURN 'done';
