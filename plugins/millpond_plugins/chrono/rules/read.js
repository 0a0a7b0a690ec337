// Assembles the parsers and refiners into one chrono-node instance, and answers the plugin.

const REFINERS = [
  removeFragments,
  removeOverlaps,
  readZones,
  removeOverlaps,
  readPointers,
  joining(joinDates),
  readPortions,
  joining(joinOffset),
  joining((left, right, ...rest) => left.kind === "clock" && right.kind === "clock" && joinRange(left, right, ...rest)),
  joining(joinTimes),
  joining(joinRange),
  place,
];
const READER = new chrono.Chrono({
  parsers: PARSERS,
  refiners: REFINERS.map((refine) => ({ refine: (context, results) => (results.length ? refine(context, results) : results) })),
});

const PREPOSITION = /^(?:(?:on|at|from|in|within|during)\s+|[\s,(]+)+/i;
// Without a reference time, only what does not depend on it gets a span; a leap year lets 29 February be read.
const NO_REFERENCE = dateAt(2000, 5, 15);

function answer({ text, reading, span: found }, anchored) {
  const value = text.replace(PREPOSITION, "").trim();
  const known = found && (anchored || !reading.relative) && yearOf(found.start) > 1 && yearOf(found.end) < 9999 && found.end > found.start;
  if (!known) return [reading.tag ?? "date", value];
  return ["date", value, found.grain, found.start, found.end, Boolean(reading.timed), Boolean(reading.elapsed), reading.zone ?? null];
}

// Each piece is the text to read between its two margins, which only give context.
function read(pieces) {
  const answers = pieces.map(([left, text, right, now, question]) =>
    READER.parse(left + text + right, new Date(now ?? NO_REFERENCE), { question })
      .filter(({ index }) => index >= left.length && index < left.length + text.length)
      .map((result) => answer(result, now !== null)),
  );
  return JSON.stringify(answers);
}
