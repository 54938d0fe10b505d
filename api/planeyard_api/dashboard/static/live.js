// Fetches the page again every `data-refresh` seconds and changes only what differs, so focus, selection and typing stay.
"use strict";

const main = document.getElementById("main");
const PATIENCE_MS = 15000;

const isSame = (old, fresh) => old.nodeName === fresh.nodeName && old.id === fresh.id;

function patch(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  let next = old.firstChild;
  for (const wanted of [...fresh.childNodes]) {
    // An element with an id is found again after those before it have come or gone.
    const kept = wanted.id ? [...old.children].find((child) => isSame(child, wanted)) : next;
    if (kept && isSame(kept, wanted) && (kept === next || next?.compareDocumentPosition(kept) & Node.DOCUMENT_POSITION_FOLLOWING)) {
      while (next !== kept) next = remove(next);
      next = kept.nextSibling;
      patch(kept, wanted);
    } else {
      old.insertBefore(wanted, next);
    }
  }
  while (next) next = remove(next);
}

function remove(node) {
  const following = node.nextSibling;
  node.remove();
  return following;
}

async function refresh() {
  const response = await fetch(location.href, { signal: AbortSignal.timeout(PATIENCE_MS) });
  if (response.redirected || response.status === 404) return location.reload();
  if (response.status === 429) await new Promise((resolve) => setTimeout(resolve, PATIENCE_MS));
  if (!response.ok) throw new Error(response.statusText);
  patch(main, new DOMParser().parseFromString(await response.text(), "text/html").getElementById("main"));
}

function pause() {
  return new Promise((resolve) => {
    document.onvisibilitychange = resolve;
    if (!document.hidden) setTimeout(resolve, main.dataset.refresh * 1000);
  });
}

(async () => {
  while (Number(main.dataset.refresh)) {
    await pause();
    if (!document.hidden) document.getElementById("offline").hidden = await refresh().then(() => true, () => false);
  }
})();
