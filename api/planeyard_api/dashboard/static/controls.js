// This script drives the theme and the copy buttons. It runs before the first paint, so that a chosen theme does not flash.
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

document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-theme-switch]")) switchTheme();
  if (target.matches("[data-copy]")) copy(target);
});
