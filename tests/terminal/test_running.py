"""Progress and Ctrl-C."""

import os
import re

CTRL_C = "\x03"
RING = """CREATE NODE TABLE N (id INT64 PRIMARY KEY);
UNWIND range(0, 999) AS i CREATE (:N {id: i});
MATCH (a:N), (b:N {id: (a.id + 1) % 1000}) CREATE (a)-[:E]->(b);"""
ENDLESS_TRAINING = "CALL embed({epochs: 10000, dim: 128, store: 'z'});"


def test_ctrl_c_during_training_keeps_the_shell_the_data_and_the_transaction(shell):
    shell.run(RING)
    shell.run("BEGIN; CREATE (:N {id: 1000});")
    shell.start(ENDLESS_TRAINING + " CREATE (:N {id: 1001});")
    shell.see(r"training .* \d+%  loss [\d.]+  [\dhms ]+ left")
    shell.press(CTRL_C)
    shell.see("^error: the statement was cancelled, and changed nothing")
    shell.see_prompt()
    assert shell.cursor_line == "ballroom*> "
    assert "│ 1001 │" in shell.run("COMMIT; MATCH (n:N) RETURN count(n) AS n;")
    assert "0 rows" in shell.run("CALL show_results() YIELD name;")


def test_ctrl_c_stops_a_query(shell):
    shell.start(
        "RETURN 'begun' AS s; UNWIND range(1, 1000000) AS a UNWIND range(1, 1000000) AS b "
        "RETURN max(a * b);"
    )
    shell.see("│ begun │")
    shell.press(CTRL_C)
    shell.see("cancelled")
    shell.see_prompt()
    assert "│ 1 │" in shell.run("RETURN 1;")


def test_ctrl_c_stops_a_flood_of_rows(launch):
    shell = launch("--format", "csv")
    shell.start("UNWIND range(1, 3000000) AS n RETURN n;")
    shell.see(r"^\d+$")
    shell.press(CTRL_C)
    shell.see("Ctrl-C cut them short")
    shell.see_prompt()


def test_the_bar_fits_a_narrow_window_and_is_gone_at_the_end(launch):
    shell = launch("--timeout", "3s", "-c", RING + ENDLESS_TRAINING, columns=30)
    assert shell.exit_status() == 1
    assert re.search(rb"training \d+%  loss", shell.received)
    assert "training" not in shell.text and "error" in shell.text


def test_a_load_shows_a_bar(launch, tmp_path):
    # The same file under many names makes a long load of little disk.
    (tmp_path / "0.csv").write_text("a,b\n" + "1,2\n" * 1_000_000)
    for name in range(1, 100):
        os.link(tmp_path / "0.csv", tmp_path / f"{name}.csv")
    shell = launch()
    shell.start("COPY T FROM '*.csv';")
    shell.see(r"\w+ [█░]+ +\d+%")
    shell.press(CTRL_C)
    shell.see("cancelled")
    shell.see_prompt()
    assert "empty" in shell.run(":schema")


def test_there_is_no_bar_in_a_file(launch, tmp_path):
    shell = launch("--timeout", "1s", "-c", RING + ENDLESS_TRAINING, redirect="2> log")
    assert shell.exit_status() == 1
    log = (tmp_path / "log").read_bytes()
    assert b"error" in log and not re.search(rb"training|\x1b|\r", log)
