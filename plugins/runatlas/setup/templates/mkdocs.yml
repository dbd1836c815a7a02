
theme:
  name: material
  font: false # web fonts would be fetched from another site
  palette:
    - media: "(prefers-color-scheme)"
      toggle:
        icon: material/brightness-auto
        name: Switch to light mode
    - media: "(prefers-color-scheme: light)"
      scheme: default
      toggle:
        icon: material/brightness-7
        name: Switch to dark mode
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      toggle:
        icon: material/brightness-4
        name: Follow the system

plugins:
  - search
  - runatlas:
      privacy_on_serve: transcript # only for the preview on this machine; a build is at `privacy`
