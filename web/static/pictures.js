// PNG and PDF from dagkit's SVG, since Graphviz in a browser writes neither.

import { refusal } from "./python.js";

const DOTS_PER_POINT = 192 / 72;
const MOST_DOTS = 4096; // along a side; tablets refuse a larger canvas

export const imageAddress = (svg) => `data:image/svg+xml,${encodeURIComponent(svg)}`;

function parsed(svg) {
  const element = new DOMParser().parseFromString(svg, "image/svg+xml").documentElement;
  const { width, height } = element.viewBox.baseVal;
  return { element, width, height };
}

export async function png(svg) {
  const { width, height } = parsed(svg);
  const scale = Math.min(DOTS_PER_POINT, MOST_DOTS / Math.max(width, height));
  const image = Object.assign(new Image(), { src: imageAddress(svg) });
  await image.decode();
  const canvas = Object.assign(document.createElement("canvas"), {
    width: width * scale,
    height: height * scale,
  });
  const pen = Object.assign(canvas.getContext("2d"), { fillStyle: "white" });
  pen.fillRect(0, 0, canvas.width, canvas.height);
  pen.drawImage(image, 0, 0, canvas.width, canvas.height);
  return new Promise((resolve) => canvas.toBlob(resolve));
}

export async function pdf(svg) {
  const { element, width, height } = parsed(svg);
  // The fonts that every PDF reader has hold the letters of Windows-1252 and no others.
  const known = new TextDecoder("windows-1252").decode(Uint8Array.from({ length: 256 }, (_, byte) => byte));
  const stranger = [...element.textContent].find((letter) => !known.includes(letter));
  if (stranger)
    throw refusal(`a PDF made in the browser cannot show \`${stranger}\``, "export SVG or PNG instead");
  for (const name of ["jspdf", "svg2pdf"])
    await import(`../runtime/${name}.js`).catch(() => {
      throw refusal(
        "the part that writes PDF could not be fetched",
        "check the connection, and reload the page",
      );
    });
  const orientation = width > height ? "landscape" : "portrait";
  const page = new window.jspdf.jsPDF({ unit: "pt", format: [width, height], orientation });
  // Left to itself, svg2pdf centres a text by its width in whatever font the browser has.
  for (const text of element.querySelectorAll('text[text-anchor="middle"]')) {
    page.setFont("helvetica", text.getAttribute("font-weight") ?? "normal");
    const length = page.getStringUnitWidth(text.textContent) * text.getAttribute("font-size");
    text.setAttribute("x", text.getAttribute("x") - length / 2);
    text.setAttribute("text-anchor", "start");
  }
  for (const text of element.querySelectorAll("text")) text.setAttribute("font-family", "helvetica");
  page.setFont("helvetica", "normal");
  await page.svg(element, { width, height });
  return page.output("blob");
}
