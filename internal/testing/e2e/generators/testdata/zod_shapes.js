// Prints a schema, a good record and a bad record for each of zod's usual types.
const { z } = require("zod");

const id = "3f2b8c1e-4a5d-4e6f-8a7b-9c0d1e2f3a4b";
const address = z.object({ city: z.string() }).meta({ id: "Address" });
const tree = z.object({ name: z.string(), get children() { return z.array(tree); } });
const pets = [z.object({ kind: z.literal("cat") }), z.object({ kind: z.literal("dog"), age: z.int() })];

// Each entry has a type, a good value, a bad value, and the format to relax if there is one.
const types = {
  string: [z.string().min(2).max(4), "ab", "a"],
  lookahead: [z.string().regex(/^(?=.*\d)(?=.*[A-Z]).{8,}$/), "Abcdefg1", "abcdefg1"],
  affixes: [z.string().startsWith("a.").endsWith("z").includes("m"), "a.mz", "a.z"],
  lowercase: [z.string().lowercase(), "a", "A"],
  email: [z.email(), "a.b@c.example", "a..b@c.example"],
  uuid: [z.uuid(), id, "1"],
  uuidv4: [z.uuidv4(), id, id.replace("-4e6f", "-1e6f")],
  guid: [z.guid(), id, "1"],
  url: [z.url(), "https://a.example/b?c=d", "no url"],
  hostname: [z.hostname(), "a.example", "-a.example"],
  emoji: [z.emoji(), "👍🏽", "a"],
  base64: [z.base64(), "YWJjZA==", "a"],
  nanoid: [z.nanoid(), "V1StGXR8_Z5jdHi6B-myT", "a"],
  cuid: [z.cuid(), "cjld2cjxh0000qzrmn831i7rn", "a"],
  cuid2: [z.cuid2(), "tz4a98xxat96iws9zmbrgj3a", "A!"],
  ulid: [z.ulid(), "01ARZ3NDEKTSV4RRFFQ69G5FAV", "a"],
  e164: [z.e164(), "+15555550100", "555"],
  ipv4: [z.ipv4(), "192.0.2.1", "192.0.2"],
  ipv6: [z.ipv6(), "2001:db8::1", "2001:db8"],
  cidr: [z.cidrv4(), "192.0.2.0/24", "192.0.2.0"],
  date: [z.iso.date(), "2026-01-02", "2026-02-30"],
  datetime: [z.iso.datetime(), new Date(0).toISOString(), "2026-01-02T03:04:05"],
  "datetime with offset": [z.iso.datetime({ offset: true }), "2026-01-02T03:04:05+02:00", "today"],
  "local datetime": [z.iso.datetime({ local: true }), "2026-01-02T03:04:05", "today"],
  time: [z.iso.time(), "09:30:00", "25:00:00"],
  duration: [z.iso.duration(), "P1DT2H", "P"],
  "fractional duration": [z.iso.duration(), "PT1.5S", "P", "duration"],
  template: [z.templateLiteral(["v", z.int()]), "v1", "v"],
  int: [z.int().positive(), 1, 0],
  int32: [z.int32(), -1, 2 ** 31],
  number: [z.number().multipleOf(0.01), 9.99, 9.999],
  boolean: [z.boolean().default(true), undefined, 1],
  enum: [z.enum(["a", "b"]), "a", "c"],
  literal: [z.literal([1, "a"]), 1, 2],
  nullish: [z.string().nullish(), null, 1],
  array: [z.array(z.int()).nonempty(), [1], []],
  tuple: [z.tuple([z.string(), z.int()]), ["a", 1], [1, "a"]],
  "tuple with rest": [z.tuple([z.string()], z.int()), ["a", 1, 2], ["a", "b"]],
  record: [z.record(z.string(), z.int()), { a: 1 }, { a: "b" }],
  "record by email": [z.record(z.email(), z.int()), { "a@b.example": 1 }, { a: 1 }],
  "strict object": [z.strictObject({ a: z.int() }), { a: 1 }, { a: 1, b: 2 }],
  union: [z.union([z.string(), z.int()]), 1, true],
  "tagged union": [z.discriminatedUnion("kind", pets), { kind: "cat" }, { kind: "dog" }],
  intersection: [z.intersection(z.looseObject({ a: z.int() }), z.looseObject({ b: z.int() })), { a: 1, b: 2 }, { a: 1 }],
  reused: [z.array(address.describe("Where to ship")), [{ city: "a" }], [{ city: 1 }]],
  recursive: [tree, { name: "a", children: [{ name: "b", children: [] }] }, { name: "a", children: [{}] }],
};

const shapes = [];
for (const [name, [type, good, bad, relax]] of Object.entries(types)) {
  const record = z.object({ value: type });
  if (record.safeParse({ value: bad }).success) throw new Error(`${name}: zod accepts the bad value`);
  for (const target of ["draft-2020-12", "draft-7"]) {
    const schema = z.toJSONSchema(record, { target });
    shapes.push({ name: `zod ${name} in ${target}`, schema, good: record.parse({ value: good }), bad: { value: bad }, relax });
  }
}
console.log(JSON.stringify(shapes));
