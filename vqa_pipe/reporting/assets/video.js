// A video's page. The address holds what is chosen: #event-2 or #moment-5.
"use strict";

const byId = (id) => document.getElementById(id);
const all = (selector) => [...document.querySelectorAll(selector)];
const events = all(".event");
const moments = all(".moment");
const thumbnails = all(".strip button");
let current = 0;

function choose(moment, event) {
  moments.forEach((each, at) => (each.hidden = at !== moment));
  events.forEach((each) => (each.ariaPressed = each === event));
  thumbnails.forEach((each, at) => {
    each.ariaPressed = at === moment;
    each.classList.toggle("near", moments[at].dataset.event === event?.dataset.event);
  });
  byId("unsampled").hidden = moment >= 0;
  byId("cursor").hidden = moment < 0;
  if (moment >= 0) {
    current = moment;
    byId("cursor").style.left = moments[moment].dataset.place;
  }
  const detail = document.createElement("small");
  detail.textContent = event ? [event.dataset.span, event.lastChild.textContent].filter(Boolean).join(" · ") : "";
  byId("chosen").replaceChildren(event ? `Event ${event.dataset.event} ` : moments[moment].dataset.time, detail);
  centre(event);
  centre(thumbnails[moment]);
}

// Sideways only, and only if it is out of sight: `scrollIntoView` would move the page too.
function centre(item) {
  const holder = item?.closest(".scroll, .strip");
  if (!holder) return;
  const [inner, outer] = [item, holder].map((each) => each.getBoundingClientRect());
  if (inner.left < outer.left || inner.right > outer.right) {
    holder.scrollLeft += (inner.left + inner.right - outer.left - outer.right) / 2;
  }
}

function follow(address) {
  const [, kind, number] = address.match(/^#(event|moment)-(\d+)$/) ?? [];
  if (kind === "event" && events[number]) {
    choose(moments.findIndex((each) => each.dataset.event === number), events[number]);
  } else {
    const moment = kind === "moment" && moments[number] ? Number(number) : 0;
    choose(moment, events[moments[moment].dataset.event]);
  }
}

// Without adding to the history, so that Back leads to the list.
function go(address) {
  follow(address);
  location.replace(address);
}

for (const button of events) button.addEventListener("click", () => go(`#event-${button.dataset.event}`));
for (const button of all("[data-moment]")) button.addEventListener("click", () => go(`#moment-${button.dataset.moment}`));
for (const link of all("#questions a")) link.addEventListener("click", () => byId("timeline").scrollIntoView());
for (const moment of moments) {
  const boxes = [...moment.querySelectorAll(".box")].reverse(); // the best is drawn last, to lie on top
  moment.querySelectorAll("tbody tr").forEach((row, at) => {
    row.addEventListener("pointerenter", () => boxes[at].classList.add("pointed"));
    row.addEventListener("pointerleave", () => boxes[at].classList.remove("pointed"));
  });
}
addEventListener("keydown", (key) => {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[key.key];
  if (step && !key.altKey && !key.metaKey && moments[current + step]) go(`#moment-${current + step}`);
});
addEventListener("hashchange", () => follow(location.hash));
follow(location.hash);
