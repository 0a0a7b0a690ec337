// A reading is what a chrono-node result means before the sentence has placed it. It rides on the result as `reading`.
//
//   kind      what the joining rules know it by: "weekday", "date", "clock", "year", ...
//   at(time)  its span in the cycle that holds `time`, or null if there is none
//   cycle     how often it comes round ("May" every year, "Friday" every week); absent if it names one span
//   relative  it needs the reference time
//   weak      it is a date only if a neighbour confirms it
//   tag       it never has a span, and takes this label

const fixed = (kind, found, more) => ({ kind, at: () => found, ...more });
const relative = (kind, found, more) => fixed(kind, found, { relative: true, ...more });
const recurring = (kind, cycle, at, more) => ({ kind, cycle, at, relative: true, ...more });
const tag = (label) => ({ kind: "tag", tag: label, at: () => null });

// The same reading, with each of its spans passed through `change`.
function derived(reading, kind, change) {
  const at = (time) => {
    const found = reading.at(time);
    return found && change(found);
  };
  return { kind, at, cycle: reading.cycle, relative: reading.relative, tag: reading.tag, side: reading.side };
}

const NEARBY = 40;
const before = (context, index, length = NEARBY) => context.text.slice(Math.max(0, index - length), index);
const after = (context, index, length = NEARBY) => context.text.slice(index, index + length);
const endOf = (result) => result.index + result.text.length;
const nowOf = (context) => context.refDate.getTime();

function stretch(context, result, start, end, reading = result.reading) {
  return Object.assign(result, { index: start, text: context.text.slice(start, end), reading });
}

const PARSERS = [];

// Adds a chrono-node parser. `read(match, context)` gives a reading, or nothing to pass the match over.
function rule(source, read) {
  const pattern = new RegExp(r`(?<!\w)(?:${source})(?!\w)`, "i");
  PARSERS.push({
    pattern: () => pattern,
    extract(context, match) {
      // chrono-node resumes in the middle of a word that was passed over.
      if (/\w/.test(context.text[match.index - 1] ?? "")) return null;
      match.before = before(context, match.index);
      match.after = after(context, match.index + match[0].length);
      const reading = read(match, context);
      return reading ? Object.assign(context.createParsingResult(match.index, match[0]), { reading }) : null;
    },
  });
}

// Of the cycle's spans: the last begun (-1), the first not over (1) or the nearest (0). `strict` passes over a current one.
function choose(reading, now, side, strict = false) {
  const seek = (step) => {
    // 29 February may be eight years away.
    for (let turn = -1; turn <= 8; turn++) {
      const found = reading.at(shift(now, turn * step, reading.cycle));
      if (!found) continue;
      if (step < 0 ? (strict ? found.end : found.start) <= now : (strict ? found.start : found.end) > now) return found;
    }
    return null;
  };
  if (side) return seek(side);
  const [past, future] = [seek(-1), seek(1)];
  return past && future ? (now - past.end <= future.start - now ? past : future) : (past ?? future);
}
