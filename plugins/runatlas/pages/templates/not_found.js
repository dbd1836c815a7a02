// A 404 page is served at any path, so it is inlined, and works out from the address what was asked for.
const help = document.getElementById("runatlas-not-found");
const folder = help.nextElementSibling.dataset.folder;
const at = location.pathname.indexOf(folder);
help.hidden = at < 0;
if (at >= 0) {
  const session = location.pathname.slice(at + folder.length).split("/")[0];
  if (/^[\w.-]+$/.test(session)) help.querySelector("span").textContent = session;
  help.querySelector("a").href = location.pathname.slice(0, at + folder.length);
}
