"""Compares a file with the checksum that its server states. obstore does not hand on the header that holds it."""

import base64
import hashlib
import re
from pathlib import Path
from urllib.parse import quote

import google_crc32c
import requests
from requests.adapters import HTTPAdapter
from urllib3 import Retry

from perf_assets.traces import buckets
from perf_assets.traces.buckets import Bucket, StoredObject, UnavailableError


def has_checksum(path: Path, bucket: Bucket, stored: StoredObject) -> bool | None:
    """Google states a CRC32C. Other servers give the MD5 as the ETag of what was uploaded in one part, else None."""
    if stated := re.search(r"crc32c=([\w+/=]+)", _stated_hashes(bucket, stored)):
        checksum = google_crc32c.Checksum()
        with path.open("rb") as file:
            while chunk := file.read(1 << 22):
                checksum.update(chunk)
        return base64.b64encode(checksum.digest()).decode() == stated[1]
    if re.fullmatch(r"[0-9a-f]{32}", md5 := stored.etag.strip('"')):
        with path.open("rb") as file:
            return hashlib.file_digest(file, "md5").hexdigest() == md5
    return None


def _stated_hashes(bucket: Bucket, stored: StoredObject) -> str:
    passing = (408, 429, 500, 502, 503, 504)
    retry = Retry(buckets.RETRIES, backoff_factor=buckets.FIRST_PAUSE_S, backoff_max=15, status_forcelist=passing)
    with requests.Session() as session:
        session.mount(str(bucket.address), HTTPAdapter(max_retries=retry))
        try:
            reply = session.head(f"{bucket.address}/{bucket.name}/{quote(stored.name)}", timeout=buckets.SILENCE_S)
            reply.raise_for_status()
        except requests.RequestException:
            raise UnavailableError(f"{bucket.url(stored.name)}: {bucket.address} did not state its checksum.") from None
    return reply.headers.get("x-goog-hash", "")
