"""What the site's workers run, under Pyodide."""
