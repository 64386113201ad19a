// Unsaved work, kept in the browser. Each tab keeps its own, and a tab that opens takes up what another left.

const id = crypto.randomUUID();
const RELEASE_WAIT = 400;
let prefix;

// An open tab holds a lock. Its name has this start's address, so tabs of a stopped editor count as closed.
const lockOf = (tab) => `${location.pathname}${tab}`;

async function closed(tab, { wait }) {
  const options = wait ? { signal: AbortSignal.timeout(RELEASE_WAIT) } : { ifAvailable: true };
  return navigator.locks.request(lockOf(tab), options, Boolean).catch(() => false);
}

function drafts() {
  return Object.keys(localStorage)
    .filter((key) => key.startsWith(prefix))
    .map((key) => ({ tab: key.slice(prefix.length), ...JSON.parse(localStorage.getItem(key)) }));
}

/** This tab's draft from before a reload, or else the latest that a closed tab left, or null. */
export async function takeUp(identity) {
  prefix = `dagkit ${identity} `;
  navigator.locks.request(lockOf(id), () => new Promise(() => {}));
  try {
    const own = sessionStorage.getItem(prefix);
    sessionStorage.setItem(prefix, id);
    const ranked = drafts().sort((a, b) => (b.tab === own) - (a.tab === own) || b.time - a.time);
    for (const { tab, ...draft } of ranked) {
      if (!(await closed(tab, { wait: tab === own }))) continue;
      if (keep(draft)) localStorage.removeItem(prefix + tab);
      return draft;
    }
  } catch {
    // Storage is switched off, which `keep` reports.
  }
  return null;
}

/** Keep a draft, or with null drop it. False when the browser will not. */
export function keep(draft) {
  try {
    if (draft) localStorage.setItem(prefix + id, JSON.stringify({ time: Date.now(), ...draft }));
    else localStorage.removeItem(prefix + id);
    return true;
  } catch {
    return !draft;
  }
}
