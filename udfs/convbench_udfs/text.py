"""Text as a table can hold it."""


def storable(text: str) -> str:
    """Half of a surrogate pair is legal in JSON, but Arrow refuses it, so it becomes U+FFFD."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
