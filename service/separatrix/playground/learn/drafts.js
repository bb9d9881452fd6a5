// A model that came of trying things out is a draft, which the next fit deletes. It is kept if its link may be taken.

import { discard } from "../service/jobs.js";
import { state, update } from "../state.js";

export function keepDraft() {
  update(state.learn, { draft: null });
}

export function discardDraft() {
  if (state.learn.draft) discard(state.learn.draft);
  update(state.learn, { draft: null });
}
