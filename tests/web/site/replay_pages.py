"""Reads the frames back out of a replay's page."""

import base64
import json
import re
import zlib


def unpacked_text(html):
    """The page, followed by its frames as the browser gets them. Search this, and not the page alone."""
    if not (data := re.search(r'<script id="replay" type="application/json">(.*?)</script>', html)):
        return html
    return html + zlib.decompress(base64.b64decode(json.loads(data[1])["frames"])).decode()
