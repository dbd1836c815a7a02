"""Puts the atlas into a themed site, whichever program builds that: MkDocs or Zensical."""
