"""The map, the search and the legend."""

import json

from playwright.sync_api import expect

AWKWARD = ["</script><b>x", "<!--<script>", '/* data */ &amp; "q" ${x} \\u003c', "Zoë 北京 🙂"]
# Two cliques of six, with one edge between them.
CLUBS = f"""
CREATE NODE TABLE Person (id INT64 PRIMARY KEY, name STRING, club STRING);
UNWIND range(0, 11) AS n CREATE (:Person {{
    id: 100 + n,
    name: coalesce({json.dumps(AWKWARD, ensure_ascii=False)}[n], 'Member ' + toString(n)),
    club: CASE WHEN n < 6 THEN '<i>chess</i>' ELSE 'rowing' END
}});
MATCH (a:Person), (b:Person)
WHERE a.id < b.id AND a.club = b.club OR a.id = 105 AND b.id = 111
CREATE (a)-[:KNOWS]->(b);
"""
BLUE, ORANGE = "3f7fe0", "f2822b"
# Where the opaque pixels of one colour are. It reads a copy of the canvas of the dots, because
# Chromium gives advice on the console when one is read twice.
PIXELS = """(color) => {
    const { width, height } = dots;
    const copy = new OffscreenCanvas(width, height).getContext("2d");
    copy.drawImage(dots, 0, 0);
    const words = new DataView(copy.getImageData(0, 0, width, height).data.buffer);
    const [wanted, found] = [parseInt(color + "ff", 16), []];
    for (let at = 0; at < width * height; at++) {
        if (words.getUint32(4 * at) === wanted) found.push({ x: at % width, y: (at / width) | 0 });
    }
    return found;
}"""


def pixels(page, color):
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    return page.evaluate(PIXELS, color)


def test_a_dot_tells_its_node_and_community(plot):
    page = plot(CLUBS + "CALL plot()")
    expect(page.locator("#totals")).to_have_text("12 nodes and 31 edges")
    page.locator("#map").hover(position=pixels(page, ORANGE)[0])
    expect(page.locator("#tooltip")).to_contain_text("Member")
    expect(page.locator("#tooltip")).to_contain_text("Community 1 · rowing")
    page.locator("#title").hover()
    expect(page.locator("#tooltip")).to_be_hidden()


def test_names_are_found_and_shown_as_typed(plot):
    page = plot(CLUBS + "CALL plot()")
    for name in AWKWARD:
        page.fill("#search", name)
        expect(page.locator("#results .name")).to_have_text([name])
        # Enter brings the node to the middle of the map.
        page.press("#search", "Enter")
        pixels(page, BLUE)
        page.locator("#title").hover()
        page.locator("#map").hover()
        expect(page.locator("#tooltip .name")).to_have_text(name)
    page.keyboard.press("Escape")
    expect(page.locator("#legend .name")).to_have_text(["<i>chess</i>", "rowing · member"])
    expect(page.locator("#legend")).to_contain_text("</script><b>x")
    expect(page.locator("b, i")).to_have_count(0)


def test_search_takes_keys_terms_and_plain_letters(plot):
    page = plot(CLUBS + "CALL plot()")
    for query, names in {"ZOE": [AWKWARD[3]], "111": ["Member 11"], "nobody": []}.items():
        page.fill("#search", query)
        expect(page.locator("#results .name")).to_have_text(names)
    page.fill("#search", "row")
    expect(page.locator("#legend .name")).to_have_text(["rowing · member"])


def test_the_legend_picks_out_a_community(plot):
    page = plot(CLUBS + "CALL plot({color: 'club'})")
    assert pixels(page, BLUE)
    rowing = page.locator("#legend button", has_text="rowing")
    rowing.hover()
    assert pixels(page, ORANGE)
    assert not pixels(page, BLUE)
    rowing.click()
    expect(rowing).to_have_attribute("aria-pressed", "true")
    expect(rowing.get_by_text("6 Person")).to_be_visible()
    rowing.click()
    assert pixels(page, BLUE)


def test_the_map_moves_and_zooms(plot):
    page = plot(CLUBS + "CALL plot()")
    at_first = pixels(page, BLUE)
    page.mouse.move(700, 400)
    page.mouse.down()
    page.mouse.move(700, 420)
    page.mouse.up()
    moved = pixels(page, BLUE)
    assert abs(moved[0]["y"] - at_first[0]["y"] - 20) <= 1

    page.dispatch_event("#map", "wheel", {"deltaY": 300, "clientX": 700, "clientY": 400})
    assert len(pixels(page, BLUE)) < len(at_first)
    page.click("#zoom-fit")
    assert pixels(page, BLUE) == at_first


def test_a_sample_is_declared(plot):
    page = plot(CLUBS + "CALL plot({max_nodes: 5})")
    expect(page.locator("#notes")).to_contain_text("random sample of 5 of the 12 nodes")
    expect(page.locator("#legend .headline").first).to_contain_text("6")


def test_no_nodes(plot):
    page = plot("CALL plot()")
    expect(page.locator("#empty")).to_be_visible()
    page.fill("#search", "x")
    page.locator("#map").click()


def test_one_node(plot):
    page = plot("CREATE ({name: 'Solo'}); CALL plot()")
    assert pixels(page, BLUE)
    page.locator("#map").hover()
    expect(page.locator("#tooltip .name")).to_have_text("Solo")


def test_thousands_of_communities_are_listed_in_pages(plot):
    page = plot("UNWIND range(1, 3000) AS n CREATE (:A {id: n}); CALL plot()")
    expect(page.locator("#legend-heading")).to_have_text("3,000 communities")
    expect(page.locator("#legend li")).to_have_count(100)
    page.click("#more")
    expect(page.locator("#legend li")).to_have_count(200)


def test_the_file_is_the_same_at_any_thread_count(shell, tmp_path):
    shell(
        """CREATE NODE TABLE A (id INT64 PRIMARY KEY, word STRING);
        UNWIND range(0, 1499) AS n CREATE (:A {id: n, word: 'w' + toString(n % 7)});
        UNWIND range(0, 1499) AS n UNWIND [7, 49] AS step
        MATCH (a:A {id: n}), (b:A {id: (n + step) % 1500}) CREATE (a)-[:R]->(b);"""
    )
    for threads in "13":
        shell(f"CALL plot({{file: '{threads}.html'}})", "--threads", threads)
    assert (tmp_path / "1.html").read_bytes() == (tmp_path / "3.html").read_bytes()
