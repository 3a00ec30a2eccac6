const plateUrl = document.getElementById("plate").dataset.url;
const [download, upload, preview] = ["download", "upload", "preview"].map((id) => document.getElementById(id));
const storeButton = upload.querySelector("button");
let previewed = null;

function address(form, extra = {}) {
  const fields = [...new FormData(form)].filter(([, value]) => typeof value === "string" && value);
  return `${plateUrl}?${new URLSearchParams([...fields, ...Object.entries(extra)])}`;
}

// Another site cannot set this header, so it cannot use the cookie to change anything.
async function request(url, options = {}) {
  const response = await fetch(url, { ...options, headers: { "X-Evohedra-Page": "1" } });
  if (!response.ok) throw new Error((await response.json()).detail);
  return response;
}

function reporting(action) {
  return async (event) => {
    event.preventDefault();
    try {
      await action();
    } catch (error) {
      preview.textContent = error.message;
    }
  };
}

download.onsubmit = reporting(async () => {
  const response = await request(address(download));
  const name = decodeURIComponent(response.headers.get("Content-Disposition").split("''")[1]);
  const href = URL.createObjectURL(await response.blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
});

upload.onchange = reporting(async () => {
  storeButton.disabled = true;
  const [file] = upload.elements.file.files;
  if (!file) return;
  // What is stored is exactly what was previewed, even if the file is saved again meanwhile.
  const sheet = { url: address(upload), body: await file.arrayBuffer() };
  const response = await request(address(upload, { dry_run: true }), { method: "POST", body: sheet.body });
  const receipt = await response.json();
  const dosed = receipt.dosed_differently.map((id) => `Dosed differently: ${id}`);
  const skipped = receipt.skipped.map((line) => `Skipped: ${line}`);
  preview.textContent = [`Preview: ${receipt.summary}. A preview stores nothing.`, ...receipt.warnings, ...receipt.notes, ...dosed, ...skipped].join("\n");
  previewed = sheet;
  storeButton.disabled = false;
});

// Without this, choosing the same file again after mending it would not count as a change.
upload.elements.file.onclick = (event) => (event.target.value = "");

upload.onsubmit = reporting(async () => {
  storeButton.disabled = true;
  const response = await request(previewed.url, { method: "POST", body: previewed.body });
  preview.textContent = `Stored: ${(await response.json()).summary}. Reload to see them in the charts.`;
});
