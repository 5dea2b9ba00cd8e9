"use strict";

// Values on hover: each <title> becomes a tip that shows at once.
const tip = document.body.appendChild(document.createElement("div"));
tip.id = "tip";
tip.hidden = true;
for (const title of document.querySelectorAll(".tips title")) {
  title.parentNode.dataset.tip = title.textContent;
  title.remove();
}
document.addEventListener("pointerover", (event) => {
  tip.hidden = !event.target.dataset?.tip;
  if (tip.hidden) return;
  // Sides that are alike have their points on top of each other.
  const point = event.target.getBoundingClientRect();
  const stacked = document.elementsFromPoint(point.x + point.width / 2, point.y + point.height / 2);
  const texts = [...new Set([event.target, ...stacked])].map((element) => element.dataset?.tip);
  tip.textContent = texts.filter(Boolean).slice(0, 5).join("\n\n");
  tip.style.left = "0";
  const right = document.documentElement.clientWidth - tip.offsetWidth - 8;
  const above = point.top - tip.offsetHeight - 4;
  tip.style.left = `${Math.max(8, Math.min(point.right, right))}px`;
  tip.style.top = `${above < 0 ? point.bottom + 4 : above}px`;
});
document.addEventListener("scroll", () => (tip.hidden = true));

for (const select of document.querySelectorAll(".spread select")) {
  const figures = select.closest(".spread").querySelectorAll("figure");
  select.addEventListener("change", () => {
    figures.forEach((figure, index) => (figure.hidden = index !== select.selectedIndex));
  });
}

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
    button.textContent = format.toUpperCase();
    button.addEventListener("click", async () => {
      const download = `${figure.dataset.name}.${format}`;
      Object.assign(document.createElement("a"), { download, href: await address(figure) }).click();
    });
  }
}
