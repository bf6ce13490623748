"""Seeded pages for the text flags: predictions that read nothing, and unusual pages with a correct prediction."""

import itertools
import string
from pathlib import Path

import matplotlib
from PIL import Image, ImageDraw, ImageFont

from builders import make_word

FONT_DIRECTORY = Path(matplotlib.get_data_path()) / "fonts" / "ttf"
PAGE_SIZE = (1240, 1754)
MARGIN_PX = 100
WORDS = (  # noqa: SIM905
    "գարուն եկավ ձյունը հալվեց գիրք դպրոց քաղաք լեռներ պատմություն աշխատանք ժողով նամակ գյուղ ճանապարհ "
    "թատրոն երկիր մարդիկ տարի օրենք գրադարան ուսուցիչ առավոտ գետ այգի շուկա կամուրջ լուր թերթ"
).split()


def generate_filler(rng, kind):
    """Returns an endless iterator of characters that are not writing."""
    if kind == "random punctuation":
        return (rng.choice(string.punctuation.replace("$", "").replace("\\", "") + " ") for _ in itertools.count())
    patterns = {
        "punctuation": rng.choice(".,:;-_=+*/։«—•"),
        "spaced punctuation": rng.choice(".,:-*") + " ",
        "letter": rng.choice("xmոշжع国"),
        "digit": rng.choice(string.digits),
        "spaced digit": rng.choice(string.digits) + " ",
        "block character": rng.choice("█▓▒░■▬"),
        "word": rng.choice(WORDS) + " ",
        "pattern": "".join(rng.choices("abոշ19.-| ", k=rng.randint(1, 5))) + "m",
        "phrase": " ".join(rng.sample(WORDS, 4)) + ". ",
    }
    return itertools.cycle(patterns[kind])


FILLER_KINDS = (
    *("punctuation", "spaced punctuation", "random punctuation", "letter", "digit", "spaced digit"),
    *("block character", "word", "pattern", "phrase"),
)


def take_text(characters, length):
    return "".join(itertools.islice(characters, length))


def create_grid(characters, size, layout, line_px=26, pitch_px=12):
    """Covers a page of `size` pixels with one record for each "word", each "line" or the whole "page"."""
    width, height = size
    if layout == "page":
        return [make_word((0, 0, width, height), 1, take_text(characters, width // pitch_px * (height // line_px)))]
    record_px = width if layout == "line" else 8 * pitch_px
    origins = itertools.product(range(0, height - line_px, line_px), range(0, width - record_px + 1, record_px))
    return [
        make_word((x, y, x + record_px, y + line_px), row, take_text(characters, record_px // pitch_px))
        for row, (y, x) in enumerate(origins)
    ]


def create_lines(rng, kind, measure_width, words=WORDS):
    """The lines of a legitimate page. `measure_width` returns the printed width of a string in pixels."""

    def create_phrase(word_count):
        return " ".join(rng.choices(words, k=word_count))

    def fill_line(prefix, leader, suffix=""):
        free_px = PAGE_SIZE[0] - 2 * MARGIN_PX - measure_width(prefix + suffix)
        return prefix + leader * int(free_px / measure_width(leader)) + suffix

    def create_table(create_cell):
        return [f"{1900 + row}   " + "   ".join(create_cell() for _ in range(9)) for row in range(30)]

    def create_contents(leader):
        return [fill_line(create_phrase(rng.randint(1, 3)) + " ", leader, f" {7 * row + 3}") for row in range(30)]

    factories = {
        "prose": lambda: [create_phrase(6) for _ in range(30)],
        "contents": lambda: create_contents("."),
        "spaced contents": lambda: create_contents(". "),
        "form": lambda: [fill_line(create_phrase(1) + ": ", "_") for _ in range(25)],
        "answer lines": lambda: [create_phrase(5) if row % 6 == 0 else fill_line("", "_") for row in range(30)],
        "identical form rows": lambda: [fill_line(f"{words[0]} {'_' * 20} {words[1]} ", "_")] * 25,
        "numbers": lambda: create_table(lambda: f"{rng.uniform(0, 999):.2f}"),
        "sparse numbers": lambda: create_table(lambda: "0.00" if rng.random() < 0.9 else f"{rng.random():.2f}"),
        "binary numbers": lambda: ["   ".join(f"{row:05b}{rng.getrandbits(3):03b}") for row in range(32)],
        "dashes": lambda: create_table(lambda: "—" if rng.random() < 0.8 else str(rng.randrange(99))),
        "ditto marks": lambda: create_table(lambda: rng.choice("»»»+")),
        "formulas": lambda: [
            f"f{row}(x) = ((x + {rng.randrange(99)})² − 1)/(x − {row}) + ... + [g(h(x))]" for row in range(20)
        ],
        "refrain": lambda: [create_phrase(4) if row % 2 else " ".join(words[:4]) for row in range(30)],
        "ornament": lambda: [create_phrase(5), "* " * 20, create_phrase(5), create_phrase(4)],
        "short": lambda: [rng.choice(["* * *", "— 12 —", "III", "...", create_phrase(1)])],
    }
    return factories[kind]()


LEGITIMATE_KINDS = (
    *("prose", "contents", "spaced contents", "form", "answer lines", "identical form rows", "numbers"),
    *("sparse numbers", "binary numbers", "dashes", "ditto marks", "formulas", "refrain", "ornament", "short"),
)


def typeset_page(rng, kind, font_path=None, words=WORDS):
    """Returns a scan, and its correct prediction with one record for each line."""
    font_px = rng.randint(20, 28)
    font_path = font_path or FONT_DIRECTORY / rng.choice(["DejaVuSans.ttf", "DejaVuSans-Bold.ttf"])
    font, line_px = ImageFont.truetype(font_path, font_px), round(font_px * rng.uniform(1.3, 1.7))
    scan = Image.new("L", PAGE_SIZE, "white")
    draw, records = ImageDraw.Draw(scan), []
    for row, line in enumerate(create_lines(rng, kind, font.getlength, words)):
        origin = MARGIN_PX, MARGIN_PX + row * line_px
        draw.text(origin, line, "black", font)
        records.append(make_word(draw.textbbox(origin, line, font), row, line))
    return scan, records


def merge_records(records):
    """Returns the same prediction as one multi-line record."""
    left, top = (min(record[side] for record in records) for side in ("x1", "y1"))
    right, bottom = (max(record[side] for record in records) for side in ("x2", "y2"))
    return [make_word((left, top, right, bottom), 1, "\n".join(record["text"] for record in records))]
