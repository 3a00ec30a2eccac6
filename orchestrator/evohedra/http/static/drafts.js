// Forms that are not stored yet. The browser keeps them, with their files, until they are.

import { settings } from "./api.js";

const STORE = "drafts";

const database = await new Promise((resolve, reject) => {
  const opening = indexedDB.open("evohedra", 1);
  opening.onupgradeneeded = () => opening.result.createObjectStore(STORE);
  opening.onsuccess = () => resolve(opening.result);
  opening.onerror = () => reject(opening.error);
});

function transact(work) {
  const transaction = database.transaction(STORE, "readwrite");
  const request = work(transaction.objectStore(STORE));
  transaction.commit();
  return new Promise((resolve, reject) => {
    transaction.oncomplete = () => resolve(request.result);
    transaction.onabort = () => reject(transaction.error);
  });
}

const keyOf = (name) => `${settings.root} ${settings.caller} ${settings.identity ?? ""} ${name}`;

export const recall = (name) => transact((store) => store.get(keyOf(name)));
export const keep = (name, value) => transact((store) => store.put(value, keyOf(name)));
export const forget = (...names) => Promise.all(names.map((name) => transact((store) => store.delete(keyOf(name)))));
