// A training request as a shell command. Every value is quoted, so none can become a command.

import { formEntries, hasKey } from "./api.js";

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

export function asCurl({ file, fields }) {
  const parts = [`curl ${quoted(new URL("models", location).href)}`];
  if (hasKey()) parts.push('-H "Authorization: Bearer $SEPARATRIX_API_KEY"');
  if (file) {
    parts.push(`-F ${quoted(`file=@"${file.name.replace(/["\\]/g, "\\$&")}"`)}`);
    parts.push(...formEntries(fields).map(([name, value]) => `--form-string ${quoted(`${name}=${value}`)}`));
  } else {
    parts.push("-H 'Content-Type: application/json'", `-d ${quoted(JSON.stringify(fields))}`);
  }
  return parts.join(" \\\n  ");
}
