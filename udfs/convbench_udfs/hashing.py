"""Content hashes: the ids of conversations, items and requests, and the fingerprints of steps."""

import hashlib
import json

_ENCODER = json.JSONEncoder(sort_keys=True, separators=(",", ":"))


def digest(*parts: object) -> str:
    """128 bits of SHA-256 over JSON values. Stores hold these, so the encoding must never change."""
    return hashlib.sha256(_ENCODER.encode(parts).encode()).hexdigest()[:32]
