// The mistakes that the server has found in a form, each shown once and in the form's own words.

import { inWords } from "./remedies.js";

const needsNumber = ({ found }) => (["None", "''"].includes(found) ? "This needs a number." : `${found} is not a number.`);

/** By their codes, for those whose sentences name keys of a problem file. */
const WORDS = {
  missing: () => "This needs a value.",
  float_type: needsNumber,
  float_parsing: needsNumber,
  int_type: needsNumber,
  int_parsing: needsNumber,
  int_from_float: () => "This needs a whole number.",
  union_tag_not_found: () => "Choose its kind.",
  reversed: () => "This is below the lower limit. Swap the two.",
  "no-limit": () => "Give a lower limit, an upper one, or both.",
  "no-labels": () => "List its labels.",
  "no-goal": () => "No result has a goal yet. Say which one should be high or low.",
  "no-value": () => "Give the value to come close to.",
  "no-component": () => "It has bounds for something that is no component. Remove them below.",
  "no-file": ({ name }) => `Upload the table ${name} here.`,
  "not-whole": () => "Its ends and its step must be whole, or else make it “a number”.",
  "context-range": () => "A context needs a list of values. Make it “one of some numbers”.",
  "forbids-all": () => "Tick what must not be together.",
  "least-amount": () => "So many components of this amount are more than the total. Lower it, or the fewest at once.",
  active: () => "This does not fit the number of components, or is below the fewest.",
  unmet: () => "No recipe obeys this, alone or with the others that are marked. Loosen one.",
};

export class Review {
  #shown = new Set();

  constructor(mistakes = []) {
    // A conflict of rules is said at each of them, and an error's last line only says that nothing was stored.
    const isPlaced = mistakes.some(({ place }) => place.length);
    this.mistakes = mistakes.filter(({ place, cause }) => !(cause.startsWith("Nothing was") || (isPlaced && !place.length && cause.endsWith(":"))));
  }

  /** Each drawing of the form shows every mistake anew. */
  rewind() {
    this.#shown.clear();
  }

  #at(place) {
    return this.mistakes.filter((one) => !this.#shown.has(one) && place.every((key, depth) => one.place[depth] === key));
  }

  has(place) {
    return this.#at(place).length > 0;
  }

  /** The narrowest place that asks gets it. There it needs no words for where it is. */
  take(place) {
    const found = this.#at(place);
    found.forEach((one) => this.#shown.add(one));
    const said = (one) => inWords({ ...one, cause: WORDS[one.code]?.(one.values) ?? one.cause, where: !place.length ? one.where : "" });
    return [...new Set(found.map(said))];
  }
}
