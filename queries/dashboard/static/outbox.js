// Labels and withdrawals on their way to the service. They are kept in the browser until the
// service has them, so that neither an outage nor a reload loses one.
"use strict";

async function post(path, body) {
  const headers = { "Content-Type": "application/json" };
  const response = await fetch(path, { method: "POST", headers, body: JSON.stringify(body) });
  const answer = await response.json().catch(() => ({}));
  if (response.ok) return answer;
  const cause = answer.detail ?? answer.errors?.[0].reason ?? response.statusText;
  const error = new Error(response.status === 401 ? "you are signed out; reload to sign in" : cause);
  throw Object.assign(error, { status: response.status });
}

const causeOf = (error) => (error.status ? error.message : "the service cannot be reached");

class Outbox {
  static RETRY_MS = 2000;
  static REFUSALS = [400, 413, 422]; // which sending again cannot change

  failure = null; // why the oldest has not gone yet
  #sending = false;

  // `onSaved` and `onRefused` get the message. `onFailed` is told of a failure that is retried.
  constructor(key, { onSaved, onRefused, onFailed }) {
    Object.assign(this, { key, onSaved, onRefused, onFailed });
    setInterval(() => this.send(), Outbox.RETRY_MS);
    addEventListener("online", () => this.send());
  }

  // Read each time, since another tab may have added or sent some.
  get messages() {
    return JSON.parse(localStorage[this.key] ?? "[]");
  }

  add(message) {
    const id = crypto.getRandomValues(new Uint32Array(2)).join("-");
    localStorage[this.key] = JSON.stringify([...this.messages, { ...message, id }]);
    this.send();
  }

  async send() {
    if (this.#sending) return;
    this.#sending = true;
    while (this.messages.length && (await this.#sendOldest()));
    this.#sending = false;
  }

  async #sendOldest() {
    const [message] = this.messages;
    const path = message.label.action ? "/v1/labels" : "/v1/labels/withdrawals";
    const address = `${path}?${new URLSearchParams({ author: message.author })}`;
    const error = await post(address, message.label).then(() => null, (error) => error);
    const isGoneAlready = error?.status === 404 && !message.label.action;
    const isRefused = Outbox.REFUSALS.includes(error?.status);
    if (error && !isGoneAlready && !isRefused) {
      this.failure = causeOf(error);
      this.onFailed();
      return false;
    }
    this.failure = null;
    localStorage[this.key] = JSON.stringify(this.messages.filter(({ id }) => id !== message.id));
    if (isRefused) this.onRefused(message, error.message);
    else this.onSaved(message);
    return true;
  }
}
