"use strict";
// Only one page of rows is ever in the document, so ten thousand rows are as quick as ten.
(() => {
  const FEWEST_TO_FILTER = 9;
  const tables = JSON.parse(document.getElementById("table-data").textContent);
  const byText = new Intl.Collator(undefined, { numeric: true }).compare;
  const escaped = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

  function add(parent, tag, properties = {}) {
    return parent.appendChild(Object.assign(document.createElement(tag), properties));
  }

  function order({ cells, values }, sign) {
    if (!values) return (a, b) => sign * byText(cells[a], cells[b]);
    // A row with no value goes last in either direction.
    return (a, b) => (values[a] === null) - (values[b] === null) || sign * (values[a] - values[b]);
  }

  // A test of a row's text for one typed word. A number is matched whole, so 1 is not in 10.
  function matcher(word) {
    const [, name, value] = word.match(/^([^=]+)=(.+)$/) ?? [];
    if (Number.isFinite(Number(value))) {
      const settings = new RegExp(`(?<!\\w)${escaped(name)}=([^\\s,;]+)`, "g");
      return (line) => [...line.matchAll(settings)].some(([, own]) => Number(own) === Number(value));
    }
    const before = /^\d/.test(word) ? "(?<![\\d.])" : "";
    const after = /\d$/.test(word) ? "(?!\\.?\\d)" : "";
    const pattern = new RegExp(before + escaped(word) + after);
    return (line) => pattern.test(line);
  }

  function build(place, columns) {
    const pageRows = Number(place.dataset.rows);
    const sorted = columns[0].cells.map((_, row) => row);
    const lines = sorted.map((row) => columns.map((c) => c.cells[row]).join(" ").toLowerCase());
    let matching = sorted;
    let first = 0;

    const filters = add(place, "div", { className: "controls" });
    filters.hidden = sorted.length < FEWEST_TO_FILTER && !columns.some((c) => c.choices);
    const search = add(filters, "input", { type: "search", placeholder: "Filter" });
    // The browser would put old values back unannounced, so the script keeps them itself.
    search.autocomplete = "off";
    search.ariaLabel = "Filter the rows";
    const choices = columns
      .filter((column) => column.choices)
      .map((column) => {
        const select = add(filters, "select", { ariaLabel: column.name, autocomplete: "off" });
        select.add(new Option(`${column.name}: all`, ""));
        for (const cell of new Set(column.cells)) select.add(new Option(cell, cell));
        return { select, cells: column.cells };
      });

    const table = add(add(place, "div", { className: "scroll", tabIndex: 0 }), "table");
    const head = table.createTHead().insertRow();
    const body = table.createTBody();
    for (const column of columns) {
      const heading = add(head, "th", { className: column.kind, scope: "col" });
      add(heading, "button", { type: "button", textContent: column.name }).onclick = () => {
        const sign = heading.ariaSort === "ascending" ? -1 : 1;
        for (const other of head.cells) other.ariaSort = null;
        heading.ariaSort = sign > 0 ? "ascending" : "descending";
        sorted.sort(order(column, sign));
        filter();
      };
    }

    const pager = add(place, "div", { className: "controls pager" });
    const position = add(pager, "span", { ariaLive: "polite" });
    const [previous, next] = [["Previous", -pageRows], ["Next", pageRows]].map(([text, step]) =>
      add(pager, "button", { type: "button", textContent: text, onclick: () => show(first + step) }),
    );

    function filter() {
      const words = search.value.toLowerCase().replace(/\s*=\s*/g, "=").split(/[\s;]+|,(?!\d)/);
      const tests = words.map(matcher);
      const chosen = choices.filter(({ select }) => select.value);
      matching = sorted.filter(
        (row) =>
          chosen.every(({ select, cells }) => cells[row] === select.value) &&
          tests.every((test) => test(lines[row])),
      );
      filters.classList.toggle("in-use", matching.length < sorted.length);
      show(0);
    }

    function show(start, count = pageRows) {
      first = start;
      const rows = matching.slice(first, first + count);
      body.replaceChildren();
      for (const row of rows) {
        const line = body.insertRow();
        for (const { kind, cells, marks } of columns) {
          const className = `${kind} ${marks?.[row] ?? ""}`;
          add(line, "td", { className, textContent: cells[row] });
        }
      }
      const [from, to, all] = [first + 1, first + rows.length, matching.length].map((count) =>
        count.toLocaleString("en"),
      );
      position.textContent = rows.length ? `${from}–${to} of ${all}` : "No row matches.";
      previous.disabled = first === 0;
      next.disabled = first + pageRows >= matching.length;
      previous.hidden = next.hidden = matching.length <= pageRows;
      pager.hidden = previous.hidden && matching.length === sorted.length;
    }

    const controls = [search, ...choices.map(({ select }) => select)];
    const remember = () => {
      const values = controls.map((control) => control.value);
      history.replaceState({ ...history.state, [place.dataset.table]: values }, "");
    };
    filters.oninput = () => {
      filter();
      remember();
    };
    addEventListener("hashchange", remember);
    history.state?.[place.dataset.table]?.forEach((value, at) => {
      if (controls[at]) controls[at].value = value;
    });
    filter();

    let firstOnScreen = 0;
    addEventListener("beforeprint", () => {
      firstOnScreen = first;
      show(0, matching.length);
    });
    addEventListener("afterprint", () => show(firstOnScreen));
  }

  for (const place of document.querySelectorAll("[data-table]")) {
    build(place, tables[place.dataset.table]);
  }
})();
