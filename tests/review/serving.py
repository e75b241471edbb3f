"""A served page to test against, and an encoder that is quick and reads three words."""

import secrets
import ssl
import threading
import time
from contextlib import contextmanager
from functools import cache

import httpx
import numpy as np
from starlette.datastructures import MutableHeaders

from fewtag import Collection
from fewtag.encode.base.encoder import Encoder
from fewtag.review.live.session import Session
from fewtag.review.web.app import make_app
from fewtag.review.web.guard import STATIC
from fewtag.review.web.server import listen, server_for
from tests.support import COLOURS, true_tags

PATIENCE = 120
_TLS = ssl.create_default_context()
"""Never used on loopback, but each client would take long to load its own."""


class Colours(Encoder):
    """Mean colour, stripes, and blotches that tell the pictures apart."""

    key, side, gives_counts = "test-colours", 64, False

    def encode(self, images):
        return np.stack([self._vector(image) for image in images])

    @staticmethod
    def _vector(image):
        pixels = np.asarray(image, np.float32) / 255
        colour = pixels.mean(axis=(0, 1))
        stripes = np.abs(np.diff(pixels.mean(axis=(1, 2)))).mean()
        blotches = np.asarray(image.resize((4, 3)), np.float32) / 255 - colour
        return np.hstack([colour / colour.sum(), 8 * stripes, 1.2 * blotches.ravel()])


class NamedColours(Colours):
    reads_text = True

    def encode_texts(self, texts):
        vectors = np.full((len(texts), 40), 0.01, np.float32)
        vectors[:, :3] += [[name in text for name in COLOURS] for text in texts]
        return vectors


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return result


def shows(path, tag):
    return tag in true_tags(int(path[:3]))


class Client:
    def __init__(self, url):
        self.url = url
        self.root, _, self.token = url.partition("?token=")
        options = {"params": {"token": self.token}, "timeout": PATIENCE, "trust_env": False}
        # A busy server may close an idle connection just as it is used again.
        fresh = httpx.Limits(max_keepalive_connections=0)
        self.http = httpx.Client(base_url=f"{self.root}api", verify=_TLS, limits=fresh, **options)

    def get(self, path):
        return self.http.get(path).raise_for_status().json()

    def post(self, path, status=200, **body):
        reply = self.http.post(path, json=body)
        assert reply.status_code == status, reply.text
        return reply.json()

    def settle(self):
        def idle():
            status = self.get("status")
            assert status["problem"] is None
            return status["idle"]

        wait_for(idle)

    def cards(self, tag, view="teach", **query):
        stacks = self.post("grid", tag=tag, view=view, **query)["stacks"]
        return [card for stack in stacks for card in stack]

    def ids(self):
        found = self.post("browse", by="path", query=".", n=200)
        return {one["card"]["path"]: one["card"]["id"] for one in found}

    def save(self, answers, **body):
        """Names that are not yet tags are sent as typed ones, as the page sends them."""
        names = dict.fromkeys(name for tags in answers.values() for name in tags)
        known = {tag["name"] for tag in self.get("overview")["tags"]}
        usual = {"token": secrets.token_hex(8), "given_at": time.time()}
        usual["new_tags"] = [name for name in names if name not in known]
        return self.post("answers", answers=answers, **usual | body)

    def rank(self, by, query, n):
        """The final result of a search that goes in steps."""
        while (step := self.post("rank", by=by, query=query, n=n))["searched"] < step["total"]:
            pass
        return step["found"]

    def write_keywords(self, **options):
        plan = self.post("keywords", **options)["plan"]
        assert self.post("keywords", **options, plan=plan)["written"]

    def answer_truly(self, tag, cards):
        return self.save({card["id"]: {tag: shows(card["path"], tag)} for card in cards})

    def tag(self, name):
        return next(tag for tag in self.get("overview")["tags"] if tag["name"] == name)


@cache
def _usual_listener():
    """Servers follow each other on one port, so that the browser's cache serves them all."""
    return listen(0)


def _with_cached_scripts(app):
    async def serve(scope, receive, send):
        async def send_for_keeping(message):
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)["Cache-Control"] = "max-age=3600"
            await send(message)

        await app(scope, receive, send_for_keeping if scope["path"].startswith(STATIC) else send)

    return serve


@contextmanager
def served(folder, listener=None, **options):
    with (
        Collection(folder, **options) as collection,
        Session(collection) as session,
    ):
        listener, token = listener or _usual_listener().dup(), secrets.token_hex(8)
        server = server_for(_with_cached_scripts(make_app(session, token)))
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        client = Client(f"http://127.0.0.1:{listener.getsockname()[1]}/?token={token}")
        try:
            yield client
        finally:
            client.http.close()
            server.should_exit = True
            thread.join()
