// The vocabulary that the rules share, as pieces of regular expressions, and the numbers it stands for.

const r = String.raw;
const list = (words) => words.trim().split(/\s+/);
const any = (words) => `(?:${list(words).join("|")})`;
const preceding = (source) => new RegExp(r`\b(?:${source})[\s-]+$`, "i");
const following = (source) => new RegExp(r`^[\s-]*(?:${source})(?!\w)`, "i");
const whole = (source) => new RegExp(r`^\s*(?:${source})\s*$`, "i");

const MONTH_NAMES = list("january february march april may june july august september october november december");
const MONTH_WORDS = `${MONTH_NAMES.join(" ")} jan feb mar apr jun jul aug sept sep oct nov dec`;
const WEEKDAY_NAMES = list("monday tuesday wednesday thursday friday saturday sunday");
const WEEKDAY_WORDS = `${WEEKDAY_NAMES.join(" ")} mon tues tue weds wed thurs thur thu fri sat sun`;
const numberIn = (names, word) => names.findIndex((name) => name.startsWith(word.slice(0, 3).toLowerCase()));

const SMALL =
  list(`zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
  seventeen eighteen nineteen`);
const TENS = list("twenty thirty forty fifty sixty seventy eighty ninety");
const PLACES = list(`zeroth first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth
  fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth`);
const VALUES = new Map([
  ...[...SMALL.entries(), ...PLACES.entries()].map(([value, word]) => [word, value]),
  ...TENS.map((word, index) => [word, 20 + 10 * index]),
  ["thirtieth", 30],
]);
const oneOf = (words) => `(?:${words.join("|")})`;
const SPELLED = r`(?:${oneOf(TENS)}(?:[ -]${oneOf(SMALL.slice(1, 10))})?|${oneOf(SMALL.slice(1))})`;
const ORDINAL = r`(?:\d{1,2}(?:st|nd|rd|th)|(?:(?:twenty|thirty)[ -])?${oneOf(PLACES.slice(1))}|thirtieth)`;

function number(text) {
  if (/^\d/.test(text)) return parseFloat(text.replace(",", ""));
  return text
    .toLowerCase()
    .split(/[\s-]+/)
    .reduce((sum, word) => sum + (VALUES.get(word) ?? 0), 0);
}

const UNIT_WORDS = {
  second: "seconds second secs sec",
  minute: "minutes minute mins min",
  hour: "hours hour hrs hr",
  day: "days day nights night",
  weekend: "weekends weekend",
  week: "weeks week wks wk",
  fortnight: "fortnights fortnight",
  month: "months month",
  quarter: "quarters quarter",
  year: "years year yrs yr",
  decade: "decades decade",
  century: "centuries century",
};
const UNITS = new Map(Object.entries(UNIT_WORDS).flatMap(([unit, words]) => list(words).map((word) => [word, unit])));
const UNIT = oneOf([...UNITS.keys()]);
const unitOf = (word) => UNITS.get(word.toLowerCase());

const LAST = any(r`this\s+past last past previous prior`);
const NEXT = any(r`this\s+(?:up)?coming next coming upcoming following`);
const THIS = any("this current");
const direction = (word) => (/(?:last|past|previous|prior)$/i.test(word) ? -1 : /(?:next|ing)$/i.test(word) ? 1 : 0);

// A text with no digit and none of these words holds no date, and is never sent here. Each rule adds its own.
const CUES = [];
const cues = (words) => CUES.push(...list(words));
