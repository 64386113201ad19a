// A graph in an address: `#graph=` and its percent-encoded text, or `#deflated=` for a long one.
// What a link holds is only ever put in the editor's text.

export const MOST_BYTES = 100_000;
const LONG = 1500; // characters; mail and chat programs cut addresses not much longer

export class BadLink extends Error {}

const tooLarge = () =>
  new BadLink(`a link may hold ${MOST_BYTES / 1000} kB of text, and this graph is larger`);

/** The bytes after a stream has changed them. It stops at the limit, since a short link can swell hugely. */
async function through(bytes, stream) {
  const reader = new Blob([bytes]).stream().pipeThrough(stream).getReader();
  const chunks = [];
  for (let size = 0, read; !(read = await reader.read()).done; chunks.push(read.value))
    if ((size += read.value.length) > MOST_BYTES) throw tooLarge();
  return new Uint8Array(await new Blob(chunks).arrayBuffer());
}

/** The part of an address from `#` on. */
export async function fragment(text) {
  const bytes = new TextEncoder().encode(text);
  if (bytes.length > MOST_BYTES) throw tooLarge();
  // Mail programs and Markdown end an address at some marks that `encodeURIComponent` leaves.
  const escape = (mark) => `%${mark.charCodeAt(0).toString(16)}`;
  const plain = encodeURIComponent(new TextDecoder().decode(bytes)).replace(/[!'()*.]/g, escape);
  if (plain.length < LONG) return `#graph=${plain}`;
  const packed = await through(bytes, new CompressionStream("deflate"));
  const base64 = btoa(Array.from(packed, (byte) => String.fromCharCode(byte)).join(""));
  return `#deflated=${base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "")}`;
}

async function inflated(base64) {
  const packed = atob(base64.replaceAll("-", "+").replaceAll("_", "/"));
  const bytes = Uint8Array.from(packed, (letter) => letter.charCodeAt(0));
  return new TextDecoder("utf-8", { fatal: true }).decode(
    await through(bytes, new DecompressionStream("deflate")),
  );
}

/** The text that a fragment holds, or null if it is about something else. */
export async function textIn(hash) {
  const [, kind, held] = /^#(graph|deflated)=(.*)$/s.exec(hash) ?? [];
  if (!kind) return null;
  try {
    const text = kind === "graph" ? decodeURIComponent(held) : await inflated(held);
    if (new Blob([text]).size > MOST_BYTES) throw tooLarge();
    return text.replace(/\r\n?/g, "\n");
  } catch (error) {
    throw error instanceof BadLink ? error : new BadLink("the link is damaged, or was cut short on its way");
  }
}
