"""`build --zensical`. Zensical runs no plugins, so the work of ours is done before and after its build:

workshop  makes a stand-in for the project, and runs Zensical there
stubs     before: adds the front pages and the shells, and marks the notes and the fences
dressing  after: resolves links and fences, writes the atlas into the shells, and adds it to the search
"""
