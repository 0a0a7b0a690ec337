// Assembles the parsers and refiners into one chrono-node instance, and answers the plugin.

const REFINERS = [
  removeFragments,
  removeOverlaps,
  readZones,
  removeOverlaps,
  readPointers,
  joining(joinParts),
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
  refiners: REFINERS.map((refine) => ({
    refine: (context, results) => (results.length ? refine(context, results) : results),
  })),
});

const PREPOSITION = /^(?:(?:on|at|from|in|within|during)\s+|[\s,(]+)+/i;
// Without a reference time, only what does not depend on it gets a span; a leap year lets 29 February be read.
const NO_REFERENCE = dateAt(2000, 5, 15);

function answer({ text, reading, span: found }, anchored) {
  const value = text.replace(PREPOSITION, "").trim();
  const known =
    found &&
    (anchored || !reading.relative) &&
    yearOf(found.start) > 1 &&
    yearOf(found.end) < 9999 &&
    found.end > found.start;
  if (!known) return [reading.tag ?? "date", value];
  return [
    "date",
    value,
    found.grain,
    found.start,
    found.end,
    Boolean(reading.timed),
    Boolean(reading.elapsed),
    reading.zone ?? null,
  ];
}

// The margins only give context. Null if a rule fails, which must not cost the other pieces their dates.
function readPiece([left, text, right, now, question]) {
  try {
    return READER.parse(left + text + right, new Date(now ?? NO_REFERENCE), { question })
      .filter(({ index }) => index >= left.length && index < left.length + text.length)
      .map((result) => answer(result, now !== null));
  } catch {
    return null;
  }
}

const read = (pieces) => JSON.stringify(pieces.map(readPiece));
