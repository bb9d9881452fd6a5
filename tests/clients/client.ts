// A program that uses the generated types. It compiles only if every field that it leaves out is optional.
import createClient from "openapi-fetch";
import type { components, paths } from "./schema.js";

const client = createClient<paths>({ baseUrl: "SERVER" });

function ok<T>({ data, error }: { data?: T; error?: unknown }): T {
  if (data === undefined) throw new Error(JSON.stringify(error));
  return data;
}

// openapi-typescript gives a file the type string, and leaves it to the caller to make the form.
function asForm(body: object): FormData {
  const form = new FormData();
  for (const [name, value] of Object.entries(body)) {
    if (name === "file") form.append(name, new Blob([value]), "table.csv");
    else form.append(name, typeof value === "object" ? JSON.stringify(value) : value);
  }
  return form;
}

// @ts-expect-error A required field stays required.
const unlabelled: components["schemas"]["InlineDataset"] = { x: [[1]] };

const dataset = { x: [[3, 3], [4, 3], [1, 1]], y: [1, 1, -1] };
const file = "a,b,y\n3,3,1\n4,3,1\n1,1,-1\n";
const options = { learning_rate: 0.5 };

ok(await client.POST("/models", { body: { dataset } }));
const model = ok(await client.POST("/models", { body: { algorithm: "perceptron", options, dataset } }));
const fromFile = ok(
  await client.POST("/models", { body: { file, target: "y", algorithm: "perceptron", options }, bodySerializer: asForm }),
);
const stored = ok(await client.POST("/datasets", { body: { file }, bodySerializer: asForm }));
const params = { path: { id: fromFile.id } };
const predicted = ok(await client.POST("/models/{id}/predict", { params, body: { x: [[4, 3], { a: 1, b: 1 }] } }));
const evaluation = ok(await client.POST("/models/{id}/evaluate", { params, body: { dataset_id: stored.id } }));

console.log(JSON.stringify({ model, fromFile, predicted, evaluation }));
