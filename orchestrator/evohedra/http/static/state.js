// What the pages read from a campaign's status.

import { get } from "./api.js";

const REASONS = {
  budget: "its budget is spent",
  target: "its target is reached",
  patience: "its last batches brought nothing better",
  exhausted: "every allowed recipe has been tried",
  stock: "the stock is too low for another recipe",
  "none-found": "no further recipe was found that obeys the rules",
  outage: "its evaluator fails also where it once worked",
  "model-only": "its generations on the model are done",
};

/** The objectives whose results are told, and not computed. */
export const resultNames = ({ objectives }) => objectives.filter((objective) => !objective.formula).map((objective) => objective.name);

export function stateInWords({ state, reason, stage }) {
  if (state === "running" && stage) return `The next batch is being prepared: ${stage === "train" ? "learning from the results" : "searching for recipes"}.`;
  if (state === "failed") return "It has stopped after a fault.";
  return REASONS[reason] ? `It is ${state}: ${REASONS[reason]}.` : `It is ${state}.`;
}

/** What follows for jobs that were just added: when they reach the plate, and what they cost. */
export async function afterAdding() {
  const [{ state }, overspending] = await Promise.all([get(""), get("/overspending")]).catch(() => [{ state: "running" }, []]);
  const waits = state === "running" ? "" : ` The campaign is ${state}, so it reaches the plate only once that goes on.`;
  return waits + overspending.map((sentence) => ` Now ${sentence}`).join("");
}
