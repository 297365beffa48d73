// A tooltip needs a mouse. A tap or the keyboard puts the same values in a line under the chart.
function makePointsReachable(canvas, readout) {
  const REACH_PX = 28;
  const STEPS = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1, End: Infinity, Home: -Infinity };
  const points = [...canvas.querySelectorAll(".role-mark > *")].filter((p) => p.__data__?.tooltip);
  const values = ({ __data__: { tooltip } }) =>
    typeof tooltip === "object"
      ? Object.entries(tooltip).map(([name, value]) => `${name}: ${value}`).join(" · ")
      : String(tooltip);

  readout.hidden = !points.length;
  readout.textContent = "Tap a point, or use Tab and the arrow keys.";
  // Only one point is in the tab order, so that Tab still leaves the chart at once.
  let current = points[0];
  for (const point of points) {
    point.tabIndex = point === current ? 0 : -1;
    point.ariaLabel = values(point);
    point.onfocus = () => {
      current.tabIndex = -1;
      (current = point).tabIndex = 0;
      readout.textContent = values(point);
    };
  }
  canvas.onkeydown = (event) => {
    if (!(event.key in STEPS) || event.altKey || event.metaKey) return;
    event.preventDefault();
    const position = points.indexOf(current) + STEPS[event.key];
    points[Math.max(0, Math.min(position, points.length - 1))]?.focus();
  };
  // A finger is wider than a point, so the nearest one within reach is taken.
  canvas.onclick = ({ clientX: x, clientY: y, target }) => {
    let [nearest, least] = [undefined, REACH_PX];
    for (const point of points) {
      const { left, top, width, height } = point.getBoundingClientRect();
      const distance = Math.hypot(left + width / 2 - x, top + height / 2 - y);
      if (distance < least) [nearest, least] = [point, distance];
    }
    (points.includes(target) ? target : nearest)?.focus({ preventScroll: true });
  };
}
