// Asking the server. Every failure is a Refused, with findings to show.

export class Refused extends Error {
  constructor(findings, { unanswered = false } = {}) {
    super(findings[0].message);
    this.findings = findings;
    this.unanswered = unanswered; // the server said nothing about the graph itself
  }
}

const STOPPED = "the editor has stopped. Your work is kept in this browser";
const RESTART = "run `dagkit edit` again and open the address that it prints";

function unanswered(message, help) {
  return new Refused([{ severity: "error", message, help, trail: [], nodes: [] }], { unanswered: true });
}

async function request(route, body, read) {
  let response;
  try {
    const headers = { "Content-Type": "application/json" };
    response = await fetch(route, { method: "POST", headers, body: JSON.stringify(body) });
    if (response.ok) return await read(response);
  } catch {
    throw unanswered(STOPPED, RESTART);
  }
  if (response.status === 422) throw new Refused((await response.json()).findings);
  if (response.status === 403) throw unanswered(STOPPED, RESTART);
  if (response.status === 413)
    throw unanswered("the text is over the editor's limit of 2 MB", "use `dagkit check`");
  throw unanswered("dagkit failed on this request", "the terminal has the details");
}

export const ask = (route, body = {}) => request(route, body, (response) => response.json());
export const askForFile = (route, body) => request(route, body, (response) => response.blob());
