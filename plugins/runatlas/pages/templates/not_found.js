// A 404 page is served at any path, so it is inlined, and works out from the address what was asked for.
const help = document.getElementById("runatlas-not-found");
for (const part of help.children) {
  const folder = `${help.nextElementSibling.dataset.folder}${part.dataset.section}/`;
  const at = location.pathname.indexOf(folder);
  part.hidden = at < 0;
  if (part.hidden) continue;
  part.querySelector("a").href = location.pathname.slice(0, at + folder.length);
  const id = location.pathname.slice(at + folder.length).split("/")[0];
  const place = part.querySelector("span");
  if (place && /^[\w.-]+$/.test(id)) place.textContent = id;
}
help.hidden = [...help.children].every((part) => part.hidden);
