"""Statistics on arrays. Nothing here knows of graphs."""
