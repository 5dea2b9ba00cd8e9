// What a reader sees of the page, for the tests to ask.
function all(selector) {
  return [...document.querySelectorAll(selector)];
}

function isShown(element) {
  return element.checkVisibility({ opacityProperty: true, visibilityProperty: true });
}

function isOnScreen(element) {
  const box = element.getBoundingClientRect();
  return isShown(element) && box.top >= 0 && box.bottom <= innerHeight && box.left >= 0 && box.right <= innerWidth;
}

function texts(selector, test = isShown) {
  return all(selector).filter(test).map((element) => (element.innerText ?? element.textContent).trim());
}

// The text of what can be read without scrolling.
function onScreen(selector) {
  return texts(selector, isOnScreen);
}

function placeOfLink(text) {
  const box = all("a").find((link) => link.innerText === text && isOnScreen(link))?.getClientRects()[0];
  return box && { x: box.x + box.width / 2, y: box.y + box.height / 2 };
}

function tipText() {
  return onScreen("#tip")[0];
}

function unfold() {
  all("details").forEach((details) => (details.open = true));
}

// Tables and texts that reach beyond what holds them, and figures' words that leave the picture.
function cutOff() {
  const isOutside = (element, holder) => {
    const [box, room] = [element, holder].map((part) => part.getBoundingClientRect());
    return box.width > 0 && (box.left < room.left - 1 || box.right > room.right + 1 || box.top < room.top - 1);
  };
  const tables = all("table").filter((table) => isOutside(table, table.parentElement));
  const blocks = all("html, th, td, p, li, summary").filter((block) => block.scrollWidth > block.clientWidth + 1);
  const words = all("svg text").filter((text) => isOutside(text, text.ownerSVGElement));
  return [...tables, ...blocks, ...words].filter(isShown).slice(0, 5).map((element) => element.outerHTML.slice(0, 300));
}

// Uses the pointer, the menu of sizes and the buttons.
async function tour() {
  const seen = {
    sections: all("section").map((section) => section.id),
    headline: document.querySelector(".headline, .answer").textContent,
    loaded: performance.getEntriesByType("resource").length,
    injected: all("img, b").length,
    overflows: document.documentElement.scrollWidth > window.innerWidth,
  };

  const point = all(".tips circle").find(isShown);
  point?.scrollIntoView({ block: "center" });
  const box = point?.getBoundingClientRect();
  const under = box && document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2);
  under?.dispatchEvent(new PointerEvent("pointerover", { bubbles: true }));
  seen.tip = tipText();

  const spreads = () => all(".spread figure").filter(isShown).map((figure) => figure.ariaLabel);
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
  return seen;
}
