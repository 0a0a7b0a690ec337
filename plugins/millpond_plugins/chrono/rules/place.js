// The last refiner: gives each reading its span, by the reference time, the tense and the dates mentioned before it.

function byTense(context, result) {
  const { reading } = result;
  const now = nowOf(context);
  // A time that has passed today is still today's.
  const today = floor(now, "day");
  const side = reading.side ?? tense(context, result.index, endOf(result), context.option.question && !reading.current);
  const here = reading.at(now);
  if (here && floor(here.start, "day") <= today && today < here.end) return here;
  if (reading.current && !reading.straddles && here) {
    const contradicted = side && side !== Math.sign(here.start - now);
    if (!contradicted && (side || context.option.question || reading.cycle !== "week")) return here;
  }
  if (reading.cycle === "year" && reading.weekday !== undefined) {
    const fitting = [-1, 1]
      .map((way) => choose(reading, now, way))
      .find((day) => day && weekdayOf(day.start) === reading.weekday);
    if (fitting) return fitting;
  }
  if (side) return choose(reading, now, side);
  // With no tense, a weekday is the coming one outside a report, and any other date the nearest.
  if (reading.cycle !== "week") return choose(reading, now, 0);
  return choose(reading, now, !reading.current && isReport(context, result.index) ? -1 : 1);
}

const sameSentence = (context, left, right) =>
  right.index - endOf(left) < 80 && !SENTENCE_END.test(context.text.slice(endOf(left), right.index));

function place(context, results) {
  const kept = results.filter((result) => !result.reading.weak && !isInCode(context, result));
  for (const result of kept) {
    const { reading } = result;
    if (reading.kind !== "clock" && !reading.tag) result.span = reading.cycle ? byTense(context, result) : reading.at();
  }
  kept.forEach((result, index) => {
    const { reading } = result;
    const [previous, next] = [kept[index - 1], kept[index + 1]];
    if (reading.kind === "clock") {
      // A lone time belongs to the day that its sentence names, if it names one.
      const day = [
        previous && sameSentence(context, previous, result) && previous,
        next && sameSentence(context, result, next) && next,
      ].find((other) => other?.span && (other.span.grain === "day" || other.reading.timed));
      result.span = reading.at(day ? day.span.start : nowOf(context), day?.reading.part);
      reading.relative = day ? day.reading.relative : true;
    } else if (
      reading.from &&
      previous?.span &&
      !previous.reading.timed &&
      !reading.timed &&
      result.index - endOf(previous) < REACH
    ) {
      result.span = reading.from(previous.span.start);
      reading.relative = previous.reading.relative;
    } else if (reading.from && result.span?.start > nowOf(context) && tense(context, result.index, endOf(result)) < 0) {
      result.span = null;
    }
  });
  return kept;
}
