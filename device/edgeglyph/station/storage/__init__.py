"""The SQLite file that holds visits, pictures, waiting messages and what was set on the page."""
