"""The report, the comparison and the viewer, in a browser."""

import http.client
import json
from dataclasses import replace
from urllib.parse import urlsplit

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

import climbcap
from climbcap.cli.main import main
from climbcap.io.keyframe_file import read_keyframes
from climbcap.io.motion_file import write_motion
from climbcap.present.viewer.viewer import Viewer

HOSTILE = '</script><img src=x onerror="document.title=1"><b>'
expect.set_options(timeout=30_000)


@pytest.fixture
def page(browser):
    """It fails the test at any error in its console."""
    page, errors = browser.new_page(viewport={"width": 1000, "height": 700}), []
    page.set_default_timeout(30_000)
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(error))
    yield page
    page.close()
    assert not errors


def picture(element):
    image = cv2.imdecode(np.frombuffer(element.screenshot(), np.uint8), cv2.IMREAD_COLOR_RGB)
    return image[:500, :450].astype(int)


def open_offline(page, path):
    requests = []
    page.context.set_offline(True)
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    assert [url for url in requests if not url.startswith(("data:", "blob:"))] == [path.as_uri()]


def test_the_report_works_offline_and_a_move_shows_its_moment(page, out, take):
    assert main(["report", str(out), "--climber", HOSTILE]) == 0
    open_offline(page, out / "report.html")
    (attempt,) = json.loads((out / "analysis.json").read_text())["attempts"]
    assert page.locator("h1").inner_text() == HOSTILE
    assert page.title().startswith(HOSTILE)
    assert page.locator("img, video").count() == 0
    assert str(take.parent) not in (out / "report.html").read_text()
    assert page.locator(".move").count() == len(attempt["moves"]) > 3
    before = picture(page.locator(".stage"))
    assert (before[..., 0] - before[..., 2] > 100).sum() > 300, "the orange left limbs are drawn"
    page.locator(".move").last.click()
    expect(page.locator("#clock")).to_have_text(f"{attempt['moves'][-1]['end'] - attempt['start']:.2f} s")
    assert (np.abs(picture(page.locator(".stage")) - before).max(-1) > 50).sum() > 1000
    page.set_viewport_size({"width": 375, "height": 740})
    assert page.evaluate("document.documentElement.scrollWidth") <= 375


def test_footage_is_there_when_asked_for_and_follows_the_clock(page, out):
    open_offline(page, climbcap.report(out, footage=True))
    page.locator(".move").last.click()
    moment = float(page.locator("#clock").inner_text().split()[0])
    page.wait_for_timeout(1500)
    assert page.locator("video").evaluate("video => video.currentTime") == pytest.approx(moment, abs=0.11)
    assert page.locator("video").evaluate("video => video.videoWidth") == 640


def test_a_recording_without_climbing_says_so(page, out):
    motion = climbcap.load(out).motion
    write_motion(out / "motion.npz", replace(motion, contact=motion.contact & False))
    open_offline(page, climbcap.report(out))
    expect(page.get_by_text("No time on the wall")).to_be_visible()


def test_the_comparison_has_ghosts_and_plain_names(page, out, tmp_path, capsys):
    arguments = ["compare", str(out), str(out), "-o", str(tmp_path / "team.html"), "--names", "A", HOSTILE]
    assert main(arguments) == 0
    assert main(arguments) == 1
    open_offline(page, tmp_path / "team.html")
    assert HOSTILE in page.locator("thead").first.inner_text()
    with_ghost = picture(page.locator(".stage"))
    page.locator("input[type=checkbox]").uncheck()
    assert (np.abs(picture(page.locator(".stage")) - with_ghost).max(-1) > 30).sum() > 1000
    page.locator(".move").last.click()
    expect(page.locator("#clock")).not_to_have_text("0.00 s")


@pytest.fixture
def viewer(out):
    viewer = Viewer(out, port=18_400)
    yield viewer
    viewer.close()


def test_the_viewer_plays_and_a_drag_saves_a_key_frame(browser, viewer, out):
    before, page = climbcap.load(out).motion, browser.new_page(viewport={"width": 900, "height": 500})
    page.goto(viewer.url)
    page.get_by_role("button", name="Play").click()
    clock = page.locator("input[disabled]")
    expect(clock).not_to_have_value("0.000 s")
    viewer.go_to(25)
    expect(clock).to_have_value("1.250 s")
    page.get_by_role("checkbox", name="Edit").check()
    wrist = viewer.stage.motion.joints[25, climbcap.Joint.LEFT_WRIST]
    (client,) = viewer.server.get_clients().values()
    client.camera.position = wrist + (0, -3, 0)
    client.camera.look_at = wrist
    page.wait_for_timeout(1500)
    box = page.locator("canvas").first.bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x, y + 36, steps=2)
    page.mouse.up()
    expect(page.get_by_text("key spread over")).to_be_visible()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Key frames: 1. Saved.")).to_be_visible()
    (key,) = read_keyframes(out / "keyframes.json")
    moves = (climbcap.load(out).motion.joints - before.joints)[:, key.joint] @ before.up
    assert (key.time, key.joint) == (1.25, climbcap.Joint.LEFT_WRIST)
    assert moves[25] == pytest.approx(-0.12, abs=0.03)
    assert moves[23] < -0.02
    assert not moves[:10].any()
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_text("Key frames: 0, not saved")).to_be_visible()
    page.close()


@pytest.mark.parametrize(
    ("headers", "status"),
    [({}, 200), ({"Origin": "http://site.example"}, 403), ({"Host": "site.example"}, 403)],
)
def test_the_viewer_answers_only_its_own_page(viewer, headers, status):
    address = urlsplit(viewer.url)
    assert address.hostname == "127.0.0.1"
    connection = http.client.HTTPConnection(address.netloc)
    connection.request("GET", "/", headers=headers)
    assert connection.getresponse().status == status


def test_key_frames_from_elsewhere_are_not_saved_over(out):
    first, second = climbcap.Edit.open(out), climbcap.Edit.open(out)
    first.with_key(1.0, climbcap.Joint.LEFT_KNEE, first.motion.joints[20, 4] + 0.03).save()
    with pytest.raises(climbcap.InputError, match="has changed"):
        second.save()
    assert len(read_keyframes(out / "keyframes.json")) == 1
