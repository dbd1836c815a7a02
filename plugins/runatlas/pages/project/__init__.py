"""The pages of the project graph."""

from runatlas.pages.project.site import Citation, MadeIn, ProjectSite

__all__ = ["Citation", "MadeIn", "ProjectSite"]
