// Handing things to the user: text through the clipboard, and files as downloads.

/**
 * Returns whether the text reached the clipboard.
 * @param {string} text
 */
export async function copy(text) {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    // Plain HTTP beyond localhost has no navigator.clipboard, but may still copy a selection.
    const focused = /** @type {HTMLElement} */ (document.activeElement);
    const holder = Object.assign(document.createElement("textarea"), { value: text, className: "clipboard" });
    document.body.append(holder);
    holder.select();
    const isCopied = document.execCommand("copy");
    holder.remove();
    focused.focus();
    return isCopied;
  }
}

/**
 * @param {Blob} content
 * @param {string} name
 */
export function download(content, name) {
  const href = URL.createObjectURL(content);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
