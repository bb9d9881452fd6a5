// Answers from the service that a panel asks for while it is drawn. Each is kept with its question, and a panel gets
// only the answer to the question that it asks now, so a late answer can never be shown.

/** @import { Answer } from "../types.js" */
import { state, update } from "../state.js";
import { areSame } from "./memo.js";
import { asError, sleep } from "./tasks.js";

const asked = new Set();

/**
 * @template {unknown[]} Question
 * @template T
 * @param {(signal: AbortSignal, ...question: Question) => Promise<T>} load
 * @param {number} delay The milliseconds for which a question must stand before it is sent.
 * @returns {(...question: Question) => Answer<T>}
 */
export function resource(load, delay = 0) {
  return (...question) => {
    asked.add(load);
    const last = /** @type {Answer<T> | undefined} */ (state.answers.get(load));
    if (last && areSame(last.question, question)) return last;
    last?.controller.abort();

    /** @type {Answer<T>} */
    const answer = {
      question,
      earlier: last && last.question[0] === question[0] ? (last.value ?? last.earlier) : undefined,
      controller: new AbortController(),
      retry() {
        answer.controller.abort();
        state.answers.delete(load);
        update(state, {});
      },
    };
    state.answers.set(load, answer);
    const { signal } = answer.controller;
    sleep(delay, signal)
      .then(() => load(signal, ...question))
      .then(
        (value) => update(answer, { value }),
        (error) => update(answer, { error: asError(error) }),
      );
    return answer;
  };
}

/** Stops waiting for the answers that the page did not ask for when it was last drawn. */
export function dropUnasked() {
  for (const [load, answer] of state.answers) {
    if (asked.has(load) || "value" in answer) continue;
    answer.controller.abort();
    state.answers.delete(load);
  }
  asked.clear();
}
