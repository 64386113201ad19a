// Runs first, in any browser however old, so it is written in the oldest JavaScript.

(function () {
  var root = document.documentElement;

  /** Show one of the page's plain messages on why dagkit is not running. */
  window.showTrouble = function (kind) {
    root.setAttribute("data-trouble", kind);
  };

  if (location.protocol === "file:") return window.showTrouble("file");
  if (!(window.WebAssembly && window.Worker && window.DecompressionStream && window.HTMLDialogElement))
    return window.showTrouble("unsupported");

  function supply(owner, name, value) {
    Object.defineProperty(owner, name, { value: value });
  }

  // Over plain HTTP, as on a classroom's network, browsers withhold two things that the editor's drafts use.
  // With no locks, an open tab's draft counts as left behind, and a new tab carries on from it too.
  var embedded = root.className === "embedded";
  if (!crypto.randomUUID)
    supply(crypto, "randomUUID", function () {
      return crypto.getRandomValues(new Uint32Array(4)).join("-");
    });
  if (embedded || !navigator.locks)
    supply(navigator, "locks", {
      request: function () {},
      query: function () {
        return Promise.resolve({ held: [] });
      },
    });

  // A slide shows the same graph every time, and leaves the viewer's own drafts alone.
  if (embedded) {
    var forgetful = {
      getItem: function () {
        return null;
      },
      setItem: function () {},
      removeItem: function () {},
    };
    supply(window, "localStorage", forgetful);
    supply(window, "sessionStorage", forgetful);
  }
})();
