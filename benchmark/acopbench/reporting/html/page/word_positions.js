// Locates each word of a region's prediction in the normalized text and on the scan.

/** Splits a record into words. For a single-line record, word rectangles assume evenly spaced characters. */
function splitRecordIntoWords(text, rect, line) {
  const isBlock = estimateLineCount(rect, text.length) >= 1.7 && text.includes(" ");
  const getX = (offset) => rect[0] + (getWidth(rect) * offset) / text.length;
  return [...text.matchAll(/\S+/g)].map(({ 0: word, index }) => ({
    word,
    line,
    isBlock,
    rect: isBlock ? rect : [getX(index), rect[1], getX(index + word.length), rect[3]],
  }));
}

/**
 * Returns the words in order, each with its `start` offset in `prediction`, its `rect` and its `line` index.
 *
 * Each word was normalized separately. In the full text it may have lost a trailing hyphen or been removed by a filter,
 * so a word with no match is skipped.
 */
function locateWords({ lines = [], prediction }) {
  const words = lines.flatMap(([texts, rects], line) =>
    texts.flatMap((text, i) => splitRecordIntoWords(text, rects[i], line)),
  );
  const locatedWords = [];
  let [offset, skippedLength] = [0, 0];
  for (const entry of words) {
    const candidates = [entry.word, entry.word.slice(0, -1)];
    let [start, match] = [
      offset,
      candidates.find((candidate) => candidate && prediction.startsWith(candidate, offset)),
    ];
    if (!match && skippedLength) {
      const distance = prediction
        .slice(offset, offset + skippedLength + entry.word.length + 2)
        .indexOf(` ${entry.word} `);
      if (distance >= 0) [start, match] = [offset + distance + 1, entry.word];
    }
    if (!match) {
      skippedLength += entry.word.length + 1;
      continue;
    }
    locatedWords.push({ ...entry, start });
    offset = start + match.length;
    if (prediction[offset] === " ") offset++;
    skippedLength = 0;
  }
  return locatedWords;
}
