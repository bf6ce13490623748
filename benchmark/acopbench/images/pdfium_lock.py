"""PDFium may not be called from two threads at once, even for two documents."""

import threading

PDFIUM_LOCK = threading.Lock()
