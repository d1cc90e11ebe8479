"""The page in a real browser."""

import shutil
from dataclasses import replace

import pytest

from obn_dist.analysis.differences import differences
from obn_dist.report.page import render, render_groups, render_summary
from tests.report.analyses import AWKWARD, analysis_of, learned, mixed


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if not chromium:
        pytest.skip("chromium is not on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        yield browser
        browser.close()


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a page from a file. The test fails if it logs an error or asks for anything else."""
    page = browser.new_page()
    path = tmp_path / "report.html"
    trouble = []
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: request.url == path.as_uri() or trouble.append(request.url))

    def visit(html):
        path.write_text(html, encoding="utf-8")
        page.goto(path.as_uri())
        return page

    yield visit
    page.close()
    assert trouble == []


def shown_edges(page):
    script = "edges => edges.filter(edge => getComputedStyle(edge).display != 'none').map(edge => edge.dataset.pair)"
    return sorted(page.locator(".edge").evaluate_all(script))


def column(page, number):
    return page.locator(f"#pairs tbody tr:visible td:nth-child({number})").all_text_contents()


def click_edge(page, pair):
    edge = page.locator(f'.edge[data-pair="{pair}"] .reach').first
    edge.scroll_into_view_if_needed()
    middle = "p => { const at = p.getPointAtLength(p.getTotalLength() / 2).matrixTransform(p.getScreenCTM()); "
    page.mouse.click(*edge.evaluate(middle + "return [at.x, at.y] }"))


def test_the_slider_filters_figure_table_and_caption(visit):
    page = visit(render(mixed()))
    assert shown_edges(page) == ["0-1", "1-2", "2-3"]
    page.fill("#threshold", "0.7")
    assert shown_edges(page) == ["0-1", "2-3"]
    assert column(page, 1) == ["a", "c"]
    assert "above 0.7" in page.inner_text("#network figcaption")
    page.fill("#threshold", "0.1")
    assert shown_edges(page) == ["0-1", "1-2", "2-3", "3-4"]


def test_the_page_starts_at_the_chosen_rule(visit):
    assert shown_edges(visit(render(mixed(), "paper"))) == ["0-1"]
    assert len(shown_edges(visit(render(mixed(), 0.05)))) == 4


def test_only_a_directed_edge_is_a_plain_arrow_and_an_undirected_one_has_no_head(visit):
    page = visit(render(mixed()))
    script = "paths => paths.map(path => [path.getAttribute('fill'), path.hasAttribute('stroke-dasharray')])"
    looks = [
        page.locator(f'.edge[data-pair="{pair}"] path:not(.reach)').evaluate_all(script) for pair in shown_edges(page)
    ]
    assert looks == [[["none", False], ["#1a1a1a", False]], [["none", True], ["#ffffff", False]], [["none", True]]]
    assert column(page, 2) == ["→", "—", "⇢"]


def test_clicks_show_details_and_neighbours(visit):
    page = visit(render(mixed()))
    click_edge(page, "1-2")
    assert page.inner_text("#details h3") == "b ⇢ c"
    facts = dict(zip(*(page.locator(f"#details {tag}").all_text_contents() for tag in ("dt", "dd")), strict=True))
    assert (facts["Strength"], facts["Probability"], facts["Error"]) == ("0.70", "0.50", "0.158")
    assert facts["Why"] == "As the test says."
    page.keyboard.press("Escape")
    assert page.is_hidden("#details")
    page.click('.node[data-item="0"]')
    assert page.locator(".node:not(.faded) text").all_text_contents() == ["a", "b"]


def test_the_table_sorts_both_ways_and_the_figure_zooms(visit):
    page = visit(render(mixed()))
    page.click("th:has-text('Strength')")
    assert column(page, 5) == ["0.70", "1.00", "1.00"]
    page.click("th:has-text('From')")
    page.click("th:has-text('From')")
    assert column(page, 1) == ["c", "b", "a"]
    before = page.locator(".network svg").bounding_box()["width"]
    page.fill("#zoom", "2")
    assert page.locator(".network svg").bounding_box()["width"] >= 2 * before


def test_a_real_result_has_every_section_and_awkward_names_stay_text(visit):
    result = learned()
    notes = {"notices": [AWKWARD[0]], "left_out": {AWKWARD[0]: AWKWARD[4]}}
    page = visit(render(replace(result, summary=result.summary | notes)))
    sections = page.locator("section").evaluate_all("sections => sections.map(section => section.id)")
    assert sections == ["network", "edges", "effects", "heatmap", "trace", "data", "methods"]
    assert page.locator(".node text").all_text_contents() == list(AWKWARD)
    assert set(AWKWARD) <= set(page.locator("#heatmap text").all_text_contents())
    assert page.locator("script").count() == 1
    assert page.locator("b").count() == 0
    assert page.locator("#effects svg").count() == 4
    page.locator("#pairs tbody tr").first.click()
    assert page.inner_text("#details h3").startswith(result.edges["from"][0])
    assert "(SE " in page.inner_text("#details")
    assert "12 bootstrap resamples" in page.inner_text("#methods")
    assert page.pdf().startswith(b"%PDF")


def test_every_label_fits_its_outline(visit):
    names = ["WWWW MMMM", "illicit", "größe", "ST24Q01", "How often do you read a newspaper, other than at work?"]
    page = visit(render(analysis_of(names, [[]])))
    script = "nodes => nodes.map(node => node.getBBox().width - node.querySelector('path').getBBox().width)"
    assert page.locator(".node").evaluate_all(script) == pytest.approx([0] * len(names), abs=0.01)


def test_without_resamples_there_is_no_probability_to_show(visit):
    page = visit(render(analysis_of("abc", [], best=[("a", "b"), ("b", "c"), ("c", "b")], method="pc")))
    assert shown_edges(page) == ["0-1", "1-2"]
    assert page.locator("#threshold, #heatmap").count() == 0
    assert "nan" not in page.inner_text("main").split()
    click_edge(page, "1-2")
    assert page.inner_text("#details h3") == "b — c"


def test_groups_stand_side_by_side_in_one_layout(visit):
    graphs = {"<i>men": [[("a", "b")], [("a", "b"), ("b", "c")]], "women": [[("b", "c")], [("c", "b")]]}
    groups = {name: analysis_of("abc", graph, by="sex") for name, graph in graphs.items()}
    page = visit(render_groups(groups, differences({name: group.edges for name, group in groups.items()})))
    left, right = (panel.bounding_box() for panel in page.locator(".network").all())
    assert left["y"] == right["y"]
    places = page.locator(".node path").evaluate_all("paths => paths.map(path => path.getAttribute('d'))")
    assert places[:3] == places[3:]
    assert column(page, 4) == ["1.00", "0.50"]
    assert shown_edges(page) == ["0-1", "1-2"]
    page.fill("#threshold", "0.4")
    assert shown_edges(page) == ["0-1", "1-2", "1-2"]
    click_edge(page, "0-1")
    assert "<i>men" in page.inner_text("#details")


def test_the_notebook_display_needs_no_script_or_style(visit):
    page = visit("<meta charset=utf-8><link rel=icon href=data:,>" + render_summary(learned()))
    assert page.locator(".node text").all_text_contents() == list(AWKWARD)
    assert page.locator("script, style").count() == 0
