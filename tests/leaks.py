"""Read all that a file gives away."""

import base64
import gzip
import re


def contents(path):
    """Return a file as text, followed by the packed parts of a report."""
    whole = path.read_bytes().decode("utf-8", "replace")
    packed = re.findall(r'type="application/gzip"[^>]*>([^<]*)', whole)
    return whole + "".join(
        gzip.decompress(base64.b64decode(each)).decode("utf-8", "replace") for each in packed
    )
