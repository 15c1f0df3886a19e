// Checks a list of rules, and orders it so that causes come before their effects.
import type { RuleFacts } from "../findings/groups.js";
import type { Rule } from "./rule.js";

export interface RuleRegistry extends RuleFacts {
  /** Each rule comes before the rules that it explains. Otherwise they keep the order in which they were given. */
  readonly all: readonly Rule[];
  get(id: string): Rule | undefined;
}

/** Throws when two rules share an id, or when `explains` names an unknown rule or leads round in a circle. */
export function createRuleRegistry(rules: readonly Rule[]): RuleRegistry {
  const byId = new Map(rules.map((rule) => [rule.id, rule]));
  if (byId.size < rules.length) throw new Error("Two rules have the same id.");
  const explains = (cause: string, effect: string) =>
    [byId.get(cause)?.explains?.includes(effect), byId.get(effect)?.explainedBy?.includes(cause)].includes(true);
  const ordered = new Set<Rule>();
  function addAfterCauses(rule: Rule, effects: readonly string[]): void {
    if (ordered.has(rule)) return;
    if (effects.includes(rule.id)) throw new Error(`The rules ${effects.join(", ")} explain each other.`);
    const unknown = [...(rule.explains ?? []), ...(rule.explainedBy ?? [])].find((id) => !byId.has(id));
    if (unknown) throw new Error(`The rule ${rule.id} names ${unknown}, which is no rule.`);
    for (const cause of rules) if (explains(cause.id, rule.id)) addAfterCauses(cause, [...effects, rule.id]);
    ordered.add(rule);
  }
  for (const rule of rules) addAfterCauses(rule, []);
  return {
    all: [...ordered],
    get: (id) => byId.get(id),
    explains,
    // A finding can outlive its rule.
    pastTenseOf: (id) => byId.get(id)?.pastTense ?? `had a problem (${id})`,
  };
}
