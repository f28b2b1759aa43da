"""Keeps the communities of a chat current while its messages stream in. The data are synthetic.

Three teams talk among themselves. On day 20 two of them become one, and the sliding window of ten
days lets their communities merge.

    python examples/events.py
"""

import random
import tempfile
from collections.abc import Iterator
from datetime import date, timedelta
from typing import Any

import ballroom

TEAMS, TEAM_SIZE = 3, 12
FIRST_DAY = date(2025, 1, 1)

SETUP = """
    CREATE NODE TABLE User (id INT64 PRIMARY KEY);
    CREATE REL TABLE MESSAGED (FROM User TO User, day DATE) VALID AT day;
    CREATE SUBGRAPH live AS (:User)-[:MESSAGED]->(:User) DURING LAST duration('P10D');
    CALL communities('live', {store: 'circle', maintain: true});
"""
RECORD = """
    UNWIND $messages AS message
    MERGE (a:User {id: message.sender}) MERGE (b:User {id: message.receiver})
    CREATE (a)-[:MESSAGED {day: message.day}]->(b)
"""


def messages(day: int) -> Iterator[dict[str, Any]]:
    """One day's events."""
    generator = random.Random(day)
    teams = [list(range(team * TEAM_SIZE, (team + 1) * TEAM_SIZE)) for team in range(TEAMS)]
    if day >= 20:
        teams[0] = teams[1] = teams[0] + teams[1]
    for team in teams * 60:
        sender, receiver = generator.sample(team, 2)
        yield {"sender": sender, "receiver": receiver, "day": FIRST_DAY + timedelta(day)}


def record(folder: str, days: range) -> int:
    """Commits each day's events, and gives the number of communities at the end."""
    with ballroom.connect(folder) as db:
        for day in days:
            db.execute(RECORD, {"messages": list(messages(day))})
        _, circles = db.communities("User", "circle")
    print(f"After day {days.stop} there are {len(set(circles))} communities.")
    return len(set(circles))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        with ballroom.connect(folder) as db:
            db.execute_script(SETUP)
        before = record(folder, range(20))
        # The database was closed in between, and the upkeep carries on.
        after = record(folder, range(20, 40))
        with ballroom.connect(folder, read_only=True) as db:
            print(db.execute("CALL community_events('circle') YIELD time, kind, community, other"))
    assert (before, after) == (TEAMS, TEAMS - 1)


if __name__ == "__main__":
    main()
