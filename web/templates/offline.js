// The service worker: it keeps one whole version of the site, and answers from that.
// A newer version is fetched beside it, and takes over once the older one's tabs are closed.

const FILES = {{ files | tojson }};
const FAMILY = `dagkit ${self.registration.scope} `;
const CACHE = FAMILY + {{ version | tojson }};

async function keepAll() {
  const cache = await caches.open(CACHE);
  for (const file of FILES) {
    const response = await fetch(file, { cache: "no-cache" });
    if (!response.ok) throw new Error(`${file}: ${response.status}`);
    // Some hosts redirect page.html to page, and a browser opens no kept page that came by a redirect.
    await cache.put(file, new Response(response.body, response));
  }
}

async function takeOver() {
  for (const name of await caches.keys()) if (name.startsWith(FAMILY) && name !== CACHE) await caches.delete(name);
  await self.clients.claim();
}

async function answer(request) {
  const [cache, { pathname }] = [await caches.open(CACHE), new URL(request.url)];
  for (const ending of ["", "index.html", ".html"]) {
    const kept = await cache.match(pathname + ending);
    if (kept) return kept;
  }
  return fetch(request);
}

addEventListener("install", (event) => event.waitUntil(keepAll()));
addEventListener("activate", (event) => event.waitUntil(takeOver()));
addEventListener("fetch", (event) => {
  const { request } = event;
  if (request.method === "GET" && request.url.startsWith(self.registration.scope)) event.respondWith(answer(request));
});
