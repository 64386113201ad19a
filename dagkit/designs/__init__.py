"""Study designs, one folder each, behind the protocol in `protocol.py`."""
