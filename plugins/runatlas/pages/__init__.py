"""One builder for each kind of page. Templates make the markup, and nothing here knows MkDocs."""
