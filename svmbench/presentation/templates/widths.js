"use strict";
// What is too wide. A screen says that it scrolls, and for paper a table is scaled down.
(() => {
  const watcher = new ResizeObserver((changes) => {
    for (const { target } of changes) {
      const place = target.closest(".scroll, .chart");
      const overflowing = place.scrollWidth > place.clientWidth + 1;
      // A change of height inside the observer would call it again at once.
      requestAnimationFrame(() => place.classList.toggle("overflowing", overflowing));
    }
  });
  for (const one of document.querySelectorAll(".scroll, table, .chart")) watcher.observe(one);

  const PAPER_PX = 690; // A4, which is narrower than Letter, within the margins of page.css
  const tables = () => document.querySelectorAll("table");
  addEventListener("beforeprint", () => {
    document.documentElement.classList.add("printing");
    for (const table of tables()) {
      table.style.cssText = "width: min-content; min-width: 0";
      table.style.cssText = `zoom: ${Math.min(1, PAPER_PX / table.offsetWidth)}`;
    }
  });
  addEventListener("afterprint", () => {
    document.documentElement.classList.remove("printing");
    for (const table of tables()) table.style.cssText = "";
  });
})();
