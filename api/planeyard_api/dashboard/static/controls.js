// This script drives the theme, the copy buttons and the suggestions. It runs before the first paint, so that a chosen theme does not flash.
"use strict";

if (localStorage.theme) document.documentElement.dataset.theme = localStorage.theme;

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (document.documentElement.dataset.theme ?? system) === "dark" ? "light" : "dark";
  if (next === system) {
    delete document.documentElement.dataset.theme;
    localStorage.removeItem("theme");
  } else {
    document.documentElement.dataset.theme = localStorage.theme = next;
  }
}

async function copy(button) {
  const source = document.getElementById(button.dataset.copy);
  let copied = true;
  try {
    await navigator.clipboard.writeText(source.textContent);
  } catch {
    // Over plain HTTP there is no clipboard object.
    getSelection().selectAllChildren(source);
    copied = document.execCommand("copy");
    if (copied) getSelection().removeAllRanges();
  }
  button.textContent = copied ? "Copied" : "Press Ctrl+C";
}

let suggesting;

async function suggest(input) {
  suggesting?.abort();
  const { signal } = (suggesting = new AbortController());
  // The pause saves a request for each key, since all count against the rate limit.
  await new Promise((resolve) => setTimeout(resolve, 150));
  const response = await fetch(`${input.list.dataset.source}?${new URLSearchParams({ search: input.value })}`, { signal });
  // Some browsers show only an option's label and match only that, so the label has the name too.
  const option = ([name, externalId]) => new Option(externalId ? `${name} (${externalId})` : name, name);
  input.list.replaceChildren(...Object.entries(await response.json()).map(option));
}

for (const type of ["focusin", "input"]) {
  // Suggestions are a convenience, so a request that fails or is overtaken is dropped.
  document.addEventListener(type, ({ target }) => target.list?.dataset.source && suggest(target).catch(() => {}));
}

// A secret is shown only in the first answer, which a second click would throw away.
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!form.matches("[data-once]")) return;
  if (Date.now() - form.sentAt < 10000) event.preventDefault();
  else form.sentAt = Date.now();
});

document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-theme-switch]")) switchTheme();
  if (target.matches("[data-copy]")) copy(target);
});
