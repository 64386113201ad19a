"""The static site: `python -m web FOLDER` builds it, and `web.browser` is the part that runs in the page."""
