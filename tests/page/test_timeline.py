"""The timeline of a result whose communities change."""

import json

import pytest
from playwright.sync_api import expect


def link(people, day):
    return f"""
    MATCH (a:P), (b:P) WHERE a.id < b.id AND a.id IN {people} AND b.id IN {people}
    CREATE (a)-[:MET {{day: date('2024-03-0{day}')}}]->(b);"""


def story(options="maintain: true"):
    """Two cliques, a third that is born, the first two merging and splitting, and a death."""
    steps = [
        "CREATE NODE TABLE P (id INT64 PRIMARY KEY);",
        "CREATE REL TABLE MET (FROM P TO P, day DATE) VALID AT day;",
        "UNWIND range(0, 14) AS n CREATE (:P {id: n});",
        link("range(0, 5)", 1) + link("range(6, 9)", 1) + link("range(10, 14)", 1),
        "CREATE SUBGRAPH met AS (:P)-[:MET]->(:P);",
        f"CALL communities('met', {{store: 'circle', {options}}});",
        "UNWIND range(15, 22) AS n CREATE (:P {id: n});" + link("range(15, 22)", 2),
        link("range(0, 9)", 3),
        "MATCH ()-[m:MET {day: date('2024-03-03')}]->() DELETE m;",
        "MATCH (p:P) WHERE p.id IN range(10, 14) DETACH DELETE p;",
    ]
    return "\n".join(steps)


def test_bands_and_marks_tell_what_happened(plot):
    page = plot(story() + "CALL plot()")
    tooltip = page.locator("#tooltip")
    for kind, words in {
        "birth": ["8 nodes", "2024-03-02", "was born"],
        "merge": ["4 nodes", "2024-03-03", "merged into community 0"],
        "split": ["4 nodes", "split from community 0"],
        "death": ["5 nodes", "died out"],
    }.items():
        page.locator(f"#chart .{kind}").hover()
        for word in words:
            expect(tooltip).to_contain_text(word)

    first = page.locator("#chart .band.living").first
    first.hover()
    expect(tooltip.locator(".headline")).to_have_text("Community 010 nodes")
    expect(page.locator("#chart .band.faded")).to_have_count(4)
    first.click()
    expect(page.locator("#legend [aria-pressed=true]")).to_contain_text("Community 0")


@pytest.mark.parametrize("history", ["true", "false"])
def test_sizes_follow_the_communities(plot, history):
    page = plot(story(f"maintain: true, keep_history: {history}") + "CALL plot()")
    bands = json.loads(page.locator("#data").text_content())["timeline"]["bands"]
    sizes = {band["id"]: band["sizes"] for band in bands}
    is_exact = history == "true"
    assert sizes == {
        "0": [6, 6, 10 if is_exact else 6, 6, 6],
        "1": [5, 5, 5, 5, 0],
        "2": [4, 4, 0, 0, 0],
        "3": [0, 8, 8, 8, 8],
        "4": [0, 0, 0, 4, 4],
    }
    assert ("estimated" in page.locator("#timeline-note").inner_text()) != is_exact
    assert {it["id"]: it["heir"] for it in bands}["2"] == ("4" if is_exact else None)


def test_a_stored_result_has_none_until_it_changes(plot):
    expect(plot(story("seed: 0") + "CALL plot()").locator("#timeline")).to_be_hidden()
    expect(plot("CALL refresh('circle'); CALL plot()").locator("#chart .death")).to_be_visible()


def test_a_maintained_result_with_no_nodes(plot):
    page = plot("CALL communities({store: 'circle', maintain: true}); CALL plot()")
    expect(page.locator("#empty")).to_be_visible()
