// Prints a schema, a good record and a bad record for each of TypeBox's usual types.
const { Type: T, FormatRegistry } = require("@sinclair/typebox");
const { Value } = require("@sinclair/typebox/value");

// TypeBox leaves the checking of formats to its user.
FormatRegistry.Set("date-time", (text) => !Number.isNaN(Date.parse(text)));

const address = T.Object({ city: T.String() }, { $id: "Address" });
const tree = T.Recursive((self) => T.Object({ children: T.Array(self) }), { $id: "Tree" });
const linked = T.Module({ Id: T.Integer(), User: T.Object({ id: T.Ref("Id") }) });
const a = T.Object({ a: T.Integer() });
const b = T.Object({ b: T.Integer() });
const leaf = { children: [] };

// Each entry has a type, a bad value, and a good value where the one that TypeBox creates would be missing or trivial.
const types = {
  string: [T.String({ minLength: 2 }), "a"],
  lookahead: [T.String({ pattern: "^(?!admin$)\\w+$" }), "admin", "ann"],
  datetime: [T.String({ format: "date-time" }), "today", new Date(0).toISOString()],
  integer: [T.Integer({ minimum: 1, format: "int64" }), 0],
  number: [T.Number({ exclusiveMaximum: 1 }), 1],
  boolean: [T.Boolean(), 1],
  literal: [T.Literal("a"), "b"],
  enum: [T.Enum({ Red: "red", Blue: "blue" }), "green"],
  keyof: [T.KeyOf(T.Composite([a, b])), "c"],
  template: [T.TemplateLiteral("v${number}"), "v", "v1"],
  optional: [T.Optional(T.String()), 1],
  nullable: [T.Union([T.Null(), T.String()]), 1],
  array: [T.Array(T.Integer(), { uniqueItems: true }), [1, 1], [1, 2]],
  tuple: [T.Tuple([T.String(), T.Integer()]), ["a", 1, 2]],
  "empty tuple": [T.Tuple([]), [1]],
  record: [T.Record(T.String(), T.Integer()), { a: "b" }, { a: 1 }],
  "record by number": [T.Record(T.Integer(), T.String(), { additionalProperties: false }), { a: "b" }, { 1: "a" }],
  "record by lookahead": [T.Record(T.String({ pattern: "^(?!_).+$" }), T.Integer(), { additionalProperties: false }), { _a: 1 }, { a: 1 }],
  partial: [T.Partial(a), { a: "b" }],
  union: [T.Union([a, b]), {}],
  intersect: [T.Intersect([a, b], { unevaluatedProperties: false }), { a: 1, b: 2, c: 3 }],
  not: [T.Not(T.String()), "a", 1],
  "repeated id": [T.Object({ ship: address, bill: address }), { ship: { city: "a" }, bill: {} }],
  recursive: [tree, { children: [{}] }, { children: [leaf] }],
  "recursive twice": [T.Tuple([tree, tree]), [leaf, { children: [1] }], [leaf, { children: [leaf] }]],
  module: [linked.Import("User"), { id: "a" }],
};

const shapes = Object.entries(types).map(([name, [type, badValue, goodValue]]) => {
  const schema = T.Object({ value: type });
  const good = goodValue === undefined ? Value.Create(schema) : { value: goodValue };
  const bad = { value: badValue };
  if (!Value.Check(schema, good) || Value.Check(schema, bad)) throw new Error(`${name}: TypeBox disagrees with the values`);
  return { name: `TypeBox ${name}`, schema, good, bad };
});
console.log(JSON.stringify(shapes));
