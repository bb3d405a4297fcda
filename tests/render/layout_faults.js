// Describes whatever on a page is cut off, broken across lines, overlapping or too small to read.
() => {
  const SMALLEST_PIXELS = 7.5;
  const faults = [];
  const all = (selector, root = document) => [...root.querySelectorAll(selector)];

  for (const element of all("html, .card, .table, .steps, th, td")) {
    if (element.clientWidth && element.scrollWidth > element.clientWidth + 1) {
      faults.push(`cut off: ${element.innerText.slice(0, 60)}`);
    }
  }

  const texts = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    if (!texts.currentNode.parentElement.closest(".number, #threshold")) continue;
    const range = document.createRange();
    range.selectNode(texts.currentNode);
    const broken = texts.currentNode.data.trim() && range.getClientRects().length > 1;
    if (broken) faults.push(`broken: ${texts.currentNode.data}`);
  }

  // The text of an image cannot be measured, so each plot is put in the page for a moment.
  for (const image of all(".picture img")) {
    const bytes = Uint8Array.from(atob(image.currentSrc.split(",")[1]), (c) => c.charCodeAt(0));
    const svg = new DOMParser().parseFromString(new TextDecoder().decode(bytes), "image/svg+xml").documentElement;
    Object.assign(svg.style, { width: `${image.width}px`, height: `${image.height}px` });
    document.body.append(svg);
    const [frame, scale] = [svg.getBoundingClientRect(), image.width / svg.viewBox.baseVal.width];
    const level = [];
    for (const text of all("text", svg)) {
      const [box, name] = [text.getBoundingClientRect(), `"${text.textContent}" in ${image.alt}`];
      const size = scale * parseFloat(text.style.fontSize);
      const outside = Math.max(frame.left - box.left, box.right - frame.right, frame.top - box.top, box.bottom - frame.bottom);
      if (size < SMALLEST_PIXELS) faults.push(`too small: ${name}`);
      if (outside > 2) faults.push(`cut off: ${name}`);
      // The box of a slanted label covers more than its letters.
      if (text.getAttribute("transform")?.includes("rotate(-45")) continue;
      for (const other of level) {
        const apart = (side, length) => Math.abs(box[side] + box[length] / 2 - other[side] - other[length] / 2);
        const [x, y] = [apart("x", "width"), apart("y", "height")];
        // A box has blank space above and below its letters, so the font's size is their height.
        const touches = text.getAttribute("transform")?.includes("rotate(-90")
          ? x < 0.9 * size && y < (box.height + other.height) / 2
          : y < 0.9 * size && x < (box.width + other.width) / 2;
        if (touches) faults.push(`overlaps: ${name}`);
      }
      level.push(box);
    }
    svg.remove();
  }
  return faults;
}
