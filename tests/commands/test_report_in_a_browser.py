"""The report's page in Chromium, with a mouse, keys and fingers."""

import shutil

import pytest
from commands.screening import ask, run
from scratch_project import Project

pytestmark = [pytest.mark.browser]

MARKUP = "</script><img src=x onerror=alert(1)><!--"
LONG = "normalise_the_expression_matrix_{}_with_the_reference_panel_and_no_outliers"
HEAD = r'''workflow study

input sheet: table(sample: str, site: str, note: str) = "samples.csv"
param thorough: bool = true

map align(s in sheet by sample) -> bam: folder {
    on_item_failure drop
    retries 1
    run """
        printf '10%%\r55%%\r\033[32m100%%\033[0m\r\n'
        echo ${s.note} ${s.site} | tee $bam/note
        [ ${s.sample} != s007 ] || { printf 'wide%.0s' $$(seq 60); exit 3; }
    """
}

task step0(align.bam) -> out: file { run "sleep 0.2; ls $bam > $out" }

sub review(before = step3.out) {
    when thorough
    input before: file
    task plot(before) -> figure: file { run "cp $before $figure" }
    task caption(plot.figure) -> text: file { run "cp $figure $text" }
    sub print(before = plot.figure) {
        input before: file
        task press(before) -> paper: file { run "cp $before $paper" }
    }
}
'''
COPY = 'task {}(before = {}.out) -> out: file {{ run "cp $before $out" }}\n'
STUDY = HEAD + "".join(
    [
        *(
            COPY.format(f"step{number}", f"step{number // 2 if number % 3 == 0 else number - 1}")
            for number in range(1, 18)
        ),
        *(COPY.format(LONG.format(side), "step2") for side in ("left", "right")),
    ]
)


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    with Project(tmp_path_factory.mktemp("study")) as project:
        rows = [f"s{n:03},{('north', 'south')[n % 2]},{MARKUP if n == 7 else 'fine'}\n" for n in range(110)]
        project.document = "study.horus"
        project.write({"study.horus": STUDY, "samples.csv": "sample,site,note\n" + "".join(rows)})
        run(project)
        ask(project, "report")
        return (project / "horus-report.html").as_uri()


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium")
    assert chromium, "these tests need `chromium` on PATH"
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as launched:
        yield launched


@pytest.fixture
def visit(browser, report):
    """Opens the page. It must raise no error, show no dialog, and fetch nothing."""
    troubles = []

    def open_page(width=1280, **options):
        page = browser.new_page(viewport={"width": width, "height": 800}, **options)
        page.on("pageerror", lambda error: troubles.append(error))
        page.on("dialog", lambda dialog: troubles.append(dialog))
        page.on("request", lambda request: request.url == report or troubles.append(request))
        page.goto(report)
        return page

    yield open_page
    assert not troubles


def scrolls(page, selector):
    return page.locator(selector).evaluate("e => e.scrollWidth > e.clientWidth || e.scrollHeight > e.clientHeight")


def has_focus(locator):
    return locator.evaluate("e => e === document.activeElement")


def inside(inner, outer):
    return all(
        outer[start] <= inner[start] and inner[start] + inner[length] <= outer[start] + outer[length]
        for start, length in (("x", "width"), ("y", "height"))
    )


def test_the_graph_fits_and_zooms_and_loses_no_name(visit):
    page = visit()
    task = page.locator('[data-task="step5"]')
    fitted = task.bounding_box()["height"]
    assert not scrolls(page, "#graph") and fitted > 20
    page.get_by_label("Zoom the graph in").click()
    assert scrolls(page, "#graph") and task.bounding_box()["height"] > 1.9 * fitted
    page.get_by_role("button", name="Fit", exact=True).click()
    assert not scrolls(page, "#graph")
    for name in map(LONG.format, ("left", "right")):
        assert "".join(page.locator(f'[data-task="{name}"] .name').all_text_contents()) == name
    frame = page.locator("#graph .frame").first.bounding_box()
    framed = [node for node in page.locator("[data-task]").all() if inside(node.bounding_box(), frame)]
    assert {node.get_attribute("data-task") for node in framed} == {
        "review/plot",
        "review/caption",
        "review/print/press",
    }
    assert "if thorough" in page.locator("#graph .label text").all_text_contents()
    assert {"ran", "dropped", "map", "sub-workflow", "order or condition"} <= {
        *page.locator("#legend li").all_inner_texts()
    }
    assert "1 dropped" in page.locator('[data-task="align"][data-state="dropped"]').text_content()
    assert "1 item dropped" in page.inner_text("h1")


def test_the_table_shows_text_as_text_and_keeps_the_focus(visit):
    page = visit()
    assert page.inner_text(".log").startswith(f"100%\n{MARKUP} south\nwide") and not page.locator("img").count()
    chip = page.locator('#chips [data-state="dropped"]')
    for shown in ("1 to 1 of 1", "1 to 100 of 133"):
        chip.press("Enter")
        assert page.inner_text("#shown") == shown and has_focus(chip)
    for _ in range(2):
        page.press("#next", "Enter")
        assert page.inner_text("#shown") == "101 to 133 of 133" and has_focus(page.locator("#next"))
    page.press('[data-task="align"]', " ")
    assert page.inner_text("#shown") == "1 to 100 of 110"
    page.get_by_role("button", name="align ×").press("Enter")  # noqa: RUF001
    assert has_focus(page.locator("#search"))
    page.get_by_role("button", name="Took").click()
    assert page.inner_text("#rows button >> nth=0") == "step0"


def test_units_have_columns_to_filter_by_and_their_memory_and_command(visit):
    page = visit()
    assert "2 attempts" in page.inner_text("#rows tr >> nth=0") and page.inner_text("#rows td >> nth=6").endswith(" MB")
    assert f"echo '{MARKUP}' south | tee horus-out/align/bam/s007/note" in page.inner_text(".command")
    page.get_by_label("site").select_option("site: north")
    assert page.inner_text("#shown") == "1 to 55 of 55"
    page.fill("#search", "sample=s01*")
    assert page.inner_text("#shown") == "1 to 5 of 5"
    page.get_by_role("button", name="align[s012]").click()
    assert "echo fine north |" in page.inner_text(".command") and "site=north" in page.inner_text(".facts")


def test_the_timeline_answers_keys(visit):
    page = visit()
    for key in ("ArrowRight", "ArrowDown"):
        page.press("canvas", key)
    assert page.inner_text("#picked").startswith("step0 · ran · ")
    whole = page.locator("canvas").screenshot()
    page.press("canvas", "+")
    assert page.locator("canvas").screenshot() != whole
    page.press("canvas", "0")
    assert page.locator("canvas").screenshot() == whole
    page.press("canvas", "Enter")
    assert has_focus(page.locator("#rows").get_by_role("button", name="step0"))


def test_on_a_phone_nothing_is_cut_off_and_the_timeline_answers_fingers(visit):
    page = visit(390, has_touch=True, is_mobile=True)
    assert page.evaluate("document.documentElement.scrollWidth") == 390 and not scrolls(page, "#graph")
    log = page.locator(".log").bounding_box()
    assert log["width"] > 340 and log["x"] + log["width"] <= 390
    assert page.locator(".log").evaluate("e => e.scrollWidth <= e.clientWidth")
    x, y = page.evaluate("(band => [xOf(band.units[0].start + 0.1), band.top])(bandOf.get('step0'))")
    page.tap("canvas", position={"x": x, "y": y + 5})
    assert page.inner_text("#picked").startswith("step0 · ran · ")
    box, finger = page.locator("canvas").bounding_box(), page.context.new_cdp_session(page)
    for kind, across in (("Start", 100), ("Move", 140), ("Move", 190), ("End", None)):
        points = [{"x": across, "y": box["y"] + y}] if across else []
        finger.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
    assert page.evaluate("(span[1] - span[0]) / data.seconds") == pytest.approx(90 / 346, abs=0.02)
