// The service's messages name the fields of a request. On the page they name its controls instead.

/** @param {string} name A field or an option, such as `max_epochs`. */
export const labelOf = (name) => (name.length > 1 ? name[0].toUpperCase() + name.slice(1).replaceAll("_", " ") : name);

/** @type {Record<string, string>} */
export const LABELS = {
  positive_label: "Class to look for",
  group_column: "Keep rows together by",
  weight_column: "Weigh rows by",
  time_column: "Time column",
  missing_values: "Also read as empty",
};

/** @type {Record<string, string>} */
const VALUES = { true: "yes", false: "no", ".": "“.”", ",": "“,”" };

/** @type {[RegExp, string][]} */
const PHRASES = [
  [/\bleave (it|the column) out with ignore\b/g, "untick $1"],
  [/\bLeave (it|the column) out with ignore\b/g, "Untick $1"],
  [/\bname it in columns or types\b/g, "tick it"],
  [/\bName some in columns\b/g, "Tick some"],
  [/\bset its type in types\b/g, "choose another type for it"],
  [/\btime_column to false\b/g, "time_column to none"],
  [/\bleave out time_column\b/g, "set time_column to none"],
  [/\bsend delimiter, skip_rows\b/g, "set “Delimiter”, skip_rows"],
  [/\bSend a probability, or train again with like, and say in\b/g, "Use the slider, or train again and choose in"],
  [/\bSend threshold as a probability or as costs\b/g, "Aim for a threshold or for the least cost"],
  [/\bSend them to \/drift\b/g, "Use “Check a new file”"],
  [/\bChoose a target\b/g, "Choose a column to predict"],
  [/\bsend (?=\w+=)/g, "set "],
  [/\bSend (?=\w+=)/g, "Set "],
  [/(?<=\w=\S+) with the file\b/g, " under “How the file is read”"],
  [/\boptions\.monotone\b/g, "A direction"],
  [/\b(options\.\w+ to) true\b/g, "$1 yes"],
];
const SETTING = /\b(header|decimal|date_order|zero_based|skip_rows|header_rows|skip_footer)=(\w+|[.,])/g;
const NAME =
  /\boptions\.(\w+)|\b((?:group|weight|time)_column|positive_label|missing_values|skip_rows|header_rows|skip_footer|max_epochs)\b/g;
// The service puts the user's own names and values in quotes. An apostrophe within a word opens none.
const QUOTED = /((?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"))/;

/** @param {string} text */
function reworded(text) {
  return PHRASES.reduce((changed, [phrase, words]) => changed.replace(phrase, words), text)
    .replace(SETTING, (_, name, value) => `“${labelOf(name)}” to ${VALUES[value] ?? value}`)
    .replace(NAME, (_, option, name) => `“${LABELS[name] ?? labelOf(option ?? name)}”`);
}

/** @param {string} message */
export function inPageWords(message) {
  const parts = message.split(QUOTED);
  return parts.map((part, at) => (at % 2 ? part : reworded(part))).join("");
}
