// Every filter by its name, and those that apply another filter or a test to each item.
import { messageOf } from "../../../errors";
import { suggestion } from "../../../spec/parse";
import { callablesByName, withSignature } from "../python/signature";
import {
  asText,
  type Callable,
  isTrue,
  itemsOf,
  type Keywords,
  omitted,
  plain,
  Undefined,
  type Value,
} from "../python/values";
import { ansibleFilters } from "./ansible";
import { attributeGetter } from "./attributes";
import { collectionFilters } from "./collections";
import { kubernatorFilters } from "./kubernator";
import { numberFilters } from "./numbers";
import { applyTest } from "./tests";
import { textFilters } from "./text";

const withDefault = withSignature(
  "value default_value? boolean?",
  (value, fallback = "", orFalse = false) =>
    value instanceof Undefined || (isTrue(orFalse) && !isTrue(value)) ? fallback : value,
);

/** Jinja takes None here for an empty list. */
function itemsIfAny(value: Value): Value[] {
  return isTrue(value) ? itemsOf(value) : [];
}

const mapAttribute = withSignature("value attribute default?", (items, attribute, fallback) =>
  itemsIfAny(items).map(attributeGetter(attribute, fallback)),
);

const map: Callable = ([items = null, filter, ...args], keywords) =>
  filter === undefined
    ? mapAttribute([items], keywords)
    : itemsIfAny(items).map((item) => applyFilter(asText(filter), [item, ...args], keywords));

function selection({ keeps, byAttribute }: { keeps: boolean; byAttribute: boolean }): Callable {
  return ([items = null, ...rest], keywords) => {
    const [attribute, test, ...args] = byAttribute ? rest : [null, ...rest];
    if (attribute === undefined) throw new Error("the attribute is missing");
    const subjectOf = attributeGetter(attribute);
    const passes = (subject: Value): boolean =>
      test === undefined ? isTrue(subject) : applyTest(asText(test), [subject, ...args], keywords);
    return itemsIfAny(items).filter((item) => passes(subjectOf(item)) === keeps);
  };
}

const filters = callablesByName({
  ...textFilters,
  ...numberFilters,
  ...collectionFilters,
  ...kubernatorFilters,
  ...ansibleFilters,
  default: withDefault,
  d: withDefault,
  map,
  select: selection({ keeps: true, byAttribute: false }),
  reject: selection({ keeps: false, byAttribute: false }),
  selectattr: selection({ keeps: true, byAttribute: true }),
  rejectattr: selection({ keeps: false, byAttribute: true }),
});

export const filterNames: readonly string[] = [...filters.keys()];

/** @param args the subject first */
export function applyFilter(name: string, args: readonly Value[], keywords: Keywords): Value {
  const filter = filters.get(name);
  if (!filter)
    throw new Error(`there is no filter ${name}. ${suggestion(name, filterNames)}`.trim());
  const [subject = null] = args;
  if (filter !== withDefault && subject !== omitted) plain(subject);
  try {
    return filter(args, keywords);
  } catch (error) {
    throw new Error(`${name}: ${messageOf(error)}`);
  }
}
