// Uses the page as a reader would, and leaves what it saw in #probe.
(async () => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const seen = {
    sections: all("section").map((section) => section.id),
    headline: document.querySelector(".headline, .answer").textContent,
    loaded: performance.getEntriesByType("resource").length,
    injected: all("img, b").length,
    overflows: document.documentElement.scrollWidth > window.innerWidth,
  };

  const point = document.querySelector(".tips circle");
  point.scrollIntoView({ block: "center" });
  const box = point.getBoundingClientRect();
  const under = document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2);
  under.dispatchEvent(new PointerEvent("pointerover", { bubbles: true }));
  seen.tip = document.querySelector("#tip:not([hidden])")?.textContent;

  const spreads = () => all(".spread figure").filter((figure) => figure.offsetHeight > 0).map((figure) => figure.ariaLabel);
  seen.spreadBefore = spreads();
  const select = document.querySelector(".spread select");
  if (select) {
    select.selectedIndex = 0;
    select.dispatchEvent(new Event("change"));
  }
  seen.spreadAfter = spreads();

  seen.downloads = [];
  for (const button of all(".save button").slice(0, 2)) {
    const link = await new Promise((resolve) => {
      HTMLAnchorElement.prototype.click = function () { resolve(this); };
      button.click();
    });
    seen.downloads.push(`${link.download} ${link.href.split(/[,;]/)[0]} ${link.href.length > 2000}`);
  }
  Object.assign(document.body.appendChild(document.createElement("pre")), { id: "probe", textContent: JSON.stringify(seen).replaceAll("<", "\\u003c").replaceAll(">", "\\u003e") });
})();
