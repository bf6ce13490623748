"""Writers that serialize one small page in each engine's format, and helpers that parse the result."""

import csv
import io
import json
from xml.sax.saxutils import escape, quoteattr

from acopbench.model.evaluation_mode import EvaluationMode
from acopbench.model.page import Box, Page
from acopbench.predictions import read_prediction
from acopbench.predictions.file import PredictionFile

SIZE = WIDTH, HEIGHT = 2000, 3000
LINES = [
    [((100, 100, 400, 160), "Նոր"), ((450, 100, 900, 160), "օր,")],
    [((100, 200, 500, 260), '"NA'), ((550, 200, 1100, 260), "007"), ((1200, 200, 1900, 260), "<a>&b")],
    [((100, 2700, 1250, 2760), "վերջ։")],
]
PAGE = Page("p1", (Box("a", ("Text",), (90, 90, 1910, 2770), "Նոր օր"),), SIZE)
HEADER = "x1,y1,x2,y2,group_row,text\n"


class BytesFile(PredictionFile):
    def __init__(self, data):
        super().__init__("p1.dat", len(data))
        object.__setattr__(self, "data", data)

    def read_bytes(self):
        return self.data


def as_bytes(content):
    text = content if isinstance(content, str | bytes) else json.dumps(content)
    return text.encode() if isinstance(text, str) else text


def parse_prediction(content, page=PAGE, scale=None, mode=EvaluationMode.BENCHMARK):
    return read_prediction(BytesFile(as_bytes(content)), page, scale, mode)


def parse_rows(content, page=PAGE, scale=None):
    """The rows of a file that must have no problems, in the shape of LINES."""
    parsed = parse_prediction(content, page, scale)
    assert parsed.problems == []
    return get_rows(parsed)


def get_rows(parsed):
    words, words_by_row = parsed.prediction.words, {}
    for rect, row, text in zip(words.rects.round(3).tolist(), words.rows, words.texts, strict=True):
        words_by_row.setdefault(row, []).append((tuple(rect), text))
    return sorted((sorted(row) for row in words_by_row.values()), key=lambda row: row[0][0][1::-1])


def parse_texts(content):
    return [[text for _, text in line] for line in parse_rows(content)]


def get_only_error(content, page=PAGE, mode=EvaluationMode.BENCHMARK):
    """The only problem of a file that must be rejected."""
    parsed = parse_prediction(content, page, mode=mode)
    (problem,) = parsed.problems
    assert problem.severity == "error" and problem.file == "p1.dat" and not parsed.prediction.words.texts
    return problem


def get_line_rect(line):
    return (*line[0][0][:2], *line[-1][0][2:])


def get_line_text(line):
    return " ".join(text for _, text in line)


def as_csv(lines=LINES, number=str, **dialect):
    stream = io.StringIO()
    writer = csv.writer(stream, **{"lineterminator": "\n", **dialect})
    writer.writerow(HEADER.strip().split(","))
    writer.writerows([*map(number, rect), row, text] for row, line in enumerate(lines) for rect, text in line)
    return stream.getvalue()


def as_word_dicts(lines=LINES):
    keys = HEADER.strip().split(",")
    return [dict(zip(keys, [*rect, row, text], strict=True)) for row, line in enumerate(lines) for rect, text in line]


def as_tsv(lines=LINES, pages=1):
    header = "level page_num block_num par_num line_num word_num left top width height conf text"
    records = [header.split()]
    for page in range(1, pages + 1):
        records.append([1, page, 0, 0, 0, 0, 0, 0, WIDTH, HEIGHT, -1, ""])
        for block, line in enumerate(lines, 1):
            records.append([4, page, block, 1, 1, 0, *_to_xywh(get_line_rect(line)), -1, ""])
            records += [[5, page, block, 1, 1, n, *_to_xywh(rect), 91.5, text] for n, (rect, text) in enumerate(line)]
    return "".join("\t".join(map(str, record)) + "\n" for record in records)


def build_hocr(body, head="", title=f'image "a; bbox 1 2 3 4.png"; bbox 0 0 {WIDTH} {HEIGHT}', pages=1):
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n<!DOCTYPE html PUBLIC "-//W3C//DTD XHTML 1.0 Transitional//EN" '
        f'"xhtml1-transitional.dtd">\n<html xmlns="http://www.w3.org/1999/xhtml"><head><title/>{head}</head><body>\n'
        + f"<div class='ocr_page' title='{title}'>\n{body}</div>" * pages
        + "</body></html>\n"
    )


def build_hocr_span(name, rect, inner):
    return f"<span class='{name}' title='bbox {' '.join(map(str, rect))}; x_wconf 9'>{inner}</span>\n"


def as_hocr(lines=LINES, pages=1):
    words = ("".join(build_hocr_span("ocrx_word", rect, escape(text)) for rect, text in line) for line in lines)
    body = "".join(
        build_hocr_span("ocr_line", get_line_rect(line), inner) for line, inner in zip(lines, words, strict=True)
    )
    return build_hocr(body, pages=pages)


def build_alto(body, unit="pixel", size=f'WIDTH="{WIDTH}" HEIGHT="{HEIGHT}"', tags="", pages=1):
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n<alto xmlns="http://www.loc.gov/standards/alto/ns-v4#">\n'
        f"<Description><MeasurementUnit>{unit}</MeasurementUnit></Description><Tags>{tags}</Tags><Layout>"
        + f"<Page {size}><PrintSpace>\n{body}</PrintSpace></Page>" * pages
        + "</Layout></alto>\n"
    )


def format_alto_position(rect, factor=1):
    return 'HPOS="{}" VPOS="{}" WIDTH="{}" HEIGHT="{}"'.format(*(value * factor for value in _to_xywh(rect)))


def as_alto(lines=LINES, unit="pixel", factor=1, pages=1):
    body = ""
    for number, line in enumerate(lines):
        strings = "<SP/>".join(
            f"<String {format_alto_position(rect, factor)} CONTENT={quoteattr(text)}/>\n" for rect, text in line
        )
        attributes = format_alto_position(get_line_rect(line), factor)
        body += f'<TextBlock ID="b{number}" {attributes}><TextLine {attributes}>{strings}</TextLine></TextBlock>\n'
    return build_alto(body, unit, f'WIDTH="{WIDTH * factor}" HEIGHT="{HEIGHT * factor}"', pages=pages)


def build_page_xml(body):
    return (
        '<?xml version="1.0"?>\n<PcGts xmlns="http://schema.primaresearch.org/PAGE/gts/pagecontent/2019-07-15">\n'
        f'<Page imageFilename="scans/original.png" imageWidth="{WIDTH}" imageHeight="{HEIGHT}">{body}</Page></PcGts>\n'
    )


def build_page_element(tag, rect, text=None, inner="", attributes=""):
    x1, y1, x2, y2 = rect
    text_equiv = "" if text is None else f"<TextEquiv><Unicode>{escape(text)}</Unicode></TextEquiv>"
    return (
        f'<{tag} {attributes}><Coords points="{x1},{y1} {x2},{y1} {x2},{y2} {x1},{y2}"/>{inner}{text_equiv}</{tag}>\n'
    )


def as_page_xml(lines=LINES):
    body = ""
    for number, line in enumerate(lines):
        rect, text = get_line_rect(line), get_line_text(line)
        inner = build_page_element("TextLine", rect, text, "".join(build_page_element("Word", *word) for word in line))
        body += build_page_element("TextRegion", rect, text, inner, f'id="b{number}" type="paragraph"')
    return build_page_xml(body)


def build_vertices(rect):
    x1, y1, x2, y2 = rect
    corners = ({"x": x, "y": y} for x, y in ((x1, y1), (x2, y1), (x2, y2), (x1, y2)))
    return {"vertices": [{axis: value for axis, value in corner.items() if value} for corner in corners]}


def build_vision_word(rect, text, break_type):
    symbols = [{"text": letter} for letter in text]
    if break_type:
        symbols[-1]["property"] = {"detectedBreak": {"type": break_type}}
    return {"boundingBox": build_vertices(rect), "symbols": symbols}


def build_vision_response(words):
    page = {"width": WIDTH, "height": HEIGHT, "blocks": [{"paragraphs": [{"words": words}]}]}
    return {"fullTextAnnotation": {"pages": [page], "text": ""}}


def as_vision(lines=LINES):
    return build_vision_response(
        [build_vision_word(*w, "EOL_SURE_SPACE" if w is line[-1] else "SPACE") for line in lines for w in line]
    )


def as_text_annotations(lines=LINES):
    parts = [((0, 0, *SIZE), "\n".join(map(get_line_text, lines))), *(word for line in lines for word in line)]
    return {"textAnnotations": [{"description": text, "boundingPoly": build_vertices(rect)} for rect, text in parts]}


def scale_to_grid(rect):
    return [value * 1000 / side for value, side in zip(rect, SIZE * 2, strict=True)]


def as_mineru(lines=LINES, page=0):
    return [
        {"type": "text", "bbox": scale_to_grid(get_line_rect(x)), "text": get_line_text(x), "page_idx": page}
        for x in lines
    ]


def as_dots(lines=LINES):
    return [{"category": "Text", "bbox": get_line_rect(line), "text": get_line_text(line)} for line in lines]


def build_provenance(rect, span=(0, 0), page=1):
    """In points from the bottom of a page that is half the scan's size."""
    x1, y1, x2, y2 = rect
    box = {"l": x1 / 2, "t": (HEIGHT - y1) / 2, "r": x2 / 2, "b": (HEIGHT - y2) / 2, "coord_origin": "BOTTOMLEFT"}
    return {"page_no": page, "bbox": box, "charspan": span}


def build_docling(texts, tables=(), pictures=(), pages=(1,)):
    sizes = {str(n): {"size": {"width": WIDTH / 2, "height": HEIGHT / 2}, "page_no": n} for n in pages}
    texts = [{"self_ref": f"#/texts/{n}", "label": "text", **item} for n, item in enumerate(texts)]
    return {"schema_name": "DoclingDocument", "texts": texts, "tables": tables, "pictures": pictures, "pages": sizes}


def as_docling(lines=LINES, pages=(1,)):
    texts = [
        {"text": get_line_text(line), "prov": [build_provenance(get_line_rect(line), page=n)]}
        for n in pages
        for line in lines
    ]
    return build_docling(texts, pages=pages)


def build_label_studio_result(id_, control, **value):
    shape = {"x": 10, "y": 10, "width": 50, "height": 10, "rotation": 0} if "points" not in value else {}
    size = {"original_width": WIDTH, "original_height": HEIGHT}
    return {"id": id_, "from_name": control, **size, "value": {**shape, **value}}


def build_label_studio_task(results, image="/data/upload/3/0a1b2c3d-p1.png", id_=1, **annotation):
    return {"id": id_, "data": {"ocr": image}, "annotations": [{"result": results, **annotation}]}


def _to_xywh(rect):
    return rect[0], rect[1], rect[2] - rect[0], rect[3] - rect[1]


WORD_FORMATS = [as_csv, as_word_dicts, as_tsv, as_hocr, as_alto, as_page_xml, as_vision, as_text_annotations]
BLOCK_FORMATS = [as_mineru, as_dots, as_docling]
