"use strict";
(async () => {
  const NARROWEST_PX = 320; // a narrower place scrolls
  const specs = JSON.parse(document.getElementById("chart-specs").textContent);
  const embed = (place, spec) =>
    vegaEmbed(place, spec, { mode: "vega-lite", renderer: "svg", actions: false });

  const printing = () => matchMedia("print").matches;
  const withLayers = (spec) => [spec, ...(spec.layer ?? []).flatMap(withLayers)];

  // Vega does not wrap a title, but takes a list of lines.
  function wrap(owner, key, room) {
    if (typeof owner?.[key] !== "string") return;
    const line = new RegExp(`\\S.{0,${Math.floor(room / 7)}}(?= |$)|\\S+`, "g");
    owner[key] = owner[key].match(line) ?? "";
  }

  // A chart that sizes itself takes the width of its place, and as many legend columns as fit.
  function fitted(spec, width) {
    if (!spec.autosize) return spec;
    const copy = structuredClone(spec);
    width = Math.max(width, NARROWEST_PX);
    for (const key of ["text", "subtitle"]) wrap(copy.title, key, width - 40);
    for (const { encoding } of withLayers(copy)) {
      wrap(encoding?.x?.axis, "title", width - 150); // less the room for the other axis
      for (const channel of [encoding?.color, encoding?.shape]) {
        if (!channel?.legend?.columns || !channel.scale?.domain) continue;
        const longest = Math.max(...channel.scale.domain.map((label) => label.length));
        const entryWidth = 28 + Math.min(6.1 * longest, 200);
        channel.legend.columns = Math.max(1, Math.floor((width - 70) / entryWidth));
      }
    }
    return { ...copy, width };
  }

  // An image is drawn afresh, so that it has its title and the same size from any window.
  async function save(name, format) {
    const { view, finalize } = await embed(document.createElement("div"), specs[name]);
    const link = document.createElement("a");
    link.href = await view.toImageURL(format, format === "png" ? 2 : 1);
    link.download = `${specs[name].usermeta?.file ?? name}.${format}`;
    link.click();
    finalize();
  }

  async function show(figure) {
    const place = figure.querySelector(".chart");
    const canvas = place.appendChild(document.createElement("div"));
    const choice = figure.querySelector("select");
    const name = () => choice?.value ?? figure.dataset.chart;
    let drawn, width, settling;
    async function draw() {
      width = place.clientWidth;
      const spec = { ...fitted(specs[name()], width) };
      if (figure.querySelector("h3")) delete spec.title;
      // The old height holds the page still while the chart is replaced.
      place.style.minHeight = `${place.clientHeight}px`;
      drawn?.finalize();
      drawn = await embed(canvas, spec);
      place.style.minHeight = "";
      makePointsReachable(canvas, figure.querySelector(".readout"));
      figure.dataset.drawn = name();
    }
    for (const button of figure.querySelectorAll("[data-format]")) {
      button.onclick = () => save(name(), button.dataset.format);
    }
    choice?.addEventListener("change", draw);
    addEventListener("resize", () => {
      clearTimeout(settling);
      settling = setTimeout(() => place.clientWidth === width || printing() || draw(), 200);
    });
    await draw();
  }

  for (const figure of document.querySelectorAll("[data-chart]")) {
    // One chart a task, so that the page scrolls and answers while the rest are drawn.
    await new Promise((resume) => setTimeout(resume));
    await show(figure).catch(reportError);
  }
})();
