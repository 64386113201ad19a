"""Text as people save it: UTF-8, UTF-16 with its mark, or Windows-1252."""

import codecs


def in_utf8(content: bytes) -> bytes | None:
    """The text in UTF-8 with no mark, or None if the bytes are not text. UTF-8 comes back uncopied."""
    from charset_normalizer import from_bytes

    # With no sample of words to judge, the library takes the first encoding in which every byte is valid.
    encodings = ["utf_8", "utf_16", "cp1252"]
    matches = from_bytes(content, steps=1, chunk_size=0, cp_isolation=encodings, preemptive_behaviour=False)
    text = matches.best()
    if text is None:
        return None
    return content.removeprefix(codecs.BOM_UTF8) if text.encoding == "utf_8" else str(text).encode()
