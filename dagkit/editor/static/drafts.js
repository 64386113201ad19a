// What the browser keeps: each tab's unsaved work as a draft, and a tab's whole state while it reloads.

const id = crypto.randomUUID();
let prefix;

// An open tab holds a lock. Its name has this start's address, so tabs of a stopped editor count as closed.
const lockOf = (tab) => `${location.pathname}${tab}`;

/** Storage may be switched off or full. Then this gives undefined. */
function tried(use) {
  try {
    return use();
  } catch {
    return undefined;
  }
}

const read = (tab) => tried(() => JSON.parse(localStorage.getItem(prefix + tab)));

/** Start keeping work on this file. Gives what `snapshot()` gave as the tab last left the page, if it did. */
export function resume(identity, snapshot) {
  prefix = `dagkit ${identity} `;
  navigator.locks.request(lockOf(id), () => new Promise(() => {}));
  addEventListener("pagehide", () =>
    tried(() => sessionStorage.setItem(prefix, JSON.stringify({ tab: id, ...snapshot() }))),
  );
  const before = tried(() => JSON.parse(sessionStorage.getItem(prefix)));
  tried(() => sessionStorage.removeItem(prefix)); // a duplicate of this tab must not inherit it
  return before && { ...before, time: read(before.tab)?.time };
}

/** The drafts that belong to no open tab, latest first. */
export async function abandoned() {
  const { held } = await navigator.locks.query();
  return (tried(() => Object.keys(localStorage)) ?? [])
    .filter((key) => key.startsWith(prefix))
    .map((key) => key.slice(prefix.length))
    .filter((tab) => tab !== id && !held.some((lock) => lock.name === lockOf(tab)))
    .map((tab) => ({ tab, ...read(tab) }))
    .filter((draft) => draft.work)
    .sort((a, b) => b.time - a.time);
}

/** Keep work as a tab's draft, or with null drop that draft. False when the browser will not keep it. */
export function keep(work, tab = id) {
  const written = tried(() => {
    if (work) localStorage.setItem(prefix + tab, JSON.stringify({ time: Date.now(), work }));
    else localStorage.removeItem(prefix + tab);
    return true;
  });
  return written ?? !work;
}

export const setAside = (work) => keep(work, crypto.randomUUID());

/** Drop a draft, unless its tab has changed it since it was read. */
export const drop = ({ tab, time }) => read(tab)?.time === time && keep(null, tab);
