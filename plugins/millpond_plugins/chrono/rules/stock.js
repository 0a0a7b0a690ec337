// The parts of chrono-node that are kept: written dates, clock times, zones. Each result gains a reading.

// The bundle is minified, so they are known by their places in the pinned version's lists.
const [YEAR_FIRST, ISO, SLASHED, , DAY_MONTH, MONTH_DAY, , MONTH_SLASH_YEAR, CLOCK] = chrono.casual.parsers;
const { 5: ZONE_OFFSET, 8: ZONE_NAME } = chrono.casual.refiners;

// `read(result, context)` gives the reading, or nothing to drop the result. `needs` is a cheap test of the whole text.
function keep(parser, needs, read) {
  const never = /^(?!)/;
  PARSERS.push({
    pattern: (context) => (needs.test(context.text) ? parser.pattern(context) : never),
    extract(context, match) {
      let result = parser.extract(context, match);
      if (!result) return null;
      if (!(result instanceof chrono.ParsingResult)) {
        const components = context.createParsingComponents(result);
        result = Object.assign(context.createParsingResult(match.index, match[0]), { start: components });
      }
      result.reading = read(result, context);
      return result.reading ? result : null;
    },
  });
}

function writtenDay(parts, hasYear = parts.isCertain("year")) {
  const [year, month, day] = [parts.get("year"), parts.get("month") - 1, parts.get("day")];
  if (hasYear) return fixed("date", daySpan(year, month, day));
  return recurring("date", "year", (time) => daySpan(yearOf(time), month, day));
}

keep(ISO, /\d-\d\d?T\d/i, ({ start }) => {
  if (!start.isCertain("hour")) return null;
  const time = start.get("hour") * HOUR + start.get("minute") * MINUTE;
  const moment = derived(writtenDay(start), "moment", (day) =>
    time < DAY ? spanFrom(day.start + time, "minute") : null,
  );
  return { ...moment, timed: true, zone: start.isCertain("timezoneOffset") ? start.get("timezoneOffset") : undefined };
});

const isYear = (parts) => parts.get("year") >= 1000 && parts.get("year") < 2200;
keep(YEAR_FIRST, /\d{4}[-./ ]\w+[-./ ]\d/, ({ start, text }) => {
  const looksLikeVersion = /^\d+\.(?:\d\.|\d+\.\d$)/.test(text);
  return isYear(start) && { ...writtenDay(start), weak: looksLikeVersion };
});

const ON_A_DAY = preceding(any("on by until till due since before after from between dated starting for next this"));
const A_SHARE = following(any("of cups? tsp tbsp inch(?:es)? miles? hours? off the an? stars? price"));
keep(SLASHED, /\d[-./]\d/, ({ start, text, index }, context) => {
  // Those who write dots put the day first.
  const dotted = /^(\d+)\.(0?\d|1[0-2])\.\d{4}$/.exec(text);
  if (dotted) start.assign("day", Number(dotted[1])).assign("month", Number(dotted[2]));
  if (/[-./]\d{4}$/.test(text)) return isYear(start) && writtenDay(start);
  // 1.2.10 is a version, 3-1-12 a record, and 3/4 most often a fraction.
  if (!text.includes("/") || text === "24/7") return null;
  if (start.isCertain("year")) return writtenDay(start);
  if (A_SHARE.test(after(context, index + text.length))) return null;
  return { ...writtenDay(start), weak: !ON_A_DAY.test(before(context, index)) };
});

keep(MONTH_SLASH_YEAR, /\d\/\d{4}/, ({ start }) => {
  const month = spanFrom(dateAt(start.get("year"), start.get("month") - 1), "month");
  return start.get("year") >= 1900 && isYear(start) && fixed("month", month);
});

const COUNTED = following(
  any(r`% percent per\s+cent million billion thousand times people years months weeks days hours minutes miles km`),
);
const VERB_MONTH = /\b(?:may|march|mar)\b/;

function namedDay(result, context) {
  // Two digits are a year only when tied on, as in 5-Oct-26: "on May 5, 60 people came".
  const loose = result.start.isCertain("year") && /,?\s+\d\d$|,\d\d$/.exec(result.text);
  if (loose) result.text = result.text.slice(0, loose.index);
  const [ahead, behind] = [before(context, result.index), after(context, endOf(result))];
  const hasYear = result.start.isCertain("year") && !loose;
  if (hasYear && !isYear(result.start)) return tag("date");
  if (!hasYear && (COUNTED.test(behind) || /^[.,:]\d/.test(behind))) return null;
  if (!hasYear && VERB_MONTH.test(result.text) && !/\d(?:st|nd|rd|th)|\bof\b|^on\b/.test(result.text)) {
    if (/\b(?:we|i|you|they|it|to)\s+$/i.test(ahead) || AFTER_MODAL.test(behind)) return null;
  }
  // "in May first" and "the second March" count something else.
  if (/^[a-z]+\s+(?:may|march)$/i.test(result.text) && !ON_A_DAY.test(ahead)) return null;
  const first = writtenDay(result.start, hasYear);
  return result.end ? rangeOf(first, writtenDay(result.end, hasYear)) : first;
}
const NAMES_A_MONTH = new RegExp(r`(?<![a-z])${any(MONTH_WORDS)}(?![a-z])`, "i");
keep(DAY_MONTH, NAMES_A_MONTH, namedDay);
keep(MONTH_DAY, NAMES_A_MONTH, namedDay);
