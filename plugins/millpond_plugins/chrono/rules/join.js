// Refiners that join neighbours: "Tuesday" + "last week", "3pm" + "tomorrow", "May 5" + "to" + "June 2".

// A line break parts two results, unless it only wraps a sentence.
const isBreak = (gap, next) => gap.includes("\n") && (/[-–—]|\n\s*\n/.test(gap) || !/[ .,]/.test(next));

// `join(left, right, gap)` gives the reading of the two together, or nothing to leave them apart.
function joining(join) {
  return (context, results) => {
    const joined = [];
    for (let result of results) {
      while (joined.length && result.index - endOf(joined.at(-1)) <= 24) {
        const left = joined.at(-1);
        const gap = context.text.slice(endOf(left), result.index);
        const reading =
          !isBreak(gap, after(context, endOf(result), 1)) &&
          join(left.reading, result.reading, gap, context, left, result);
        if (!reading) break;
        result = stretch(context, joined.pop(), left.index, endOf(result), reading);
      }
      joined.push(result);
    }
    return joined;
  };
}

const middle = (found) => floor((found.start + found.end) / 2, "day");
const inside = (inner, outer) => ({
  ...derived(outer, isDay(inner) ? "date" : inner.kind, (found) => inner.at(middle(found))),
  part: inner.part,
});
const isDay = (reading) => reading.kind === "date" || reading.kind === "weekday" || reading.kind === "day of month";
const OF = whole(r`,?|of|in|[-/]`);
const BESIDE = whole(r`[,(]?|on|,?\s*the`);

function joinDates(left, right, gap) {
  if (
    left.cycle === "year" &&
    right.kind === "year" &&
    OF.test(gap) &&
    (right.modern || right.relative || !right.weak || left.kind === "date")
  )
    return inside(left, right);
  if (
    left.kind === "year" &&
    /^(?:month|part of year)$/.test(right.kind) &&
    right.cycle &&
    /^(?:[ -]|['’]s )$/.test(gap)
  ) {
    return right.kind === "month" && right.weak && left.weak ? null : inside(right, left);
  }
  if (left.kind === "year" && !left.weak && right.cycle === "year" && /^ (?:in|on) $/.test(gap) && left.relative)
    return inside(right, left);
  if (left.kind === "day of month" && right.kind === "month" && /^\s+of\s+$/i.test(gap)) return inside(left, right);
  if (left.kind === "month" && right.kind === "day of month" && gap === " " && !left.weak) return inside(right, left);
  if (left.kind === "weekday" && left.cycle && right.kind === "week" && OF.test(gap)) return inside(left, right);
  if (left.kind === "week" && right.kind === "weekday" && right.cycle && BESIDE.test(gap)) return inside(right, left);
  if (left.kind === "weekday" && BESIDE.test(gap)) {
    if (right.kind === "date" && (right.cycle || !right.relative))
      return { ...right, weak: false, weekday: left.weekday };
    // "Friday the 13th" is in a month where that is so.
    if (right.kind === "day of month")
      return derived(right, "date", (day) => (weekdayOf(day.start) === left.weekday ? day : null));
  }
  return null;
}

const AT = whole(r`[,@-]?\s*(?:at|on|around|about|from|between|by|of|before|after|until)?`);

const joinParts = (left, right, gap) =>
  isDay(left) && right.kind === "part" && gap === " " && withPart(left, right.part);

function joinTimes(left, right, gap) {
  if (!AT.test(gap)) return null;
  if (right.kind === "part" && left.kind === "clock") return withPart(left, right.part);
  if (left.kind === "part" && right.kind === "clock") return withPart(right, left.part);
  if (left.kind === "part" && isDay(right) && /of|on/i.test(gap)) return withPart(right, left.part);
  // As `date` and ctime write it: "Oct 26 15:50:06 2016".
  if (left.day?.cycle === "year" && right.kind === "year" && gap === " ")
    return onDay(left.time, inside(left.day, right));
  if (isDay(left) && right.kind === "clock") return left.weak && right.weak ? null : onDay(right, left);
  return left.kind === "clock" && isDay(right) && !(left.weak && right.weak) ? onDay(left, right) : null;
}

function withPart(reading, part) {
  if (reading.kind !== "clock") return { ...reading, part, weak: false };
  return { ...reading, at: (time) => reading.at(time, part), weak: false };
}

const onDay = (time, day) => ({
  ...derived(day, "moment", (found) => time.at(found.start, day.part)),
  timed: true,
  zone: time.zone,
  time,
  day,
});

const RANK = { day: 1, week: 2, month: 3, year: 4 };

// From the start of one to the end of the other; the better placed of the two places the other.
function rangeOf(first, last) {
  const timed = first.timed && last.timed;
  const between = (from, to) =>
    from && to && (timed ? to.start : to.end) > from.start ? span(from.start, timed ? to.start : to.end) : null;
  const range =
    (RANK[first.cycle] ?? 9) >= (RANK[last.cycle] ?? 9)
      ? derived(first, "range", (from) => between(from, last.cycle ? choose(last, from.start, 1) : last.at()))
      : derived(last, "range", (to) => between(choose(first, to.start, -1), to));
  const needsNow = (reading) => reading.relative && !reading.cycle;
  return {
    ...range,
    relative: range.relative || needsNow(first) || needsNow(last),
    timed,
    joined: true,
    zone: last.zone ?? first.zone,
  };
}

const EDGE = r`(?:\s+the)?(?:\s+(?:end|middle|start|beginning)\s+of)?`;
const UP_TO = whole(r`(?:[-–—~]|to|through|thru|until|till|til)${EDGE}`);
const AND = whole(r`and${EDGE}`);
const BETWEEN = preceding(r`between${EDGE}`);
const COMPARES = /\b(?:moved?|moving|pushed|changed?|postponed|rescheduled|shifted|switch(?:ed)?)\b/i;

function joinRange(left, right, gap, context, result) {
  if (!left.at || !right.at || left.tag || right.tag || left.from || right.from || left.joined) return null;
  const ahead = before(context, result.index);
  if (!UP_TO.test(gap) && !(AND.test(gap) && BETWEEN.test(ahead))) return null;
  if (Boolean(left.timed) !== Boolean(right.timed) || left.elapsed || right.elapsed || COMPARES.test(ahead))
    return null;
  const alike = left.kind === right.kind;
  if (left.weak && right.weak && !(alike && (left.modern ? right.modern : /month|clock/.test(left.kind)))) return null;
  if (!alike && [left, right].some((side) => side.weak && side.kind === "year" && !side.modern)) return null;
  const range = rangeOf(left, right);
  if (!range.relative && !range.at()) return null;
  // Two times of day still need their day.
  if (!alike || left.kind !== "clock")
    return { ...range, weak: alike && left.kind === "day of month" && left.weak && right.weak };
  const at = (time, part) => {
    const [from, to] = [left.at(time, part).start, right.at(time, part).start];
    const step = right.settled ? DAY : 12 * HOUR;
    return span(from, to > from ? to : to + step * (Math.floor((from - to) / step) + 1));
  };
  return { ...range, kind: "clock", at, weak: left.weak && right.weak };
}

// "two days before Christmas", "the week after 5 May"
function joinOffset(left, right, gap) {
  const word =
    left.parts &&
    right.at &&
    !right.tag &&
    !right.weak &&
    /^,?\s+(before|after|from|starting(?:\s+(?:on|from))?)\s+$/i.exec(gap);
  if (!word || isClockUnit(left.parts[0][1]) || right.timed) return null;
  const side = /before/i.test(word[1]) ? -1 : 1;
  const unit = left.parts[0][1];
  if (/starting/i.test(word[1]))
    return derived(right, "range", ({ start }) => span(start, moved(start, left.parts, 1, "day").start));
  if (!isDay(right)) return null;
  if (!left.whole || unit === "day")
    return derived(right, "date", ({ start }) => moved(start, left.parts, side, "day"));
  if (unit === "weekend")
    return derived(right, "range", ({ start }) =>
      choose({ cycle: "week", at: (time) => spanAround(time, unit) }, start, side, true),
    );
  return derived(right, "range", ({ start, end }) =>
    side < 0 ? span(shift(start, -1, unit), start) : span(end, shift(end, 1, unit)),
  );
}
