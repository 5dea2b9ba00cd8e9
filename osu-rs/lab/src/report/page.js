"use strict";

// A point's values: each <title> becomes a tip that shows at once, by pointer or by keyboard.
const tip = document.body.appendChild(document.createElement("div"));
Object.assign(tip, { id: "tip", role: "status", hidden: true });
for (const title of document.querySelectorAll(".tips title")) {
  title.parentNode.dataset.tip = title.textContent;
  title.remove();
}

function showTip(point, text) {
  const box = point.getBoundingClientRect();
  Object.assign(tip, { hidden: false, textContent: text });
  tip.style.left = "0";
  const right = document.documentElement.clientWidth - tip.offsetWidth - 8;
  const above = box.top - tip.offsetHeight - 4;
  tip.style.left = `${scrollX + Math.max(8, Math.min(box.right, right))}px`;
  tip.style.top = `${scrollY + (above < 0 ? box.bottom + 4 : above)}px`;
}

// The point that the keyboard has chosen.
let current = null;
function choose(point, hint = "") {
  current?.classList.remove("current");
  current = point;
  tip.hidden = true;
  if (!point) return;
  point.classList.add("current");
  point.scrollIntoView({ block: "nearest" });
  showTip(point, point.dataset.tip + hint);
}

document.addEventListener("pointerover", ({ target }) => {
  if (!target.dataset?.tip) {
    tip.hidden ||= !current;
    return;
  }
  choose(null);
  // Sides that are alike have their points on top of each other.
  const box = target.getBoundingClientRect();
  const stacked = document.elementsFromPoint(box.x + box.width / 2, box.y + box.height / 2);
  const texts = [...new Set([target, ...stacked])].map((element) => element.dataset?.tip);
  showTip(target, texts.filter(Boolean).slice(0, 5).join("\n\n"));
});

// The nearest point below the current one, or with a `sign` of -1 above it. Its column comes first.
function nearest(points, sign) {
  const step = (point, axis) => point[axis].baseVal.value - current[axis].baseVal.value;
  const distance = (point) => Math.abs(step(point, "cy")) + 1000 * Math.abs(step(point, "cx"));
  return points.filter((point) => sign * step(point, "cy") > 0).sort((a, b) => distance(a) - distance(b))[0];
}

const moves = {
  ArrowRight: (points) => points[points.indexOf(current) + 1],
  ArrowLeft: (points) => points[points.indexOf(current) - 1],
  ArrowDown: (points) => nearest(points, 1),
  ArrowUp: (points) => nearest(points, -1),
  Home: (points) => points[0],
  End: (points) => points.at(-1),
};

for (const figure of document.querySelectorAll("figure")) {
  const points = [...figure.querySelectorAll(".tips circle")];
  figure.tabIndex = 0;
  figure.addEventListener("focus", () => {
    if (figure.matches(":focus-visible")) choose(points[0], "\n\nThe arrow keys show the others.");
  });
  figure.addEventListener("blur", () => choose(null));
  figure.addEventListener("keydown", (event) => {
    if (event.key === "Escape") choose(null);
    if (event.target !== figure || !moves[event.key] || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    choose(current ? (moves[event.key](points) ?? current) : points[0]);
  });
}

for (const select of document.querySelectorAll(".spread select")) {
  const choices = select.closest(".spread").querySelectorAll(".choice");
  select.addEventListener("change", () => {
    choices.forEach((choice, index) => (choice.hidden = index !== select.selectedIndex));
  });
}

// Older browsers do not open a <details> for a link into it, nor for print.
function reveal(address) {
  let element = document.getElementById(address.slice(1));
  for (; element; element = element.parentElement) if (element.tagName === "DETAILS") element.open = true;
}
document.addEventListener("click", ({ target }) => reveal(target.closest("a")?.hash ?? ""));
reveal(location.hash);
addEventListener("beforeprint", () => {
  const closed = document.querySelectorAll("details:not([open], .listing)");
  closed.forEach((details) => (details.open = true));
  addEventListener("afterprint", () => closed.forEach((details) => (details.open = false)), { once: true });
});

function svgAddress(figure) {
  const svg = figure.querySelector("svg").cloneNode(true);
  svg.querySelector(".tips").remove();
  return `data:image/svg+xml,${encodeURIComponent(new XMLSerializer().serializeToString(svg))}`;
}

async function pngAddress(figure) {
  const image = new Image();
  await new Promise((resolve, reject) => Object.assign(image, { onload: resolve, onerror: reject, src: svgAddress(figure) }));
  const canvas = Object.assign(document.createElement("canvas"), { width: 2 * image.width, height: 2 * image.height });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas.toDataURL("image/png");
}

for (const figure of document.querySelectorAll("figure")) {
  const buttons = figure.appendChild(document.createElement("div"));
  buttons.className = "save";
  for (const [format, address] of [["svg", svgAddress], ["png", pngAddress]]) {
    const button = buttons.appendChild(document.createElement("button"));
    button.textContent = `Save ${format.toUpperCase()}`;
    button.addEventListener("click", async () => {
      const download = `${figure.dataset.name}.${format}`;
      Object.assign(document.createElement("a"), { download, href: await address(figure) }).click();
    });
  }
}
