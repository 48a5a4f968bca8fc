// The trace viewer is links and a form, and works without this. This follows them in place,
// joins the timeline's pages into one list, and adds dragging to zoom and the keys.
"use strict";

const find = (selector, within = document) => within.querySelector(selector);
const chosenLine = () => find(".line[aria-current]");
const lineOf = (id) => find(`.line[data-span="${CSS.escape(id)}"]`);
const chosenId = () => find("#detail").dataset.span;
const showViewer = () => find("#spans").scrollIntoView({ block: "nearest" });
let shown = location.search;
let latest = 0; // an answer is dropped if something else was asked for since

async function load(address) {
  const response = await fetch(address);
  if (!response.ok || response.redirected) throw new Error(response.statusText);
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

// On any failure the browser goes to the address itself, and shows the server's own message.
async function follow(address, source, show) {
  const turn = ++latest;
  find("#viewer").ariaBusy = "true";
  try {
    const page = await load(source);
    if (turn !== latest) return;
    await show(page);
    find("#viewer").ariaBusy = null;
  } catch {
    if (turn === latest) location.assign(address);
  }
}

function markChosen() {
  chosenLine()?.removeAttribute("aria-current");
  if (chosenId()) lineOf(chosenId())?.setAttribute("aria-current", "true");
}

function openSpan(link, remember = !chosenId()) {
  const source = new URL(link.href);
  source.pathname = "/trace/span";
  return follow(link.href, source, (page) => {
    // On a phone a span covers the timeline, so Back must lead there. Further spans replace it.
    history[remember ? "pushState" : "replaceState"](null, "", link.href);
    find("#detail").replaceWith(find("#detail", page));
    markChosen();
    shown = location.search;
  });
}

// `anchor` is a line that should stay where it is on the screen.
function changeView(address, { anchor, remember = true } = {}) {
  return follow(address, address, async (page) => {
    const top = anchor && lineOf(anchor)?.getBoundingClientRect().top;
    const focused = document.activeElement;
    const wasOnTimeline = focused.closest(".waterfall");
    const [span, read] = [chosenId(), find("#detail").scrollTop];
    // The search box stays, so that typing goes on undisturbed.
    for (const part of page.querySelectorAll("[data-part]")) find(`#${part.id}`).replaceWith(part);
    if (focused !== find("#search")) find("#search").value = find("#search", page).value;
    if (chosenId() === span) find("#detail").scrollTop = read;
    history[remember ? "pushState" : "replaceState"](null, "", find("#viewer", page).dataset.address);
    shown = location.search;
    const line = anchor ? lineOf(anchor) : chosenLine();
    const again = wasOnTimeline && line ? find(".name", line) : document.getElementById(focused.id);
    again?.focus({ preventScroll: true });
    await settle(line, top);
  });
}

function submit(button, changes = {}, options = {}) {
  const fields = new FormData(find("#find"), button);
  for (const [name, value] of Object.entries({ span: chosenId() ?? "", ...changes })) fields.set(name, value);
  return changeView(`/trace?${new URLSearchParams(fields)}`, options);
}

// Brings a line to the given height on the screen, or else to the middle of the timeline.
async function settle(line, top) {
  const list = find(".waterfall");
  const ends = [...list.querySelectorAll(".more")];
  if (line) {
    const distance = (end) => Math.abs(end.offsetTop - line.offsetTop);
    await Promise.all(ends.filter((end) => distance(end) < list.clientHeight).map(extend));
    const middle = list.getBoundingClientRect().top + list.clientHeight / 2;
    list.scrollTop += line.getBoundingClientRect().top - (top || middle);
  }
  for (const end of list.querySelectorAll(".more")) nearing.observe(end);
}

// Puts the neighbouring page of lines in the place of the link to it.
async function extend(end) {
  nearing.unobserve(end);
  const page = await load(find("a", end).href).catch(() => null);
  const list = end.closest(".waterfall");
  if (!page || !list?.isConnected) return;
  const earlier = end.matches(".earlier");
  const onward = earlier ? ".more.earlier" : ".more.later";
  const fromBottom = list.scrollHeight - list.scrollTop;
  end.replaceWith(...page.querySelectorAll(`.lines > :is(.line, ${onward})`));
  if (earlier) list.scrollTop = list.scrollHeight - fromBottom;
  markChosen();
  if (find(onward)) nearing.observe(find(onward));
}

const nearing = new IntersectionObserver(
  (ends) => ends.filter((end) => end.isIntersecting).forEach((end) => extend(end.target)),
  { scrollMargin: "600px" },
);

on("click", "main a[href^='/trace?']", (link, event) => {
  const asked = new URL(link.href).searchParams;
  const elsewhere = asked.get("id") !== new URL(location.href).searchParams.get("id");
  if (elsewhere || asked.has("csv") || link.closest("#findings .pager")) return;
  if (event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  if (link.closest(".more")) extend(link.closest(".more"));
  else if (link.matches(".name, .close")) openSpan(link);
  else changeView(link.href).then(showViewer);
});

let typing;
on("input", "#search", () => {
  clearTimeout(typing);
  typing = setTimeout(() => submit(find("#apply"), {}, { remember: false }), 200);
});

on("submit", "#find", (_, event) => {
  event.preventDefault();
  clearTimeout(typing);
  const button = event.submitter;
  submit(button, {}, { anchor: button.name === "toggle" && button.value });
  if (["next", "previous"].includes(button.name)) showViewer();
});

on("pointerdown", ".minimap", (map, down) => {
  if (down.button) return;
  const box = map.getBoundingClientRect();
  const share = ({ clientX }) => Math.min(Math.max((clientX - box.left) / box.width, 0), 1);
  const range = (event) => [share(down), share(event)].sort((a, b) => a - b);
  map.setPointerCapture(down.pointerId);
  map.onpointermove = (move) => {
    const [from, to] = range(move);
    Object.assign(find(".lens", map).style, { left: `${100 * from}%`, width: `${100 * (to - from)}%` });
  };
  map.onpointercancel = () => (map.onpointermove = map.onpointerup = null);
  map.onpointerup = (up) => {
    map.onpointercancel();
    let [from, to] = range(up);
    // A click looks at the tenth of the trace around it.
    if ((to - from) * box.width < 4) [from, to] = [Math.max(from - 0.05, 0), Math.min(to + 0.05, 1)];
    const [start, end] = [from, to].map((part) => (part * map.dataset.ms).toFixed(3));
    submit(find("#apply"), { start, end });
  };
});

function step(sibling) {
  const from = document.activeElement.closest(".line") ?? chosenLine();
  const line = from ? from[sibling] : find(".lines > .line");
  if (!line?.matches(".line")) return;
  find(".name", line).focus();
  openSpan(find(".name", line));
}

function fold(expanded) {
  const line = document.activeElement.closest(".line") ?? chosenLine();
  if (line) find(`.twist[aria-expanded="${expanded}"]`, line)?.click();
}

const KEYS = {
  ArrowDown: () => step("nextElementSibling"),
  ArrowUp: () => step("previousElementSibling"),
  ArrowLeft: () => fold(true),
  ArrowRight: () => fold(false),
  "/": () => find("#search").focus(),
};

document.addEventListener("keydown", (event) => {
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  if (event.target.matches("input") && event.key !== "ArrowDown") return;
  if (event.key.startsWith("Arrow") && !event.target.matches("body, #spans *")) return;
  const control = find(`[aria-keyshortcuts="${CSS.escape(event.key)}"]`);
  const act = KEYS[event.key] ?? (control && (() => control.click()));
  if (!act) return;
  event.preventDefault();
  act();
});

addEventListener("popstate", () => {
  if (location.search === shown) return;
  const closed = new URLSearchParams(shown);
  closed.delete("span");
  if (`${closed}` === `${new URLSearchParams(location.search)}`) openSpan(location, false);
  else location.reload();
});
document.addEventListener("DOMContentLoaded", () => {
  settle(chosenLine());
  if (chosenId()) showViewer();
});
