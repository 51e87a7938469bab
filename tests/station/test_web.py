"""The page's guards and routes, and then the page itself in Chromium."""

import threading
from contextlib import closing

import pytest
from selenium import webdriver
from selenium.webdriver.common.action_chains import ActionChains

from edgeglyph.station.config import WebConfig
from edgeglyph.station.web.app import create_app
from edgeglyph.station.web.server import listen, serving
from station.parts import free_port, passing, program, scene, show, wait_for

PASSWORD = "grüne Pforte %41"
LOCKED = f'web.password = "{PASSWORD}"\n'
PLATE = {"plate": "AB123CD", "name": "Anna"}


def test_without_a_password_only_loopback_is_listened_on():
    with listen(WebConfig(port=free_port())) as listener:
        assert listener.getsockname()[0] == "127.0.0.1"


def test_every_route_but_the_empty_page_needs_the_password(start):
    app = create_app(start(LOCKED))
    client = app.test_client()
    rules = [rule for rule in app.url_map.iter_rules() if rule.rule.startswith("/api/")]
    assert len(rules) > 9
    for rule in rules:
        for method in rule.methods:
            if (rule.endpoint, method) != ("login", "OPTIONS"):
                assert client.open(rule.build({"visit_id": 1}, False)[1], method=method, json={}).status_code == 401
    cookie = client.post("/api/login", json={"password": PASSWORD}).headers["Set-Cookie"]
    assert "HttpOnly" in cookie
    assert "SameSite=Strict" in cookie
    assert client.get("/api/visits").json == {"visits": [], "more": False}


def test_a_session_outlasts_a_restart_but_not_a_new_password(start):
    station = start(LOCKED)
    cookie = create_app(station).test_client().post("/api/login", json={"password": PASSWORD}).headers["Set-Cookie"]
    for text, status in (LOCKED, 200), ('web.password = "another one"', 401):
        station.close()
        station = start(text)
        client = create_app(station).test_client(use_cookies=False)
        assert client.get("/api/known", headers={"Cookie": cookie.partition(";")[0]}).status_code == status


def test_guessing_is_slowed(start):
    station = start(LOCKED)
    client = create_app(station).test_client()
    statuses = [client.get("/api/known", headers={"Authorization": f"Bearer {n}"}).status_code for n in range(11)]
    assert statuses == [401] * 10 + [429]
    assert client.post("/api/login", json={"password": PASSWORD}).status_code == 429
    station.clock.now_s += 61
    assert client.post("/api/login", json={"password": PASSWORD}).status_code == 200


@pytest.mark.parametrize(
    ("request_options", "status"),
    [
        ({"json": PLATE, "headers": {"Host": "other.example"}}, 421),
        ({"json": PLATE, "headers": {"Host": "localhost.other.example:8080"}}, 421),
        ({"json": PLATE, "headers": {"Origin": "http://other.example"}}, 403),
        ({"json": PLATE, "headers": {"Origin": "http://localhost:81"}}, 403),
        ({"json": PLATE, "headers": {"Origin": "null"}}, 403),
        ({"json": PLATE, "headers": {"Sec-Fetch-Site": "same-site"}}, 403),
        ({"data": "AB123CD,Anna", "content_type": "text/plain"}, 403),
        ({"data": PLATE}, 403),
        ({"json": {"plate": 5}}, 400),
        ({"json": []}, 400),
        ({"json": {"plate": "--"}}, 400),
        ({"json": PLATE, "headers": {"Host": "gate.example", "Origin": "https://gate.example"}}, 200),
        ({"json": PLATE, "headers": {"Host": "[::1]:8080"}}, 200),
    ],
)
def test_other_sites_and_bad_input_change_nothing(request_options, status, start):
    station = start('web.hosts = ["Gate.example"]')
    assert create_app(station).test_client().post("/api/known", **request_options).status_code == status
    assert len(station.choices.known) == (status == 200)


def test_choices_outlast_a_restart_and_a_bad_table_adds_nothing(start):
    station, zones = start(), [[[0.0, 0.0], [1.0, 0.0], [0.5, 1.0]]]
    client = create_app(station).test_client()
    client.put("/api/zones", json=zones)
    for table in "AB1,Anna\nCD2,Bo", "ab-1\nEF3", "GH4,Cy\nI*5,Di":
        answer = client.post("/api/known", data=table, content_type="text/csv")
    assert "line 2" in answer.json["error"]
    client.delete("/api/known", json={"plate": "cd 2"})
    station.close()
    client = create_app(start()).test_client()
    assert client.get("/api/known").json["own"] == [["AB-1", "Anna"], ["EF3", ""]]
    assert client.get("/api/zones").json["own"] == zones


def test_odd_queries_get_an_answer(start):
    station = start()
    client = create_app(station).test_client()
    assert client.get("/api/view.jpg").status_code == 503
    show(station, [scene()])
    for path in "visits?before=" + "9" * 30, "visits?before=x&plate=%00%22", "detail.jpg?x=nan&y=9", "visits.csv":
        assert client.get(f"/api/{path}").status_code == 200
    assert client.get(f"/api/visits/{'9' * 30}.jpg").status_code == 404


class Camera(threading.Thread):
    """Shows a station its `picture`, and first whatever is `queued`."""

    def __init__(self, station):
        super().__init__(daemon=True)
        self.station, self.picture, self.queued, self.stopping = station, scene(), [], threading.Event()
        self.start()

    def run(self):
        while not self.stopping.wait(0.005 if self.queued else 0.05):
            show(self.station, [self.queued.pop(0) if self.queued else self.picture])

    def close(self):
        self.stopping.set()
        self.join()


def open_phone(folder):
    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium")
    # No name resolves, so the browser reaches nothing but the page.
    for flag in "--headless=new", "--no-sandbox", "--no-proxy-server", "--disable-dev-shm-usage", "--disable-gpu":
        options.add_argument(flag)
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    options.add_argument(f"--user-data-dir={folder / 'chromium'}")
    options.add_experimental_option(
        "mobileEmulation", {"deviceMetrics": {"width": 360, "height": 700, "pixelRatio": 2}}
    )
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    return webdriver.Chrome(options, webdriver.ChromeService(program("chromedriver")))


def test_a_new_owner_sets_up_the_gate_from_a_phone(start, cleanup, pin, tmp_path, monkeypatch):
    port = free_port()
    station = start(f"{LOCKED}web.port = {port}\ngate.pin = 17\ngate.pulse_s = 0.05")
    # With a password the server would listen on every interface, which a test has no business doing.
    monkeypatch.setattr("edgeglyph.station.web.server.listen", lambda config: listen(WebConfig(port=config.port)))
    cleanup.enter_context(serving(station))
    camera = cleanup.enter_context(closing(Camera(station)))
    phone = cleanup.enter_context(open_phone(tmp_path))

    def one(selector):
        return wait_for(lambda: next((e for e in phone.find_elements("css selector", selector) if e.is_displayed()), 0))

    def shows(selector, text):
        wait_for(
            lambda: text in phone.execute_script("return document.querySelector(arguments[0]).innerText", selector)
        )

    def loaded(selector):
        wait_for(lambda: phone.execute_script("return document.querySelector(arguments[0])?.naturalWidth", selector))

    def fits(name):
        phone.save_screenshot(tmp_path / f"{name}.png")
        assert phone.execute_script("return document.documentElement.scrollWidth") <= 360

    phone.get(f"http://127.0.0.1:{port}")
    one("#login input").send_keys("wrong\n")
    shows("#message", "Wrong password")
    fits("login")
    one("#login input").clear()
    one("#login input").send_keys(f"{PASSWORD}\n")
    shows("#spots", "No plate in view")

    one("[href='#zones']").click()
    loaded("#picture")
    wait_for(lambda: phone.find_elements("css selector", "#overlay.editing"))
    for x, y in (-60, -85), (160, -85), (160, 85), (-60, 85):
        ActionChains(phone, duration=0).move_to_element_with_offset(one("#overlay"), x, y).click().perform()
    one("#zone-save").click()
    shows("#zone-help", "Saved.")
    assert station.choices.zones[0][0] == pytest.approx((0.32, 0.05), abs=0.02)
    fits("zones")

    one("[href='#known']").click()
    one("[name=plate]").send_keys("ab-123 cd")
    one("[name=owner]").send_keys("<b id=injected>Anna\n")
    shows("#known-list", "<b id=injected>Anna")
    (tmp_path / "plates.csv").write_text("Name;Plate\nBo;KL 456 MN\nCy;012345\n")
    phone.find_element("id", "import").send_keys(str(tmp_path / "plates.csv"))
    shows("#known-list", "012345")
    one("[aria-label='Remove 012345']").click()
    phone.switch_to.alert.accept()
    wait_for(lambda: len(station.choices.known) == 2)
    fits("known")

    one("[href='#live']").click()
    camera.picture = scene(("XY789TR", (110, 90), 70), ("AB123CD", (400, 200), 130))
    shows("#spots", "outside the zones")
    shows("#spots", "AB123CD")
    wait_for(lambda: [change.state for change in pin.states] == [False, True, False])
    loaded("#detail")
    fits("live")

    camera.picture, camera.queued = scene(), passing("KL456MX", x=400)
    one("[href='#visits']").click()
    shows("#visit-list", "One character off KL 456 MN (Bo)")
    loaded("#visit-list img")
    fits("visits")
    one("#search").send_keys("b12")
    wait_for(lambda: len(phone.find_elements("css selector", "#visit-list li")) == 1)
    shows("#visit-list", "<b id=injected>Anna · gate opened")
    assert one("#export").get_attribute("href").endswith("plate=b12")

    station.camera_fault = "the stream ended"
    shows("#faults", "camera: the stream ended")
    assert not phone.find_elements("id", "injected")
    assert [entry for entry in phone.get_log("browser") if "401" not in entry["message"]] == []
