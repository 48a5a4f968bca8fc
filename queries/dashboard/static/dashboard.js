// Every page works without this. It adds the theme switch, copying, drafts, tooltips and the arrow keys.
"use strict";

const root = document.documentElement;

function on(type, selector, handle) {
  document.addEventListener(type, (event) => {
    const target = event.target.closest?.(selector);
    if (target) handle(target, event);
  });
}

on("click", "[data-theme-switch]", () => {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const theme = (root.dataset.theme || system) === "dark" ? "light" : "dark";
  localStorage.theme = root.dataset.theme = theme === system ? "" : theme;
});

on("click", "[data-copy]", async (button) => {
  const text = button.previousElementSibling;
  try {
    await navigator.clipboard.writeText(text.textContent);
    button.textContent = "Copied";
  } catch {
    // Browsers keep the clipboard from pages that came over plain HTTP.
    getSelection().selectAllChildren(text);
    button.textContent = "Selected";
  }
  setTimeout(() => (button.textContent = "Copy"), 2000);
});

// Keeps addresses short enough to share.
on("formdata", "form:not([method=post])", (_, { formData }) => {
  const given = [...formData].filter(([, value]) => value);
  for (const name of [...formData.keys()]) formData.delete(name);
  for (const [name, value] of given) formData.append(name, value);
});

// A sign-in may end while a note is being written. The note then waits in this tab.
on("submit", "[data-draft]", (form) => {
  sessionStorage[`draft ${form.dataset.draft}`] = JSON.stringify([form.seen.value, form.note.value]);
});

function restoreDraft(form) {
  const [seen, note] = JSON.parse(sessionStorage[`draft ${form.dataset.draft}`] ?? "[]");
  if (seen === form.seen.value) form.note.value ||= note; // nothing was recorded since
}

const tip = Object.assign(document.createElement("div"), { className: "tip", ariaHidden: "true" });

function showTip(event) {
  const target = event.target.closest?.("[data-tip], .chart [role=graphics-symbol]:is(line, path)");
  if (!target) return tip.remove();
  tip.textContent = target.dataset.tip ?? target.ariaLabel;
  document.body.append(tip);
  const box = target.getBoundingClientRect();
  const centred = (box.left + box.right - tip.offsetWidth) / 2;
  const above = box.top - tip.offsetHeight - 6;
  tip.style.left = `${Math.max(8, Math.min(centred, root.clientWidth - tip.offsetWidth - 8))}px`;
  tip.style.top = `${above > 0 ? above : box.bottom + 6}px`;
}

document.addEventListener("pointerover", showTip);
document.addEventListener("focusin", showTip);
document.addEventListener("scroll", () => tip.remove(), true);

function choose(link) {
  for (const each of link.closest("[data-choices]").querySelectorAll("a")) {
    each.ariaCurrent = each === link ? "true" : null;
    document.getElementById(each.getAttribute("aria-controls")).hidden = each !== link;
  }
  history.replaceState(null, "", link.href);
}

on("click", "[data-choices] a", (link, event) => {
  if (event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  choose(link);
  document.getElementById(link.getAttribute("aria-controls")).scrollIntoView({ block: "nearest" });
});

function moveBetweenRows(event, step) {
  const chosen = document.querySelector("[data-choices] [aria-current]");
  const from = event.target === document.body ? chosen : event.target;
  let row = from?.closest("[data-rows] > *");
  while ((row = row?.[step])) {
    const next = row.querySelector("summary, a");
    if (!next) continue;
    event.preventDefault();
    next.focus();
    if (next.closest("[data-choices]")) choose(next);
    return;
  }
}

document.addEventListener("keydown", (event) => {
  const step = { ArrowDown: "nextElementSibling", ArrowUp: "previousElementSibling" }[event.key];
  if (step && !(event.altKey || event.ctrlKey || event.metaKey)) moveBetweenRows(event, step);
  if (event.key === "Escape") {
    tip.remove();
    document.querySelector(".range details")?.removeAttribute("open");
  }
});

document.addEventListener("DOMContentLoaded", () => {
  // On a phone the sections are a strip that scrolls sideways.
  const current = document.querySelector(".side [aria-current]");
  if (current) current.parentElement.scrollLeft = current.offsetLeft - 80;
  document.querySelectorAll("[data-draft]").forEach(restoreDraft);
});

// Last, since a browser may refuse storage. The script runs before the page is first drawn.
root.dataset.theme = localStorage.theme ?? "";
