"""Using the page in a browser, as a person would."""

import subprocess
from contextlib import contextmanager
from urllib.parse import urlencode

from playwright.sync_api import expect

from fewtag import Collection
from tests.review.serving import Client, shows, wait_for
from tests.support import command


@contextmanager
def running(photos, port=0):
    arguments = ("--no-browser", "--encoder", "picsom", "--jobs", 1, "--port", port)
    review = command("review", photos, *arguments)
    with subprocess.Popen(review, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, Client(process.stdout.readline().strip())
        finally:
            process.kill()


def until(page, body):
    """Wait until the body of an async function, run in the page, returns true."""
    give_up = "new Promise((resolve) => setTimeout(resolve, 3000))"
    wait_for(lambda: page.evaluate(f"Promise.race([(async () => {{ {body} }})(), {give_up}])"))


_IS_READY = """
    const { guessesJustChanged } = await import("/static/parts/notices.js");
    await (await import("/static/store.js")).refresh();
    const has = (selector) => Boolean(document.querySelector(selector));
    return has(".saves[data-idle=true]") && has("main footer .primary:enabled")
        && !has("[data-updating]") && !guessesJustChanged();
"""


def ready(page):
    """Wait until the page shows the guesses of the validated model, and takes an Enter."""
    expect(page.get_by_role("button", name="Confirm", exact=True)).to_be_enabled()
    # All at one moment, and on a new status: the last one may be from before a save.
    until(page, _IS_READY)


def tiles(page, within="main"):
    """Each tile's file and state, in order."""
    faces = page.locator(f"{within} .face")
    return dict(faces.evaluate_all("all => all.map(face => [face.title, face.ariaChecked])"))


def correct(page, tag):
    """Flip the wrong tiles, by keyboard."""
    ready(page)
    page.keyboard.press("Home")
    for path, checked in tiles(page).items():
        if (checked == "true") != shows(path, tag):
            page.keyboard.press("Space")
        page.keyboard.press("ArrowRight")
    return tiles(page)


def press_and_save(page, key, route="answers"):
    """The page, too, has dealt with the reply when this returns."""
    with page.expect_response(f"**/api/{route}?*"):
        page.keyboard.press(key)
    until(page, 'await (await import("/static/saving.js")).sendAll(); return true;')


def stored(photos):
    with Collection(photos) as collection:
        return {(answer.path, answer.tag): answer.value for answer in collection.labels()}


def open_tag(page, api, tag):
    api.post("tags/add", names=[tag])
    page.goto(f"{api.url}#{urlencode({'view': 'tag', 'tag': tag})}")
    ready(page)


def enlarge(page):
    page.keyboard.press("v")
    viewer = page.get_by_role("dialog")
    expect(viewer.get_by_role("button", name="Confirm the guesses")).to_be_enabled()
    return viewer, viewer.locator("img.large").get_attribute("alt")


def toast(page):
    return page.locator("#toast")


def is_uncovered(control):
    """Whether all of a control is on the screen, and a click on it would reach it."""
    return control.evaluate("""(control) => {
        const { left, top, right, bottom } = control.getBoundingClientRect();
        const corners = [[left + 6, top + 6], [right - 6, bottom - 6]];
        return corners.every((corner) => control.contains(document.elementFromPoint(...corner)));
    }""")


def random_image(page):
    """Wait until Label at random takes an answer, and give its file."""
    expect(page.locator(".split[aria-busy=false] footer .primary")).to_be_enabled()
    return page.locator("img.large").get_attribute("alt")


def knows(page, tag):
    """Wait until the page has heard of a tag that was added or renamed elsewhere."""
    expect(
        page.get_by_role("navigation", name="Tags").get_by_title(tag, exact=True)
    ).to_be_attached()


def swap_names(api, first, other, new_name):
    """`first` gets a new name, and `other` takes its old one."""
    api.post("tags/edit", tag=first, name=new_name)
    api.post("tags/edit", tag=other, name=first)


def open_keywords(page):
    page.keyboard.press("d")
    page.get_by_role("button", name="Keywords").click()
    return page.get_by_role("dialog", name="Keywords")


def intercept(page, pattern, handler, **options):
    """`page.route`, which can miss a request that follows at once. So wait until it takes hold."""
    page.route(pattern, handler, **options)
    page.route("**/intercepted", lambda route: route.fulfill(status=204))
    wait_for(lambda: page.evaluate("fetch('/intercepted').then((reply) => reply.status)") == 204)


def close_viewer(page):
    """Closing steps back in the history, which would undo a `goto` that came too soon."""
    page.evaluate("window.back = false; addEventListener('popstate', () => (window.back = true))")
    page.keyboard.press("Escape")
    wait_for(lambda: page.evaluate("window.back"))
