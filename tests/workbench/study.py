"""A small planted study, and a client that makes the pages' own calls."""

import http.client
import json
from urllib.parse import urlsplit

import numpy as np

from latentia import LDA, Corpus
from tests.conftest import THEMES

MARKUP = "<img src=x onerror=window.pwned=1></script><script>window.pwned=1</script>{{7*7}}'--"
WORDS = [word for theme in THEMES.values() for word in theme]
#: Topics 0 and 3 are halves of the pets. 1 is money, and 2 is space.
PHI = np.full((4, 18), 0.002)
PHI[0, :4] = PHI[3, 2:6] = 0.25
PHI[1, 6:12] = PHI[2, 12:] = 0.16
PHI /= PHI.sum(axis=1, keepdims=True)


def model():
    return LDA.from_parameters(PHI, [0.2] * 4, WORDS)


def corpus(texts):
    """The fixture's sixty texts. The second has markup in its text, its id and its label."""
    texts = [*texts[:1], f"{texts[1]} {MARKUP} The bank.", *texts[2:]]
    return Corpus(
        texts,
        ids=[MARKUP if n == 1 else f"post-{n}" for n in range(60)],
        columns={
            "side": [MARKUP if n == 1 else ["left", "right"][n % 2] for n in range(60)],
            "pay": [None if n == 5 else 10 * n + 0.5 for n in range(60)],
            "day": [f"2024-{n % 12 + 1:02}-15" for n in range(60)],
        },
    )


class RefusedError(Exception):
    pass


class Client:
    """One tab, which knows the revision that it has ``seen``."""

    def __init__(self, address):
        self.address = urlsplit(address)
        self.seen = 0

    def send(self, path, body=None, headers=()):
        """Return a status, headers and bytes. A path is under the secret unless it starts /."""
        connection = http.client.HTTPConnection(self.address.netloc, timeout=300)
        path = path if path.startswith("/") else self.address.path + path
        try:
            connection.request("GET" if body is None else "POST", path, body, dict(headers))
            response = connection.getresponse()
            return response.status, response.headers, response.read()
        finally:
            connection.close()

    def file(self, call, /, **body):
        status, _, content = self.send(f"call/{call}", json.dumps(body))
        if status != 200:
            raise RefusedError(f"{status} {content.decode()}")
        return content

    def call(self, call, /, **body):
        return json.loads(self.file(call, **body))

    def page(self, name):
        """Load a page, and return its data."""
        status, _, content = self.send(name)
        assert status == 200
        data = json.loads(content.split(b'id="data">')[1].split(b"</script>")[0])
        self.seen = data["live"]["revision"]
        return data

    def do(self, do, **action):
        self.seen = self.call("change", action={"do": do, **action}, seen=self.seen)["revision"]
        return self.seen

    def draw(self, n, *names):
        categories = [[name, ""] for name in names]
        self.seen = self.call("draw", n=n, categories=categories, seed=0, seen=self.seen)[
            "revision"
        ]
        return self.seen

    def code(self, coder, n, judge):
        """Code the next documents. ``judge`` gives a row's categories."""
        for _ in range(n):
            sheet = self.call("coding", coder=coder)
            self.seen, row = sheet["revision"], sheet["document"]["row"]
            self.do("code", sample=sheet["sample"], coder=coder, row=row, found=judge(row))

    def rows(self, **selection):
        """Return the rows of every page of a list."""
        found = self.call("documents", **selection)
        pages = range(1, -(-found["n_found"] // 20))
        others = [self.call("documents", **selection, page=page) for page in pages]
        return [each["row"] for page in (found, *others) for each in page["documents"]]
