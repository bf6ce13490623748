// Character-level panels and their examples: confusions, error rate per letter, and edits by class.

const ALPHABETS = ["Armenian", "Latin", "Cyrillic", "Greek"].map((name) => [name, RegExp(`\\p{sc=${name}}`, "u")]);
const EDIT_CLASSES = {
  armenian_letters: "Armenian letters",
  other_scripts: "Other letters",
  digits: "Digits",
  punctuation: "Punctuation",
  case: "Letter case",
  spaces: "Spaces",
  layout: "Layout",
};
const COLLAPSED_LETTER_COUNT = 15;
const RARE_LETTER_THRESHOLD = 10; // rarer letters sort last, because their rates are unreliable

const getAlphabet = (char) => ALPHABETS.find(([, letters]) => letters.test(char))?.[0];

/** Creates a label for `char`. It names the alphabet if that of `other` differs, since homoglyphs look identical. */
function createCharacterLabel(char, other = "") {
  if (!char || char === " ") return createElement("span.char.named", {}, char ? "space" : "none");
  const [alphabet, otherAlphabet] = [char, other].map(getAlphabet);
  const title = `U+${char.codePointAt(0).toString(16).toUpperCase().padStart(4, "0")}`;
  const glyph = /\p{M}/u.test(char) ? `◌${char}` : /[\p{C}\p{Z}]/u.test(char) ? title : char;
  return createElement(
    "span.char",
    { title },
    glyph,
    alphabet && otherAlphabet && alphabet !== otherAlphabet && createElement("small", {}, alphabet),
  );
}

const createConfusionLabel = (truth, prediction) =>
  createElement(
    "span.confusion",
    {},
    createCharacterLabel(truth, prediction),
    "→",
    createCharacterLabel(prediction, truth),
  );

/** Parses a confusion from its URL form, "truth→prediction". Either character may be empty or an arrow. */
const parseConfusion = (encoded) => encoded.match(/^(.?)→(.?)$/su)?.slice(1) ?? [encoded, encoded];

function createConfusionsPanel(confusions, note) {
  const rows = confusions.map(({ truth, prediction, count: value }) => ({
    label: createConfusionLabel(truth, prediction),
    link: buildExamplesLink("confusion", `${truth}→${prediction}`),
    value,
    text: formatCount(value),
  }));
  const chart = rows.length ? createExpandableChart(rows) : createElement("p", {}, "No character was misread.");
  return createPanel("Commonest confusions", ["The truth, and what was read for it. ", note], chart);
}

function createLettersPanel(letters) {
  const isRare = (entry) => entry.count < RARE_LETTER_THRESHOLD;
  const sorted = letters.toSorted((a, b) => isRare(a) - isRare(b) || b.error_rate - a.error_rate || b.count - a.count);
  function createTile({ letter, count: occurrences, misread, missed, error_rate: rate }) {
    const title = `${getAlphabet(letter) ?? "The letter"} ${letter}: ${formatCount(misread)} misread and ${formatCount(missed)} missed`;
    const stats = [
      createElement("b", {}, formatPercent(rate, rate < 0.1 && rate ? 1 : 0)),
      createElement("small", {}, `of ${formatCount(occurrences)}`),
    ];
    return createElement(
      "a.letter",
      { href: buildExamplesLink("letter", letter), title },
      createElement("span", {}, letter),
      stats,
      createBar([[rate]], 1),
    );
  }
  const tiles = createExpandableList(sorted, COLLAPSED_LETTER_COUNT, (visibleLetters) =>
    createElement("div.letter-table", {}, visibleLetters.map(createTile)),
  );
  return (
    letters.length > 0 &&
    createPanel("Letters", "How often each letter of the truth was misread or missed. Worst first.", tiles)
  );
}

function createEditClassesPanel(classes) {
  const total = sum(Object.values(classes));
  const rows = Object.entries(classes).map(([name, edits]) => ({
    label: EDIT_CLASSES[name] ?? name,
    ...createShareFields(edits, total, buildExamplesLink("edit_class", name)),
  }));
  return createPanel("Edits by class", `What the ${formatQuantity(total, "edit")} touch.`, createBarChart(rows, total));
}

/** Takes a metric's entry in `DATA.details`. Only the primary metric has `characters`. */
function createCharacterPanels({ characters }, variant, note) {
  const counts = characters?.[variant];
  return (
    counts && [
      createConfusionsPanel(counts.confusions, note),
      createLettersPanel(counts.letters),
      createEditClassesPanel(counts.edit_classes),
    ]
  );
}

const sortMisreadFirst = (examples) => examples.sort((a, b) => isMissed(a.steps[0]) - isMissed(b.steps[0]));

const CHARACTER_EXAMPLES = {
  edit_class: {
    getTitle: (name) => `Edits: ${(EDIT_CLASSES[name] ?? name).toLowerCase()}`,
    findExamples(page, name, variant) {
      if (name === "layout")
        return findRegionExamples(page, variant, (region) => region.regrouped ?? region.split?.misplaced);
      const classes = DATA.details?.[page.metric]?.classes;
      const getEditClass = ({ truth, prediction }) =>
        truth.toLowerCase() === prediction.toLowerCase() ? "case" : classes?.[truth || prediction];
      return sortMisreadFirst(findStepExamples(page, variant, (step) => !isMatch(step) && getEditClass(step) === name));
    },
  },
  confusion: {
    getTitle: (encoded) => createConfusionLabel(...parseConfusion(encoded)),
    findExamples(page, encoded, variant) {
      const [truth, prediction] = parseConfusion(encoded);
      return findStepExamples(
        page,
        variant,
        (step) => step.truth === truth && step.prediction === prediction && !isMissed(step),
      );
    },
  },
  letter: {
    getTitle: (letter) => createElement("span.confusion", {}, createCharacterLabel(letter), "misread or missed"),
    findExamples: (page, letter, variant) =>
      sortMisreadFirst(findStepExamples(page, variant, (step) => step.truth === letter && !isMatch(step))),
  },
};
