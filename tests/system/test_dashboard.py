"""The dashboard, in headless Chromium, against real pools."""

import pytest

from browser import Dashboard, chromium
from harness import eventually
from jobs import SLEEPER

HOSTILE = "<img src=x onerror=alert(1)><script>alert(2)</script>&amp;"
IDS = "tbody td:nth-child(2)"


@pytest.fixture(scope="module")
def driver():
    with chromium() as started:
        yield started


@pytest.fixture
def page(driver, pool):
    dashboard = Dashboard(pool, driver)
    try:
        dashboard.sign_in()
        yield dashboard
        assert dashboard.script_errors() == []
    finally:
        driver.get("about:blank")
        dashboard.stop()


def test_an_empty_pool_signing_in_and_a_lost_server(page):
    assert "token" not in page.driver.current_url
    page.shows("0 of 4", ".tile")
    page.shows("No job ended")
    for address, words in (("jobs", "The queue is empty"), ("dags", "No workflows in the queue"),
                           ("jobs/99.0", "Not found"), ("machines/absent", "Not found"), ("nowhere", "No such page")):
        page.open(address)
        page.shows(words)

    page.click("Sign out", within="header")
    page.type("input[type=password]", "wrong\n")
    page.shows("That token is wrong")
    page.sign_in()
    page.shows("0 of 4", ".tile")
    page.stop()
    page.shows("The web server does not answer", "[role=alert]:not([hidden])")


def test_searching_paging_and_acting_on_jobs(pool, page):
    pool.submit(SLEEPER + "requirements = false\nqueue 60")
    cluster = pool.submit(SLEEPER + "requirements = false\nbatch_name = needle\nqueue 2")
    page.open("jobs")
    eventually(lambda: len(page.texts(IDS)), 50)
    page.click("Next")
    eventually(lambda: len(page.texts(IDS)), 12)
    page.type("input[type=search]", "needle")
    eventually(lambda: page.texts(IDS), [f"{cluster}.0", f"{cluster}.1"])

    page.click("Select all on this page")
    page.click("Hold")
    page.type("dialog input", "for a test\n")
    assert all("for a test" in ad["HoldReason"] for ad in pool.wait_status(cluster, 5))

    page.click(f"{cluster}.1")
    page.shows("for a test", ".why")
    page.click("Remove")
    page.click("Cancel", within="dialog")
    page.click("Release")
    pool.wait_status(f"{cluster}.1", 1)
    page.shows("Idle", ".heading .badge")
    page.click("Remove")
    page.click("Remove", within="dialog")
    page.shows("Removed", ".timeline")
    eventually(lambda: [(ad["ProcId"], ad["JobStatus"]) for ad in pool.jobs(cluster)], [(0, 5)])


def test_a_jobs_text_stays_text_and_fits_a_phone(pool, page):
    pool.script("talk", 'echo "$1"; echo "error $1" >&2; exec sleep 600')
    cluster = pool.submit(f"executable = talk\narguments = \"'{HOSTILE}'\"\nbatch_name = {HOSTILE}\n"
                          f'output = out\nerror = err\n+Note = "{HOSTILE}{"x" * 300}"\nqueue')

    def shows_as_text(*selectors):
        for selector in selectors:
            page.shows(HOSTILE, selector)
        assert page.texts("main img, main script") == []
        eventually(lambda: page.driver.execute_script("return document.documentElement.scrollWidth <= innerWidth"))

    phone = {"width": 360, "height": 800, "deviceScaleFactor": 1, "mobile": False}
    page.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    try:
        page.open("jobs")
        shows_as_text("tbody")
        page.open(f"jobs/{cluster}.0")
        shows_as_text(".output", ".facts", ".attributes")
        page.click("stderr")
        page.shows(f"error {HOSTILE}", ".output")
        pool.run("condor_hold", "-reason", HOSTILE, cluster)
        shows_as_text(".why", ".timeline")
    finally:
        page.driver.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


def test_a_workflows_graph_and_the_charts(pool, page):
    pool.write("quick.sub", "executable = /bin/true\nqueue\n")
    pool.write("slow.sub", SLEEPER + "queue\n")
    pool.write("flow.dag", """\
        JOB first quick.sub
        JOB <b>slow</b> slow.sub
        JOB last quick.sub
        PARENT first CHILD <b>slow</b>
        PARENT <b>slow</b> CHILD last
        """)
    pool.run("condor_submit_dag", "flow.dag")
    page.open("dags")
    page.click("1.0")
    eventually(lambda: page.texts(".node text"), ["first", "Done", "<b>slow</b>", "Submitted", "last", "Waiting"])
    page.shows("1 of 3 nodes done")
    page.open("")
    eventually(lambda: page.texts("[aria-label=Throughput] canvas"))
    page.open("users")
    page.click(pool.user)
    page.shows("sleep 1000", "tbody")


def test_draining_a_machine(pool, page):
    pool.wait_status(pool.submit(SLEEPER + "queue"), 2)
    page.open("machines")
    page.click("main")
    page.shows("sleep 1000", "tbody")
    page.click("Drain")
    page.click("Drain", within="dialog")
    eventually(lambda: {slot["State"] for slot in pool.slots()}, {"Drained"})
    page.click("Resume")
    eventually(lambda: "Drained" not in {slot["State"] for slot in pool.slots()})
