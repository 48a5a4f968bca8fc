// Where the service has no tokens, a reviewer types their name once, and this browser keeps it.
"use strict";

for (const field of document.querySelectorAll("[data-author]")) {
  field.value = localStorage.author ?? "";
  field.addEventListener("input", () => (localStorage.author = field.value));
}
