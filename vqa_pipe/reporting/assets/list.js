// The list of videos. Only one page of rows is ever in the document, and the user's text is only ever text.
"use strict";

const PAGE = 20;
const LABELS_SHOWN = 4;
const byId = (id) => document.getElementById(id);
const search = byId("search");
const show = byId("show");

const videos = LISTING.rows.map(([id, seconds, events, cuts, numbers, page, picture, failure], place) => {
  const labels = numbers.map((number) => LISTING.labels[number]);
  const text = [id, ...labels, failure ?? ""].join("\n").toLowerCase();
  return { id, seconds, events, cuts, labels, page, picture, failure, place, text };
});
const filters = { all: () => true, paged: (video) => video.page, failed: (video) => video.failure };
let ordered = [...videos.filter((video) => video.page), ...videos.filter((video) => !video.page)];
let words = [];
let found = [];
let first = 0;

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

function duration(seconds) {
  if (seconds === null) return "";
  if (seconds === 0) return "still";
  if (seconds < 90) return `${seconds.toFixed(1)} s`;
  return seconds < 3600 ? `${(seconds / 60).toFixed(1)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

function name(video) {
  const poster = element(video.picture ? "img" : "i", "poster");
  if (video.picture) Object.assign(poster, { src: video.picture, alt: "" });
  const made = element(video.page ? "a" : "span", "name", poster, element("span", "", video.id));
  if (video.page) made.href = video.page;
  return made;
}

function timeline(video) {
  const edges = [0, ...video.cuts, LISTING.steps];
  const pieces = edges.slice(1).map((end, at) => {
    const piece = element("i", "");
    piece.style.left = `${(100 * edges[at]) / LISTING.steps}%`;
    piece.style.width = `${(100 * (end - edges[at])) / LISTING.steps}%`;
    return piece;
  });
  return video.events ? element("div", "track mini", ...pieces) : "";
}

function labels(video) {
  const isHit = (label) => words.some((word) => label.toLowerCase().includes(word));
  const hitsFirst = [...video.labels].sort((one, other) => isHit(other) - isHit(one));
  const chip = (label) => element("span", isHit(label) ? "chip hit" : "chip", label);
  const more = element("span", "note", `+${video.labels.length - LABELS_SHOWN}`);
  more.title = hitsFirst.slice(LABELS_SHOWN).join(", ");
  return [...hitsFirst.slice(0, LABELS_SHOWN).map(chip), more.title ? more : ""];
}

function row(video) {
  const cells = [
    element("td", "number", duration(video.seconds)),
    element("td", "number", video.events?.toLocaleString("en") ?? ""),
    element("td", "", timeline(video)),
    element("td", "", ...labels(video)),
  ];
  const failure = element("td", "note", element("span", "verdict wrong", "Failed"), " ", video.failure);
  failure.colSpan = cells.length;
  return element("tr", "", element("td", "", name(video)), ...(video.failure ? [failure] : cells));
}

function draw() {
  const shown = found.slice(first, first + PAGE);
  const [from, to, all] = [first + 1, first + shown.length, found.length].map((n) => n.toLocaleString("en"));
  byId("rows").replaceChildren(...shown.map(row));
  byId("count").textContent = found.length ? `${from} to ${to} of ${all}` : "No videos found";
  byId("earlier").disabled = first === 0;
  byId("later").disabled = first + PAGE >= found.length;
}

function find() {
  words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  const isShown = filters[show.value];
  found = ordered.filter((video) => isShown(video) && words.every((word) => video.text.includes(word)));
  first = 0;
  draw();
}

function turn(pages) {
  first += pages * PAGE;
  draw();
}

function sort(button) {
  const heading = button.parentElement;
  const key = button.dataset.sort;
  const isRising = heading.ariaSort ? heading.ariaSort === "descending" : key === "place";
  for (const other of heading.parentElement.children) other.ariaSort = null;
  heading.ariaSort = isRising ? "ascending" : "descending";
  const sign = isRising ? 1 : -1;
  const known = videos.filter((video) => video[key] !== null);
  known.sort((one, other) => sign * (one[key] - other[key]));
  ordered = known.concat(videos.filter((video) => video[key] === null));
  find();
}

search.addEventListener("input", find);
show.addEventListener("change", find);
byId("earlier").addEventListener("click", () => turn(-1));
byId("later").addEventListener("click", () => turn(1));
for (const button of document.querySelectorAll("[data-sort]")) button.addEventListener("click", () => sort(button));
for (const button of document.querySelectorAll("[data-search]")) {
  button.addEventListener("click", () => {
    search.value = button.dataset.search;
    show.value = button.dataset.show ?? "all";
    find();
    byId("videos").scrollIntoView();
  });
}
find();
addEventListener("pageshow", find); // going back, the browser fills in the last search after this script has run
