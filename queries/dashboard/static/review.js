// The Review page. It holds a few cases ahead, so that an answer shows the next one at once,
// and saves the answers in the background, one after the other.
"use strict";

(() => {
  const byId = (id) => document.getElementById(id);
  const card = byId("review");
  if (!card) return;

  const AHEAD = 3;
  const RENEW_MS = 60_000; // a claim lasts three minutes
  const reviewer = crypto.getRandomValues(new Uint32Array(3)).join("-");
  const skipped = new Set();
  const history = []; // what undo takes back, the latest last
  const unsaved = []; // labels and withdrawals on their way to the service
  let cases = []; // the first is on the screen
  let queue = null; // as the service last described it
  let shown = null;
  let work = Promise.resolve();

  async function post(path, body) {
    const headers = { "Content-Type": "application/json" };
    const response = await fetch(path, { method: "POST", headers, body: JSON.stringify(body) });
    const answer = await response.json().catch(() => ({}));
    if (response.ok) return answer;
    if (response.status === 401) throw new Error("you are signed out; reload to sign in");
    throw new Error(answer.detail ?? answer.errors?.[0].reason ?? response.statusText);
  }

  function fail(what, error) {
    const cause = error instanceof TypeError ? "the service cannot be reached" : error.message;
    byId("failure").textContent = `${what}: ${cause}.`;
    byId("failure").hidden = false;
  }

  function inTurn(step) {
    work = work.then(step).finally(draw);
  }

  async function claim() {
    if (unsaved.length && cases.length >= AHEAD) return; // the last save will claim
    const holding = [...unsaved.map((each) => each.case), ...cases].map((each) => each.text);
    const limit = Math.min(20, AHEAD + unsaved.length);
    try {
      const asked = { reviewer, limit, holding: holding.slice(0, limit), skipped: [...skipped] };
      queue = await post(card.dataset.claims, asked);
    } catch (error) {
      return fail("The next requests could not be loaded", error);
    }
    // The case on the screen stays, or a key could answer another than the reviewer has read.
    const kept = cases.slice(0, 1);
    const passed = [...kept, ...unsaved.map((each) => each.case)].map((each) => each.text);
    const isNew = (each) => !passed.includes(each.text) && !skipped.has(each.text);
    cases = [...kept, ...queue.cases.filter(isNew)];
  }

  function save(step, change, path, body, onFailure) {
    const pending = { case: step.case, change };
    unsaved.push(pending);
    inTurn(async () => {
      try {
        if (!step.failed) {
          await post(`${path}?${new URLSearchParams({ author: step.author })}`, body);
          queue.remaining -= change;
          queue.labelled += change;
          byId("failure").hidden = true;
        }
      } catch (error) {
        onFailure(error);
      }
      unsaved.splice(unsaved.indexOf(pending), 1);
      await claim();
    });
  }

  function putBack(one) {
    cases = [one, ...cases.filter((each) => each.text !== one.text)];
  }

  function answer(action) {
    if (!cases.length) return;
    const author = document.querySelector("[data-author]")?.value ?? "";
    const step = { case: cases.shift(), action, author };
    history.push(step);
    if (action) {
      save(step, 1, "/v1/labels", { text: step.case.text, action }, (error) => {
        step.failed = true;
        if (history.includes(step)) history.splice(history.indexOf(step), 1);
        putBack(step.case);
        fail("That answer was not saved, so here it is again", error);
      });
    } else {
      skipped.add(step.case.text);
      inTurn(claim);
    }
    draw();
  }

  function undo() {
    const step = history.pop();
    if (!step) return;
    putBack(step.case);
    if (step.action) {
      save(step, -1, "/v1/labels/withdrawals", { text: step.case.text }, (error) =>
        fail("The label was not withdrawn, but a new answer replaces it", error),
      );
    } else {
      skipped.delete(step.case.text);
      inTurn(claim);
    }
    draw();
  }

  function optionButton(name, place) {
    const button = byId("option").content.firstElementChild.cloneNode(true);
    const dot = name.lastIndexOf(".") + 1;
    button.dataset.answer = name;
    button.querySelector("kbd").textContent = button.dataset.key = place < 9 ? place + 1 : "";
    button.querySelector(".agent").textContent = name.slice(0, dot);
    button.querySelector("b").textContent = name.slice(dot);
    return button;
  }

  function drawCase(one) {
    byId("text").textContent = `“${one.text.slice(0, 2000)}”`;
    byId("requests").textContent = one.requests > 1 ? `Asked ${count(one.requests)} times` : "";
    byId("options").replaceChildren(...one.options.map(optionButton));
    if (matchMedia("(prefers-reduced-motion: no-preference)").matches) {
      byId("case").animate({ translate: ["14px", "0"] }, { duration: 140, easing: "ease-out" });
    }
    if (card.getBoundingClientRect().top < 0) card.scrollIntoView();
  }

  function drawEnding(left) {
    const yours = Math.min(skipped.size, left);
    byId("ending-title").textContent = left ? "Nothing more for you" : "All reviewed";
    byId("ending-text").textContent = left
      ? `${count(yours)} skipped, and ${count(left - yours)} with other reviewers.`
      : "Every phrase has a label. New traffic will bring more.";
    byId("again").hidden = !yours;
  }

  function draw() {
    if (!queue) return;
    const ahead = unsaved.reduce((sum, each) => sum + each.change, 0);
    const left = Math.max(0, queue.remaining - ahead);
    const total = queue.remaining + queue.labelled;
    byId("left").textContent = `${count(left)} left`;
    byId("meter").style.width = `${total ? (100 * (total - left)) / total : 0}%`;
    byId("enough").hidden = byId("see").hidden = !(queue.canStop && left);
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

  const count = (number) => number.toLocaleString("en");

  card.addEventListener("click", (event) => {
    const target = event.target.closest("button, a");
    // The second tap of a double tap would answer a request that nobody has read.
    if (!target || (event.detail > 1 && target.id !== "undo")) return;
    if (target.href) {
      event.preventDefault();
      work.then(() => location.assign(target.href)); // the result must have every answer
    } else if (target.id === "undo") undo();
    else if (target.id === "again") {
      skipped.clear();
      inTurn(claim);
    } else answer(target.dataset.answer);
  });

  document.addEventListener("keydown", (event) => {
    const key = event.key === "Backspace" ? "z" : event.key.toLowerCase();
    const isTyping = event.target.closest("input, textarea, select");
    const isOthers = event.altKey || ((event.ctrlKey || event.metaKey) && key !== "z");
    if (isTyping || isOthers || event.repeat) return;
    const link = key === "r" && [byId("see"), byId("result")].find((each) => each.offsetParent);
    // By the key's place too, for layouts whose digits need Shift.
    const isPressed = ({ dataset }) => dataset.key === key || `Digit${dataset.key}` === event.code;
    const target = link || [...card.querySelectorAll("[data-key]")].find(isPressed);
    if (!target) return;
    event.preventDefault();
    target.click();
  });

  addEventListener("beforeunload", (event) => unsaved.length && event.preventDefault());
  addEventListener("pagehide", () =>
    fetch(card.dataset.claims, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ reviewer, limit: 0 }),
      keepalive: true,
    }),
  );
  addEventListener("pageshow", () => inTurn(claim));
  addEventListener("online", () => inTurn(claim));
  document.addEventListener("visibilitychange", () => document.hidden || inTurn(claim));
  setInterval(() => document.hidden || inTurn(claim), RENEW_MS);
})();
