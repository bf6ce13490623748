"""SVG rendering without external resources.

A small SVG can require unbounded work, so resvg runs in a subprocess with time and memory limits.
"""

import io
import subprocess
import sys
from pathlib import Path

import matplotlib
import numpy as np
from lxml import etree
from PIL import Image

from acopbench.model.page import GrayImage, Size

TIMEOUT_SECONDS = 10
MAX_MEMORY_BYTES = 1024**3
_NAMESPACE = "http://www.w3.org/2000/svg"
_PROGRAM = """
import sys
import resvg_py

max_bytes, *fonts = sys.argv[1:]
if sys.platform == "linux":
    import resource

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_DATA, (int(max_bytes), int(max_bytes)))
families = {f"{kind}_family": "DejaVu Sans" for kind in ("font", "serif", "sans_serif", "cursive", "fantasy")}
png = resvg_py.svg_to_bytes(
    sys.stdin.buffer.read().decode(), background="white", dpi=96, skip_system_fonts=True, font_files=fonts,
    monospace_family="DejaVu Sans Mono", **families,
)
sys.stdout.buffer.write(png)
"""


def draw_svg(source: str, size: Size) -> GrayImage | None:
    """Returns `source` rasterized at `size`, or None if it is malformed or exceeds a limit."""
    svg = _sanitize_svg(source, size)
    if svg is None:
        return None
    font_directory = Path(matplotlib.get_data_path(), "fonts", "ttf")
    fonts = [str(font_directory / f"DejaVuSans{style}.ttf") for style in ("", "-Bold", "-Oblique", "Mono")]
    # -P prevents a file in the working directory from shadowing a module.
    command = [sys.executable, "-P", "-c", _PROGRAM, str(MAX_MEMORY_BYTES), *fonts]
    try:
        png = subprocess.run(command, input=svg, capture_output=True, timeout=TIMEOUT_SECONDS, check=True).stdout
    except subprocess.SubprocessError:
        return None
    return np.asarray(Image.open(io.BytesIO(png)).convert("L"))


def _sanitize_svg(source: str, size: Size) -> bytes | None:
    """Returns `source` resized to `size` and without image elements, the only resources that resvg would load."""
    parser = etree.XMLParser(encoding="utf-8", resolve_entities="internal", no_network=True, load_dtd=False)
    try:
        root = etree.fromstring(source.strip().encode(errors="replace"), parser)
    except etree.XMLSyntaxError:
        return None
    if root.tag not in ("svg", f"{{{_NAMESPACE}}}svg"):
        return None
    if root.tag == "svg":
        root.set("xmlns", _NAMESPACE)  # without it, resvg drops the text
    etree.strip_elements(root, "{*}image", "{*}feImage", with_tail=False)
    width, height = size
    root.attrib.update(
        {"width": str(width), "height": str(height), "viewBox": root.get("viewBox", f"0 0 {width} {height}")}
    )
    svg: bytes = etree.tostring(root)
    return svg
