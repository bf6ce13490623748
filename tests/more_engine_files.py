"""Writers for the page of `engine_files` in the formats of cloud services, neural engines, chat models and PDF."""

from xml.sax.saxutils import escape

from engine_files import HEIGHT, LINES, SIZE, WIDTH, get_line_rect, get_line_text, scale_to_grid


def get_corners(rect):
    x1, y1, x2, y2 = rect
    return [[x1, y1], [x2, y1], [x2, y2], [x1, y2]]


def flatten_corners(rect):
    return [number for corner in get_corners(rect) for number in corner]


def scale_to_unit(rect):
    return [value / 1000 for value in scale_to_grid(rect)]


def merge_line_words(lines):
    return [(get_line_rect(line), get_line_text(line)) for line in lines]


def compute_offsets(lines):
    """The page's text, and each line's words with their offsets in it."""
    text, offset_lines = "", []
    for line in lines:
        offset_lines.append([])
        for rect, word in line:
            offset_lines[-1].append((rect, word, len(text)))
            text += f"{word} "
        text = f"{text[:-1]}\n"
    return text, offset_lines


def as_paddleocr(lines=LINES, angle=-1, unwarping=False):
    settings = {"use_doc_orientation_classify": angle >= 0, "use_doc_unwarping": unwarping}
    return {
        "input_path": "scans/p1.png",
        "page_index": None,
        "doc_preprocessor_res": {"model_settings": settings, "angle": angle},
        "dt_polys": [get_corners((0, 0, 9, 9)), *(get_corners(rect) for rect, _ in merge_line_words(lines))],
        "rec_texts": [text for _, text in merge_line_words(lines)],
        "rec_scores": [0.5] * len(lines),
        "rec_polys": [get_corners(rect) for rect, _ in merge_line_words(lines)],
    }


def as_paddleocr_vl(lines=LINES):
    blocks = [
        {"block_label": "text", "block_content": text, "block_bbox": rect} for rect, text in merge_line_words(lines)
    ]
    return {"res": {"width": WIDTH, "height": HEIGHT, "parsing_res_list": blocks}}


def as_paddleocr_2(lines=LINES):
    return [[[get_corners(rect), [text, 0.5]] for rect, text in merge_line_words(lines)]]


def as_rapidocr(lines=LINES):
    return [{"box": get_corners(rect), "txt": text, "score": 0.5} for rect, text in merge_line_words(lines)]


def as_easyocr(lines=LINES):
    return [[get_corners(rect), text, 0.5] for rect, text in merge_line_words(lines)]


def as_easyocr_dicts(lines=LINES):
    return [{"boxes": get_corners(rect), "text": text, "confident": 0.5} for rect, text in merge_line_words(lines)]


def as_surya_lines(lines=LINES):
    line_records = [
        {"polygon": get_corners(rect), "text": f"<b>{text}</b>", "confidence": 0.5}
        for rect, text in merge_line_words(lines)
    ]
    return {"p1": [{"text_lines": line_records, "image_bbox": [0, 0, *SIZE], "page": 1}]}


def as_surya_blocks(lines=LINES):
    blocks = [
        {
            "polygon": get_corners(rect),
            "label": "Text",
            "reading_order": n,
            "html": f"<p>{escape(text)}</p>",
            "confidence": 0.5,
        }
        for n, (rect, text) in enumerate(merge_line_words(lines))
    ]
    return [{"blocks": blocks[::-1], "image_bbox": [0, 0, *SIZE], "page": 1}]


def as_doctr(lines=LINES, size=SIZE):
    def build_word(rect, text):
        return {"value": text, "confidence": 0.5, "geometry": [scale_to_unit(rect)[:2], scale_to_unit(rect)[2:]]}

    blocks = [{"lines": [{"words": [build_word(*word) for word in line]} for line in lines], "artefacts": []}]
    return {"pages": [{"page_idx": 0, "dimensions": size[::-1], "blocks": blocks}]}


def build_textract_block(kind, id_, rect, text=None, children=()):
    x1, y1, x2, y2 = scale_to_unit(rect)
    geometry = {"BoundingBox": {"Left": x1, "Top": y1, "Width": x2 - x1, "Height": y2 - y1}}
    block = {"BlockType": kind, "Id": id_, "Geometry": geometry, "Confidence": 50}
    return block | {"Text": text, "Relationships": [{"Type": "CHILD", "Ids": list(children)}] if children else None}


def as_textract(lines=LINES):
    blocks, words = [build_textract_block("PAGE", "page", (0, 0, *SIZE))], []
    for row, line in enumerate(lines):
        line_words = [build_textract_block("WORD", f"w{row}.{n}", *word) for n, word in enumerate(line)]
        blocks.append(
            build_textract_block(
                "LINE", f"l{row}", get_line_rect(line), get_line_text(line), [word["Id"] for word in line_words]
            )
        )
        words += line_words
    return {"DocumentMetadata": {"Pages": 1}, "Blocks": blocks + words}


def as_azure(lines=LINES):
    text, offset_lines = compute_offsets(lines)
    words = [
        {
            "content": word,
            "polygon": flatten_corners(rect),
            "confidence": 0.5,
            "span": {"offset": start, "length": len(word)},
        }
        for line in offset_lines
        for rect, word, start in line
    ]
    line_records = [
        {
            "content": content,
            "polygon": flatten_corners(rect),
            "spans": [{"offset": line[0][2], "length": len(content)}],
        }
        for (rect, content), line in zip(merge_line_words(lines), offset_lines, strict=True)
    ]
    page = {"pageNumber": 1, "width": WIDTH, "height": HEIGHT, "unit": "pixel", "spans": [], "words": words}
    return {"status": "succeeded", "analyzeResult": {"content": text, "pages": [page | {"lines": line_records[::-1]}]}}


def _build_azure_lines(lines, key, box):
    return [
        {
            key: box(rect),
            "text": text,
            "words": [{key: box(word_rect), "text": word, "confidence": 0.5} for word_rect, word in line],
        }
        for (rect, text), line in zip(merge_line_words(lines), lines, strict=True)
    ]


def as_azure_read(lines=LINES):
    line_records = _build_azure_lines(
        lines, "boundingBox", lambda rect: [value / 200 for value in flatten_corners(rect)]
    )
    page = {"page": 1, "width": WIDTH / 200, "height": HEIGHT / 200, "unit": "inch", "lines": line_records}
    return {"analyzeResult": {"readResults": [page]}}


def as_azure_image(lines=LINES):
    line_records = _build_azure_lines(
        lines, "boundingPolygon", lambda rect: [{"x": x, "y": y} for x, y in get_corners(rect)]
    )
    return {"metadata": {"width": WIDTH, "height": HEIGHT}, "readResult": {"blocks": [{"lines": line_records}]}}


def as_document_ai(lines=LINES, **page):
    def build_element(rect, start, length):
        segment = {"endIndex": str(start + length + 1)} | ({"startIndex": str(start)} if start else {})
        polygon = {"vertices": [{"x": x, "y": y} for x, y in get_corners(rect)]}
        return {"layout": {"textAnchor": {"textSegments": [segment]}, "boundingPoly": polygon, "confidence": 0.5}}

    text, offset_lines = compute_offsets(lines)
    page["tokens"] = [build_element(rect, start, len(word)) for line in offset_lines for rect, word, start in line]
    page["lines"] = [
        build_element(rect, line[0][2], len(content))
        for (rect, content), line in zip(merge_line_words(lines), offset_lines, strict=True)
    ]
    return {"text": text, "pages": [{"dimension": {"width": WIDTH, "height": HEIGHT}, "blocks": [], **page}]}


def format_abbyy_rect(rect):
    return 'l="{}" t="{}" r="{}" b="{}"'.format(*rect)


def build_abbyy(lines, coordinates='originalCoords="1"'):
    return (
        '<document xmlns="http://www.abbyy.com/FineReader_xml/FineReader10-schema-v1.xml">\n'
        f'<page width="{WIDTH}" height="{HEIGHT}" {coordinates}><block blockType="Text"><text><par>{lines}'
        "</par></text></block></page></document>"
    )


def as_abbyy(lines=LINES, **options):
    def build_characters(rect, text):
        return "".join(
            f'<charParams {format_abbyy_rect(rect)} charConfidence="50">{escape(c)}</charParams>\n' for c in text
        )

    space = f"<charParams {format_abbyy_rect((0, 0, 1, 1))}>\n  </charParams>"
    runs = (space.join(build_characters(*word) for word in line) for line in lines)
    body = (
        f"<line {format_abbyy_rect(get_line_rect(x))}><formatting>{run}</formatting></line>"
        for x, run in zip(lines, runs, strict=True)
    )
    return build_abbyy("".join(body), **options)


def as_mineru_2(lines=LINES):
    blocks = [
        {"type": "text", "bbox": [n / 2 for n in rect], "lines": [{"spans": [{"type": "text", "content": text}]}]}
        for rect, text in merge_line_words(lines)
    ]
    page = {"page_idx": 0, "page_size": [WIDTH / 2, HEIGHT / 2], "para_blocks": [], "discarded_blocks": []}
    return {"pdf_info": [page | {"preproc_blocks": blocks}]}


def build_mineru_4(blocks):
    return {"schema": "docvortex.middle", "pages": [{"page_idx": 0, "blocks": blocks}]}


def build_mineru_4_block(kind, rect, text):
    return {"type": kind, "bbox": rect and scale_to_unit(rect), "content": [{"type": "text", "content": text}]}


def as_mineru_4(lines=LINES):
    return build_mineru_4([build_mineru_4_block("text", rect, text) for rect, text in merge_line_words(lines)])


def as_qwen(lines=LINES):
    return [{"bbox_2d": scale_to_grid(rect), "text_content": text} for rect, text in merge_line_words(lines)]


def as_qwen_pixels(lines=LINES):
    return [{"bbox_2d": rect, "label": text} for rect, text in merge_line_words(lines)]


def as_gemini(lines=LINES):
    boxes = [[scale_to_grid(rect)[side] for side in (1, 0, 3, 2)] for rect, _ in merge_line_words(lines)]
    return [{"box_2d": box, "label": "line", "text": get_line_text(x)} for box, x in zip(boxes, lines, strict=True)]


def as_mistral(lines=LINES):
    keys = ("top_left_x", "top_left_y", "bottom_right_x", "bottom_right_y")
    scores = {"average_content_confidence_score": 0.5}
    blocks = [
        {
            **dict(zip(keys, rect, strict=True)),
            "type": "text",
            "content": text.replace("<", "\\<"),
            "confidence_scores": scores,
        }
        for rect, text in merge_line_words(lines)
    ]
    page = {"index": 0, "markdown": "", "dimensions": {"dpi": 200, "width": WIDTH, "height": HEIGHT}, "blocks": blocks}
    return {"pages": [page], "model": "mistral-ocr-latest"}


def format_deepseek_marker(label, *rects):
    return f"<|ref|>{label}<|/ref|><|det|>{[[n * 999 for n in scale_to_unit(rect)] for rect in rects]}<|/det|>\n"


def as_deepseek(lines=LINES):
    return "".join(
        format_deepseek_marker("text", rect) + text.replace("<", "\\<") + "\n\n"
        for rect, text in merge_line_words(lines)
    )


def as_deepseek_lines(lines=LINES):
    return "".join(format_deepseek_marker(text.replace("<", "\\<"), rect) for rect, text in merge_line_words(lines))


def as_pdf(lines=LINES, page="", origin=(0, 0)):
    """In a font whose letters are one unit square. Each letter's code is its index in a table of Unicode values."""
    letters = sorted({letter for line in lines for _, text in line for letter in text} | {" "})
    table = "".join(f"<{code:02x}> <{letter.encode('utf-16-be').hex()}>\n" for code, letter in enumerate(letters, 1))
    unicode = f"1 begincodespacerange <00> <ff> endcodespacerange {len(letters)} beginbfchar\n{table}endbfchar"
    text = "".join(
        f"BT 3 Tr /F 1 Tf {(x2 - x1) / len(word):f} 0 0 {y2 - y1} {x1 + origin[0]} {HEIGHT - y2 + origin[1]} Tm "
        f"<{bytes(letters.index(letter) + 1 for letter in f'{word} ').hex()}> Tj ET\n"
        for line in lines
        for (x1, y1, x2, y2), word in line
    )
    box = f"{origin[0]} {origin[1]} {WIDTH + origin[0]} {HEIGHT + origin[1]}"
    names = " ".join(["/a"] * len(letters))
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        f"<</Type/Page/Parent 2 0 R/MediaBox[{box}]{page}/Contents 4 0 R/Resources<</Font<</F 5 0 R>>>>>>",
        build_pdf_stream(text),
        f"<</Type/Font/Subtype/Type3/FontBBox[0 0 1000 1000]/FontMatrix[.001 0 0 .001 0 0]/CharProcs<</a 7 0 R>>"
        f"/Encoding<</Differences[1 {names}]>>/FirstChar 1/LastChar {len(letters)}"
        f"/Widths[{' 1000' * len(letters)}]/ToUnicode 6 0 R>>",
        build_pdf_stream(unicode),
        build_pdf_stream("1000 0 0 0 1000 1000 d1 0 0 1000 1000 re f"),
    ]
    body = "".join(f"{number} 0 obj\n{content}\nendobj\n" for number, content in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R>>\n%%EOF\n".encode()


def build_pdf_stream(text):
    return f"<</Length {len(text)}>>\nstream\n{text}\nendstream"


WORD_FORMATS = {
    **dict.fromkeys((as_azure, as_azure_read, as_azure_image), "azure"),
    **{as_doctr: "doctr", as_textract: "textract", as_document_ai: "document-ai", as_abbyy: "abbyy", as_pdf: "pdf"},
}
FORMATS = WORD_FORMATS | {
    **dict.fromkeys((as_paddleocr, as_paddleocr_vl), "paddleocr"),
    **dict.fromkeys((as_easyocr, as_easyocr_dicts, as_paddleocr_2), "easyocr"),
    **dict.fromkeys((as_surya_lines, as_surya_blocks), "surya"),
    **dict.fromkeys((as_mineru_2, as_mineru_4), "mineru-middle"),
    **dict.fromkeys((as_qwen, as_qwen_pixels), "qwen"),
    **dict.fromkeys((as_deepseek, as_deepseek_lines), "deepseek-ocr"),
    **{as_rapidocr: "rapidocr", as_gemini: "gemini", as_mistral: "mistral"},
}
