# The site of `runatlas serve` and `runatlas build`. With no web fonts and no repo_url, it asks no other host for anything.
site_name: runatlas
theme:
  name: material
  font: false
  palette:
    # Without this entry, Material keeps the scheme of the first visit when the system's changes.
    - media: "(prefers-color-scheme)"
      toggle: {icon: material/brightness-auto, name: Switch to light mode}
    - media: "(prefers-color-scheme: light)"
      scheme: default
      primary: white
      toggle: {icon: material/weather-sunny, name: Switch to dark mode}
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: black
      toggle: {icon: material/weather-night, name: Follow the system}
extra:
  generator: false
