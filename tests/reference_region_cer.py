"""A naive reference implementation of region CER in exact fractions, for differential tests."""

from fractions import Fraction

from rapidfuzz.distance import Levenshtein

from acopbench.text.normalization import normalize_text


def are_aligned(a, b, axis):
    short, long = sorted([(a[axis], a[axis + 2]), (b[axis], b[axis + 2])], key=lambda span: span[1] - span[0])
    return long[0] <= (short[0] + short[1]) / 2 <= long[1]


def are_touching(a, b):
    return are_aligned(a, b, 0) and are_aligned(a, b, 1)


def intersect_rects(a, b):
    return max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3])


def compute_area(rect):
    return max(0, rect[2] - rect[0]) * max(0, rect[3] - rect[1])


def find_components(items, are_connected):
    groups = []
    for item in items:
        connected_groups = [group for group in groups if any(are_connected(item, other) for other in group)]
        groups = [group for group in groups if group not in connected_groups] + [
            [item, *(member for group in connected_groups for member in group)]
        ]
    return groups


def sort_in_reading_order(ids, rects):
    for axis in 0, 1:
        groups = find_components(ids, lambda a, b, axis=axis: are_aligned(rects[a], rects[b], axis))
        if len(groups) > 1:
            groups.sort(key=lambda group: min(rects[box_id][axis] for box_id in group))
            return [box_id for group in groups for box_id in sort_in_reading_order(group, rects)]
    return sorted(ids, key=lambda box_id: (rects[box_id][1], rects[box_id][0], box_id))


def assign_row(words, rects):
    total = sum(compute_area(rect) for rect, _ in words)
    coverage = {
        box_id: Fraction(sum(compute_area(intersect_rects(rect, rects[box_id])) for rect, _ in words), total or 1)
        for box_id in rects
        if any(are_touching(rect, rects[box_id]) for rect, _ in words)
    }
    min_coverage = max(coverage.values(), default=0) - Fraction(1, 10)
    ranked = sorted(
        coverage, key=lambda b: (0, compute_area(rects[b]), b) if coverage[b] >= min_coverage else (1, -coverage[b], b)
    )
    links, owned = set(), []
    for rect, text in words:
        touched = [box_id for box_id in ranked if are_touching(rect, rects[box_id])]
        if touched:
            owned.append(text)
            links.add(touched[0])
        for other in touched[1:]:
            overlap = intersect_rects(rect, rects[other])
            if 2 * compute_area(intersect_rects(overlap, rects[touched[0]])) < compute_area(overlap):
                links.add(other)
    x1, y1, x2, y2 = zip(*(rect for rect, _ in words), strict=True)
    is_fully_owned = len(owned) == len(words)
    return {
        "rect": (min(x1), min(y1), max(x2), max(y2)),
        "text": " ".join(text for _, text in words),
        "owned": owned,
        "links": [box_id for box_id in ranked if box_id in links],
        "status": "multiple_boxes" if len(links) > 1 else "exactly_one_box" if links and is_fully_owned else "no_box",
    }


def form_lines(rows):
    def get_center_y(row):
        return Fraction(row["rect"][1] + row["rect"][3], 2)

    lines = []
    for row in sorted(rows, key=lambda row: (row["rect"], row["text"])):
        candidate_lines = [
            line
            for line in lines
            if are_aligned(line[-1]["rect"], row["rect"], 1) > are_aligned(line[-1]["rect"], row["rect"], 0)
        ]
        if candidate_lines:
            min(candidate_lines, key=lambda line: abs(get_center_y(line[-1]) - get_center_y(row))).append(row)
        else:
            lines.append([row])
    return sorted(lines, key=lambda line: sum(map(get_center_y, line)) / len(line))


def compute_reference_report(boxes, words):
    """One page of the kit's report. Requires transcribed, non-redundant `boxes` and no watermarks in `words`."""
    rects = {box["id"]: box["bbox"] for box in boxes}
    texts = {box["id"]: box["transcription"] for box in boxes}
    grouped = {}
    for word in words:
        if normalize_text(word["text"]):
            rect = tuple(word[name] for name in ("x1", "y1", "x2", "y2"))
            grouped.setdefault(word["group_row"], []).append((rect, word["text"]))
    rows = [assign_row(sorted(group), rects) for group in grouped.values()]
    lines = {box_id: form_lines([row for row in rows if row["links"][:1] == [box_id]]) for box_id in rects}
    split = [[row for row in line if row["status"] == "exactly_one_box"] for box_id in rects for line in lines[box_id]]
    split = [group for group in split if len(group) > 1]
    regions = find_components(list(rects), lambda a, b: any({a, b} <= set(row["links"]) for row in rows))
    edits = chars = 0
    records = []
    for region in regions:
        order = sort_in_reading_order(region, rects)
        truth = normalize_text(" ".join(texts[box_id] for box_id in order))
        prediction = " ".join(
            text for box_id in order for line in lines[box_id] for row in line for text in row["owned"]
        )
        metrics = {
            "gt_normalized_text": truth,
            "pr_normalized_text": normalize_text(prediction),
            "gt_char_count": len(truth),
        }
        metrics["char_edit_distance"] = Levenshtein.distance(truth, normalize_text(prediction))
        records.append({"box_ids": order, "gt_boxes": [rects[box_id] for box_id in order], "text_metrics": metrics})
        edits += metrics["char_edit_distance"]
        chars += len(truth)
    statuses = [row["status"] for row in rows]
    summary = {
        "total_rows": len(rows),
        "multiple_boxes": statuses.count("multiple_boxes"),
        "no_box": statuses.count("no_box"),
        "split_line": len(split),
        "split_line_rows": sum(map(len, split)),
        "ocr_region_count": len(regions),
        "ocr_region_cer": round(edits / chars, 6),
    }
    return {"summary": summary, "ocr_regions": records}
