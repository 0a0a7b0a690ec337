// Whether the sentence around a date speaks of the past (-1), the future (1), or does not say (0).

const PAST_WORDS = new Set(
  list(`was were had did been wasn't weren't didn't hadn't said told went came saw met took made got gave found left began
    became bought brought caught chose drove ate fell felt flew forgot grew heard held kept knew led lost paid ran rose sang
    sank sat sent shot slept sold spent spoke stood struck swam taught thought threw won wore woke wrote broke built drew
    couldn't fought fled hung shook stole swept withdrew born taken seen gone done given written shown begun ago since`),
);
const FUTURE_WORDS = new Set(
  list(`will won't shall gonna wanna let's lets please upcoming due scheduled slated expected expects expect
    postponed rescheduled deadline remind schedule book tomorrow can could would should must
    expires starts begins opens ends forecast can't`),
);
const PRESENT_WORDS = new Set(list("is are am be i'm we're they're you're it's he's she's that's isn't aren't"));
const NOT_PAST = /^(?:\w*eed|shed|hundred|united|sacred|naked|excited|interested|\w?ed)$/;
const LOOKS_AHEAD =
  /^(?:going|set|agreed|promised|about|likely|have|has|got|moved|pushed|supposed|decided|plan\w*|wants?|needs?|hop\w+|intends?|aims?|is|are)$/;
const ARRANGED = /^(?:set|plan\w*|booked|excited|ready)$/;
const SENTENCE_END =
  /(?<!\b(?:[A-Za-z]|Mrs?|Ms|Dr|St|Inc|Corp|Co|Ltd|Gov|Sen|Rep|Gen|Jan|Feb|Aug|Sept?|Oct|Nov|Dec))\.["”']?\s|[!?;]\s|\n\s*\n/;
const REPORTED = /\b(?:said|told|reported|according to)\b/;
const REACH = 200;

// One value for each word that shows a tense, in order.
function verbs(text) {
  const words = text.replaceAll("’", "'").match(/[A-Za-z']+/g) ?? [];
  const found = [];
  let auxiliary = -9;
  words.forEach((written, index) => {
    const word = written.toLowerCase();
    const previous = words[index - 1]?.toLowerCase() ?? "";
    if ((word === "to" && LOOKS_AHEAD.test(previous)) || (word === "for" && ARRANGED.test(previous))) found.push(1);
    else if (word === "not" && previous === "could") found.push(-1);
    else if (FUTURE_WORDS.has(word) || word.endsWith("'ll")) {
      // "than expected" and "a book" say nothing of the future.
      if (
        !/^(?:than|as|the|a|my|this|her|his)$/.test(previous) ||
        /^(?:deadline|upcoming)$/.test(word) ||
        (word === "will" && previous === "this")
      )
        found.push(1);
    } else if (PRESENT_WORDS.has(word)) {
      auxiliary = index;
      if (word !== "be" && found.at(-1) !== 1) found.push(0);
    } else if (
      PAST_WORDS.has(word) ||
      (word.endsWith("ed") && !NOT_PAST.test(word) && (index === 0 || word === written))
    ) {
      // "will be held" and "is closed" are not past.
      if (index - auxiliary > 2 || word === "said") found.push(-1);
    } else if (word === "see" && words[index + 1] === "you") found.push(1);
  });
  return found;
}

// The nearest verb before the date decides, or else the first after it.
function tense(context, start, end, question = context.option.question) {
  const sentences = before(context, start, REACH).split(SENTENCE_END);
  const ahead = sentences.at(-1);
  if (/\b(?:since|back\s+(?:in|on))\s+(?:the\s+)?$/i.test(ahead)) return -1;
  const behind = after(context, end, REACH).split(SENTENCE_END)[0];
  if (question) {
    const found = verbs(ahead + behind);
    return found.includes(1) && !/\b(?:did|was|were|had)\b/i.test(ahead) ? 1 : -1;
  }
  // A dateline, as in "PARIS, May 5 (Agency) -", stands outside its sentence.
  if (/^\s*(?:\([\w ]+\)\s*)?(?:--?|[–—_])\s/.test(behind) && /[A-Z]{3},\s*$|[A-Z][a-z]+\.?,\s*$/.test(ahead)) return 0;
  const near = verbs(ahead).at(-1);
  // In "Staff, who are unpaid, on Monday walked out" the verb before belongs to another clause.
  if ((near === 0 || /,\s+on\s+$/.test(ahead)) && verbs(/^ [a-z]+/.exec(behind)?.[0] ?? "")[0] < 0) return -1;
  return near ?? verbs(behind)[0] ?? 0;
}

// Reports are mostly about what has happened, whatever the tense of one sentence.
const isReport = (context, index) => REPORTED.test(context.text.slice(Math.max(0, index - REACH), index + REACH));
