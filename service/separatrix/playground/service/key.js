// The API key, which this tab keeps until it is closed.

import { state, update } from "../state.js";

/** @type {Promise<boolean> | null} */
let asking = null;

export const apiKey = () => sessionStorage.getItem("apiKey");

export const forgetKey = () => sessionStorage.removeItem("apiKey");

/** Resolves to whether the user gave a key. Requests that are refused together share one question. */
export function askForKey() {
  asking ??= new Promise((resolve) => {
    /** @param {string | null} key */
    function settle(key) {
      if (key) sessionStorage.setItem("apiKey", key);
      else forgetKey();
      asking = null;
      update(state, { keyRequest: null });
      resolve(Boolean(key));
    }
    update(state, { keyRequest: { wasRefused: apiKey() !== null, settle } });
  });
  return asking;
}
