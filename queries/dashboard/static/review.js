// The Review page. It holds a few cases ahead, so that an answer shows the next one at once,
// and saves the answers in the background, one after the other.
"use strict";

(() => {
  const byId = (id) => document.getElementById(id);
  const card = byId("review");
  if (!card) return;

  const AHEAD = 3;
  const RENEW_MS = 60_000; // a claim lasts three minutes
  const MATCHES_SHOWN = 8;
  const UNDOABLE = 50;
  const reviewer = crypto.getRandomValues(new Uint32Array(3)).join("-");
  const skipped = new Set();
  const historyKey = `review-history ${card.dataset.token} ${card.dataset.claims}`;
  const history = JSON.parse(sessionStorage[historyKey] ?? "[]"); // for undo, the latest last
  let cases = []; // the first is on the screen
  let queue = null; // as the service last described it
  let shown = null;
  let problem = null; // other than the outbox's
  let leavingFor = null; // the result, once it has every answer
  let actions = null; // all that are known, loaded for the first search
  let claims = Promise.resolve();

  const outbox = new Outbox(`review-outbox ${card.dataset.token}`, {
    onSaved(message) {
      if (queue) queue.remaining -= changeOf(message);
      if (queue) queue.labelled += changeOf(message);
      claim();
      draw();
    },
    onRefused(message, cause) {
      const place = history.findLastIndex((step) => step.case.text === message.case.text);
      if (place >= 0) history.splice(place, 1);
      putBack(message.case);
      problem = `That answer was refused, so here is its request again: ${cause}.`;
      leavingFor = null;
      draw();
    },
    onFailed: () => draw(),
  });

  const author = () => document.querySelector("[data-author]")?.value ?? "";
  const changeOf = (message) => (message.label.action ? 1 : -1);
  const count = (number) => number.toLocaleString("en");
  const claimsAddress = () => {
    const address = new URL(card.dataset.claims, location);
    address.searchParams.set("author", author());
    return address;
  };

  function claim() {
    claims = claims.then(loadCases).finally(draw);
  }

  async function loadCases() {
    const unsaved = () => outbox.messages.map((message) => message.case.text);
    if (unsaved().length && cases.length >= AHEAD) return; // the last save will claim
    const limit = Math.min(20, AHEAD + unsaved().length);
    const holding = [...unsaved(), ...cases.map(({ text }) => text)].slice(0, limit);
    const [answered, onTheirWay] = [history.length, unsaved()];
    try {
      queue = await post(claimsAddress(), { reviewer, limit, holding, skipped: [...skipped] });
    } catch (error) {
      problem = `The next requests could not be loaded: ${causeOf(error)}.`;
      return setTimeout(claim, Outbox.RETRY_MS);
    }
    if (problem?.startsWith("The next")) problem = null;
    // The case on the screen stays, or a key could answer another than the reviewer has read.
    const kept = cases.slice(0, 1);
    const meanwhile = history.slice(answered).map((step) => step.case.text);
    const passed = new Set([...kept.map(({ text }) => text), ...onTheirWay, ...unsaved(), ...meanwhile, ...skipped]);
    cases = [...kept, ...queue.cases.filter(({ text }) => !passed.has(text))];
  }

  function putBack(one) {
    cases = [one, ...cases.filter(({ text }) => text !== one.text)];
  }

  // Without an action, it skips.
  function answer(action, kind) {
    if (!cases.length) return;
    const step = { case: cases.shift(), action, author: author() };
    history.push(step);
    problem = leavingFor = null;
    if (action) {
      const label = { text: step.case.text, action, kind, options: step.case.options };
      outbox.add({ case: step.case, author: step.author, label });
    } else {
      skipped.add(step.case.text);
      claim();
    }
    draw();
  }

  function undo() {
    const step = history.pop();
    if (!step) return;
    putBack(step.case);
    leavingFor = null;
    if (step.action) {
      outbox.add({ case: step.case, author: step.author, label: { text: step.case.text } });
    } else {
      skipped.delete(step.case.text);
      claim();
    }
    draw();
  }

  async function search() {
    try {
      actions ??= (await (await fetch(card.dataset.actions)).json()).actions;
    } catch {
      problem = "The actions could not be loaded. Type again to retry.";
      return draw();
    }
    const typed = byId("search").value.trim().toLowerCase();
    const hasWords = (name) => typed.split(/\s+/).every((word) => name.toLowerCase().includes(word));
    const found = typed ? (actions ?? []).filter(hasWords) : [];
    found.sort((a, b) => (b.toLowerCase() === typed) - (a.toLowerCase() === typed));
    byId("matches").replaceChildren(...found.slice(0, MATCHES_SHOWN).map((name) => button(name)));
    const more = found.length - MATCHES_SHOWN;
    byId("unlisted").textContent =
      more > 0 ? `And ${count(more)} more.` : typed && !found.length ? "No action has that." : "";
  }

  function button(name, key = "", descriptions = []) {
    const made = byId("option").content.firstElementChild.cloneNode(true);
    const dot = name.lastIndexOf(".") + 1;
    Object.assign(made.dataset, { answer: name, kind: "action", key });
    made.querySelector("kbd").textContent = key;
    made.querySelector(".agent").textContent = name.slice(0, dot);
    made.querySelector("b").textContent = name.slice(dot);
    made.lastElementChild.append(...descriptions.map((text) => element("small", text)));
    return made;
  }

  const element = (tag, textContent) => Object.assign(document.createElement(tag), { textContent });

  function drawEarlier(messages = []) {
    const items = messages.map(({ role, text }) => {
      const item = element("li", text);
      item.prepend(element("b", `${role} `));
      return item;
    });
    byId("earlier").lastElementChild.replaceChildren(...items);
    byId("earlier").hidden = !items.length;
  }

  function drawCase(one) {
    byId("text").textContent = `“${one.text.slice(0, 2000)}”`;
    byId("requests").textContent = one.requests > 1 ? `Asked ${count(one.requests)} times` : "";
    const named = one.options.slice(0, -1); // the last is always `nothing`
    const described = new Map(Object.entries(one.descriptions ?? {}));
    const buttons = named.map((name, place) => button(name, place < 9 ? place + 1 : "", described.get(name)));
    drawEarlier(one.earlier);
    byId("options").replaceChildren(...buttons, nothing);
    byId("search").value = byId("unlisted").textContent = "";
    byId("search").blur();
    byId("matches").replaceChildren();
    if (matchMedia("(prefers-reduced-motion: no-preference)").matches) {
      byId("case").animate({ translate: ["14px", "0"] }, { duration: 140, easing: "ease-out" });
    }
    if (card.getBoundingClientRect().top < 0) card.scrollIntoView();
  }

  function drawEnding(left) {
    const yours = Math.min(skipped.size, left);
    byId("ending-title").textContent = left ? "Nothing more for you" : "All reviewed";
    byId("ending-text").textContent = left
      ? `${count(yours)} skipped, and ${count(left - yours)} for other reviewers.`
      : "Every phrase has a label. New traffic will bring more.";
    byId("again").hidden = !yours;
  }

  function drawProblem(unsaved) {
    const undone = unsaved.filter((message) => changeOf(message) < 0).length;
    const what = [
      [unsaved.length - undone, "answer"],
      [undone, "undo"],
    ]
      .filter(([number]) => number)
      .map(([number, noun]) => `${count(number)} ${noun}${number > 1 ? "s" : ""}`)
      .join(" and ");
    const then = leavingFor ? ", and will then show the result" : "";
    const waiting = `${what} not saved yet: ${outbox.failure}. This page keeps trying${then}.`;
    const said = outbox.failure && unsaved.length ? waiting : problem;
    if (byId("failure").textContent !== (said ?? "")) byId("failure").textContent = said;
    byId("failure").hidden = !said;
  }

  function draw() {
    const unsaved = outbox.messages;
    sessionStorage[historyKey] = JSON.stringify(history.slice(-UNDOABLE));
    drawProblem(unsaved);
    if (leavingFor && !unsaved.length) {
      location.assign(leavingFor);
      leavingFor = null;
    }
    if (!queue) return;
    const ahead = unsaved.reduce((sum, message) => sum + changeOf(message), 0);
    const total = queue.remaining + queue.labelled;
    const left = Math.min(total, Math.max(0, queue.remaining - ahead));
    byId("left").textContent = `${count(left)} left`;
    byId("meter").style.width = `${total ? (100 * (total - left)) / total : 0}%`;
    byId("enough").hidden = !(queue.canStop && left);
    card.classList.toggle("settled", queue.canStop);

    const isOver = !cases.length && !unsaved.length && byId("failure").hidden;
    const wasOver = !byId("ending").hidden;
    byId("case").hidden = isOver || !(cases.length || shown);
    byId("case").classList.toggle("waiting", !cases.length);
    byId("ending").hidden = !isOver;
    if (cases.length && cases[0] !== shown) drawCase((shown = cases[0]));
    if (isOver) drawEnding(left);
    if (isOver && !wasOver) byId("result").focus();

    const last = history.at(-1);
    byId("undo").disabled = !last;
    byId("last").textContent = last
      ? `${last.action ?? "Skipped"}: “${last.case.text.slice(0, 200)}”`
      : "Your answers are saved as you go.";
  }

  const nothing = byId("nothing");

  card.addEventListener("click", (event) => {
    const target = event.target.closest("button, #see, #result");
    // The second tap of a double tap would answer a request that nobody has read.
    if (!target || (event.detail > 1 && target.id !== "undo")) return;
    if (target.href) {
      event.preventDefault();
      leavingFor = target.href;
      outbox.send();
      draw();
    } else if (target.id === "undo") undo();
    else if (target.id === "again") {
      skipped.clear();
      claim();
    } else answer(target.dataset.answer, target.dataset.kind);
  });

  byId("search").addEventListener("input", search);

  document.addEventListener("keydown", (event) => {
    const field = event.target.closest("input, textarea, select");
    if (field && ["Enter", "Escape"].includes(event.key)) {
      const isChoice = field.id === "search" && event.key === "Enter";
      if (isChoice) byId("matches").firstElementChild?.click();
      else field.blur(); // so that the next key is an answer
    }
    const key = event.key === "Backspace" ? "z" : event.key.toLowerCase();
    const isOthers = event.altKey || ((event.ctrlKey || event.metaKey) && key !== "z");
    if (field || isOthers || event.repeat) return;
    // By the key's place too, for layouts whose digits need Shift.
    const keyed = [...card.querySelectorAll("[data-key]")];
    const target =
      keyed.find(({ dataset }) => dataset.key === key) ??
      keyed.find(({ dataset }) => `Digit${dataset.key}` === event.code);
    if (!target) return;
    event.preventDefault();
    if (target.id === "search") target.focus();
    else target.click();
  });

  addEventListener("beforeunload", (event) => outbox.messages.length && event.preventDefault());
  addEventListener("pagehide", () =>
    fetch(card.dataset.claims, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ reviewer, limit: 0 }),
      keepalive: true,
    }),
  );
  addEventListener("pageshow", () => {
    outbox.send();
    claim();
  });
  document.addEventListener("visibilitychange", () => document.hidden || claim());
  setInterval(() => document.hidden || claim(), RENEW_MS);
})();
