// Marks a question's words in an excerpt. It is a reading aid, looser than the engine's own stemmer.

import { h } from "../dom.js";

const PLAIN = new Set(
  `a an and are as at be by can did do does for from had has have how i in is it me my of on or our so that the their
  there they this to us was we were what when where which who why will with you your`.split(/\s+/),
);
const segmenter = new Intl.Segmenter(undefined, { granularity: "word" });

const fold = (word) =>
  word
    .normalize("NFKD")
    .replace(/[\u0300-\u036f]|['’]s$/g, "")
    .toLowerCase();
const stem = (word) => word.replace(/(?<=.{3})(ies|ied|ing|ed|es|(?<!s)s|y|e)$/, "").replace(/(?<=..)(.)\1$/, "$1");

/** A function from a text to its pieces, with the words of `query` marked. */
export function highlighter(query = "") {
  const asked = [...segmenter.segment(query)].filter((each) => each.isWordLike).map((each) => fold(each.segment));
  const telling = asked.filter((word) => !PLAIN.has(word));
  const stems = new Set((telling.length ? telling : asked).map(stem));
  return (text) => {
    const pieces = [];
    let from = 0;
    for (const { segment, index, isWordLike } of stems.size ? segmenter.segment(text) : []) {
      if (!isWordLike || !stems.has(stem(fold(segment)))) continue;
      pieces.push(text.slice(from, index), h("mark", segment));
      from = index + segment.length;
    }
    return [...pieces, text.slice(from)];
  };
}
