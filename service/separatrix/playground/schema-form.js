// A form from a JSON Schema. Only what differs from the defaults is read back.

import { element, option } from "./dom.js";

/** Draws the fields into `container`, and returns a function that reads them. */
export function schemaForm(container, schema, values = {}, definitions = schema.$defs) {
  const fields = Object.entries(schema.properties)
    .filter(([, property]) => !("const" in property))
    .map(([name, property]) => ({ name, ...field(name, property, values[name], definitions) }));
  container.replaceChildren(...fields.map(({ node }) => node));
  return () => Object.fromEntries(fields.map(({ name, read }) => [name, read()]).filter(([, value]) => value !== undefined));
}

function field(name, property, given, definitions) {
  const resolve = (part) => (part.$ref ? definitions[part.$ref.split("/").at(-1)] : part);
  const kinds = (property.anyOf ?? property.oneOf ?? [property]).map(resolve).filter((kind) => kind.type !== "null");
  const value = given ?? property.default;
  const labelled = (control) => {
    control.name = name;
    return element("label", { title: property.description ?? "" }, element("span", {}, name), control);
  };
  if (property.discriminator) return variants(kinds, value, labelled, definitions);
  const choices = kinds.flatMap((kind) => kind.enum ?? ("const" in kind ? [kind.const] : kind.type === "boolean" ? [true, false] : []));
  if (choices.length) {
    // A value that the form cannot edit, such as given initial weights, stays as one more choice.
    const all = [...new Set([property.default ?? undefined, ...choices, value ?? undefined])];
    const text = (choice) => (choice === undefined ? "default" : typeof choice === "object" ? "as given" : String(choice));
    const select = element("select", {}, all.map((choice) => option(text(choice))));
    select.selectedIndex = all.indexOf(value ?? undefined);
    return { node: labelled(select), read: () => (select.selectedIndex ? all[select.selectedIndex] : undefined) };
  }
  if (kinds[0].type === "array") {
    const list = element("input", { value: value ? JSON.stringify(value) : "", placeholder: "automatic" });
    return { node: labelled(list), read: () => (list.value ? JSON.parse(list.value) : undefined) };
  }
  const isNumber = ["number", "integer"].includes(kinds[0].type);
  const input = element("input", { value: value ?? "", placeholder: "automatic", ...(isNumber && { type: "number", step: "any" }) });
  const read = () => (["", String(property.default)].includes(input.value) ? undefined : isNumber ? Number(input.value) : input.value);
  return { node: labelled(input), read };
}

/** One of several objects, such as the kernels, each with fields of its own. */
function variants(kinds, value, labelled, definitions) {
  const select = element("select", {}, kinds.map((kind) => option(kind.properties.name.const)));
  const own = element("div", { className: "fields wide" });
  let readOwn;
  const draw = (values) => (readOwn = schemaForm(own, kinds[select.selectedIndex], values, definitions));
  select.value = value.name;
  select.onchange = () => draw({});
  draw(value);
  const node = element("div", { className: "fields wide" }, labelled(select), own);
  return { node, read: () => (select.selectedIndex ? { name: select.value, ...readOwn() } : undefined) };
}
